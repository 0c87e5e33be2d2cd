"""The NPU driver's kernel modules: those that are loaded, against those on disk."""

from __future__ import annotations

import re

from .._driver.boot_kernel import MAIN_MODULES, MODULE_NAME, module_files, running_kernel
from .._facts.software import NpuModules
from .._host.errors import Gaps
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder
from .._host.tools import Runner

BARRED = re.compile(r"(?m)^[ \t]*(?:blacklist[ \t]+|install[ \t]+(?=\S+[ \t]+\S*/(?:false|true)\b))([\w-]+)")
ARCHIVED = re.compile(rf"(?<!\S)(?:\S*/)?(?:{MODULE_NAME})\.ko\S*")
LISTERS = {"lsinitramfs": "/boot/initrd.img-{}", "lsinitrd": "/boot/initramfs-{}.img"}


def read_modules(runner: Runner, has_chips: bool, gaps: Gaps) -> NpuModules:
    files = runner.files
    release = running_kernel(files)
    stored = module_files(files, release) if release else {}
    loaded = [name for name in files.names("/sys/module", "*_*") if re.fullmatch(MODULE_NAME, name)]
    compared = {}
    # Each costs a launch, so a host that works is judged by its main module.
    for name in (name for name in loaded if name in MAIN_MODULES or not has_chips):
        running = SysfsFolder(files, f"/sys/module/{name}").text("srcversion")
        on_disk = running and _stored_version(runner, name, stored.get(name))
        if running and on_disk:
            compared[name] = [running, on_disk]
    stale = {name: pair for name, pair in compared.items() if pair[0] != pair[1]}
    is_suspect = stale or (loaded and not has_chips and not compared)
    archived = gaps.optional("software", "in_initramfs", lambda: _archived(runner, release)) if is_suspect else None
    return {
        "is_built": any(name in stored for name in MAIN_MODULES) if release and files.names("/lib/modules") else None,
        "stale": stale if compared else None,
        "unloaded": [] if has_chips else sorted({*stored} - {*loaded}),
        "blacklisted": gaps.optional("software", "blacklisted", lambda: _blacklisted(files)) or {},
        "in_initramfs": archived,
    }


def _stored_version(runner: Runner, name: str, path: str | None) -> str | None:
    program = runner.files.find_program("modinfo")
    # The file comes first: below another root, modinfo would look the name up among our own modules.
    for module in [runner.files.local(path), name] if path else [name]:
        version = runner.run(program, ["-F", "srcversion", module]).stdout.strip() if program else ""
        if version.isalnum():
            return version
    return None


def _archived(runner: Runner, release: str | None) -> list[str] | None:
    for name, pattern in LISTERS.items():
        program, image = runner.files.find_program(name), pattern.format(release)
        if program:
            # Without an argument, lsinitrd looks for the image itself.
            arguments = [runner.files.local(image)] if runner.files.exists(image) else []
            return sorted(set(ARCHIVED.findall(runner.run(program, arguments).checked().stdout)))
    return None


def _blacklisted(files: HostFiles) -> dict[str, str]:
    paths = (path for folder in ("/lib", "/run", "/etc") for path in files.matching(f"{folder}/modprobe.d/*.conf"))
    places = {name: path for path in paths for name in BARRED.findall(files.read(path) or "")}
    for names in re.findall(r"(?<!\S)(?:modprobe\.|module_)blacklist=(\S+)", files.read("/proc/cmdline") or ""):
        places.update(dict.fromkeys(names.split(","), "/proc/cmdline"))
    return {name: path for name, path in places.items() if re.fullmatch(MODULE_NAME, name.replace("-", "_"))}
