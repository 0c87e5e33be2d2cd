"""The items that no pattern of a file gives."""

from __future__ import annotations

import posixpath
import re
from typing import Iterator, Tuple

from .._host import edits
from .._host.errors import os_failure
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder
from .._host.tools import Runner
from .items import ON_DEMAND_MODULES, PACKAGES

Found = Iterator[Tuple[str, str]]

_DPKG_FILE, _MAX_DPKG_BYTES = "/var/lib/dpkg/status", 16 << 20
# What containers, logins and the kernel mount for themselves.
_PASSING_MOUNT = re.compile(
    r"/(?:proc|run|snap|media|sys(?!/fs/cgroup$)|dev(?!/shm$|/hugepages)|tmp/[^/]+)(?:/|$)"
    r"|.*/(?:docker|containerd|containers|isulad|kubelet|rancher|snapd|lxcfs|slurmd?|pods/[^/]+)/|.*kubernetes\.io"
)
_PASSING_KINDS = ("overlay", "nsfs", "squashfs", "iso9660", "udf", "fuse.sshfs")
_MOUNT_OPTION = re.compile(r"ro|noexec|nosuid|nodev|sync|soft|noac|nolock|(?:vers|proto|huge|pagesize|nconnect)=.*")
_CARD_CLASSES = ("0x02", "0x12")
_FIRST_CAPABILITY, _MAX_CAPABILITIES, _EXPRESS = 0x34, 48, 0x10


def modules(files: HostFiles) -> Found:
    """Yields the loaded modules. One from outside the kernel's own package has the start of its source's digest."""
    for line in (SysfsFolder(files, "/proc").text("modules") or "").splitlines():
        name = line.partition(" ")[0]
        if not re.fullmatch(ON_DEMAND_MODULES, name):
            source = SysfsFolder(files, f"/sys/module/{name}").text("srcversion") if line.endswith(")") else None
            yield name, (source or "")[:8]


def mounts(files: HostFiles) -> Found:
    rows = re.findall(r"(?m)^\S+ (\S+) (\S+) (\S+)", SysfsFolder(files, "/proc/1").text("mounts") or "")
    on_demand = tuple(f"{place}/" for place, kind, __ in rows if kind == "autofs")
    for place, kind, options in rows:
        is_passing = _PASSING_MOUNT.match(place) or (kind in _PASSING_KINDS and place != "/")
        if not is_passing and (kind == "autofs" or not f"{place}/".startswith(on_demand)):
            # A default size follows the memory, which is never quite the same.
            sizes = (f"~{_rough(int(kib))}" for kib in re.findall(r"\bsize=(\d{1,18})k", options))
            yield place, " ".join([kind, *filter(_MOUNT_OPTION.fullmatch, options.split(",")), *sizes])


def _rough(kib: int) -> str:
    """Returns the nearest power of two."""
    mib = 1 << max((kib * 3 // 2 >> 10).bit_length() - 1, 0)
    return f"{mib >> 10}G" if mib >= 1024 else f"{mib}M"


def payload_sizes(files: HostFiles) -> Found:
    """Yields the largest PCIe payload in force for each network card and accelerator. Only root can read it."""
    for path in files.matching("/sys/bus/pci/devices/*/config"):
        function = SysfsFolder(files, posixpath.dirname(path))
        if (function.text("class") or "").startswith(_CARD_CLASSES) and not function.link_name("physfn"):
            try:
                with open(files.local(path), "rb", buffering=0) as stream:
                    config = stream.read(256)
            except OSError as error:
                raise os_failure(path, error) from error
            offset = config[_FIRST_CAPABILITY] if len(config) == 256 else 0
            for __ in range(_MAX_CAPABILITIES):
                if offset and offset < 246 and config[offset] == _EXPRESS:
                    yield f"of device {function.text('device')}", str(128 << (config[offset + 8] >> 5))
                offset = offset and config[(offset + 1) % 256]


def packages(runner: Runner) -> Found:
    files = runner.files
    status = files.tail(_DPKG_FILE, _MAX_DPKG_BYTES)
    found = re.findall(r"(?m)^Package: (\S+)\n(?:.+\n)*?Status: .* installed\n(?:.+\n)*?Version: (\S+)", status)
    rpm = None if found else files.find_program("rpm")
    if rpm:
        query = ["-qa", "--nodigest", "--nosignature", "--root", files.local("/"), "--qf", r"%{NAME} %{EVR}\n"]
        found = re.findall(r"(?m)^(\S+) (\S+)$", runner.run(rpm, query).checked().stdout)
    return ((name, version) for name, version in found if re.fullmatch(PACKAGES, name))


def daemon_json(files: HostFiles, path: str) -> Found:
    for key, value in edits.json_object(path, files.read(path) or "").items():
        # These name the host, or may hold passwords in any form.
        if key not in ("labels", "proxies", "log-opts", "node-generic-resources"):
            yield from _flat(key, value)


def _flat(name: str, value: object) -> Found:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flat(f"{name}.{key}", inner)
    else:
        for one in value if isinstance(value, list) else [value]:
            yield name, str(one)
