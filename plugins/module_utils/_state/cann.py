"""The CANN that jobs outside containers get, and what it consists of."""

from __future__ import annotations

import posixpath
import re
from functools import partial

from .._facts.software import Cann
from .._facts.transport import SiteVariable
from .._host.errors import Gaps, Refusal
from .._host.files import HostFiles, assignments
from .._npu.install import DEFAULT_PATH
from . import logins
from .releases import PACKAGES

MOUNTS, PACKAGE_LIST = "/proc/1/mountinfo", "conf/ascend_package_load.ini"
REMOTE_MOUNT = re.compile(r"(?m)^(?:\S+ ){4}(/\S+) .*- (?:nfs4?|cifs|smb3|ceph|lustre|gpfs|beegfs|autofs|fuse\.\S+) ")
ATB_VERSION = re.compile(r"Ascend-cann-atb *: *(\S+)")
_RUNNING = re.compile(r"(?m)^(\w+)_running_version=\[[^:\]\n]*:([^\]\n]+)\]")
_DEVICE_PACKAGE = re.compile(r"name:(\S+)\s+install_path:\d+\s+optional:(\w+)\s+package_path:(\S+/aicpu/\S+)")
_COMPONENTS = ("runtime", "compiler", "opp", "opp_kernel", "hccl", "hcomm", "ops_math", "ops_nn", "ops_transformer")
# A part, the path which shows that this layout has it, and the paths of which one must exist.
_PARTS = (
    ("opp", ".", ("opp",)),
    ("runtime", "compiler", ("runtime",)),
    ("compiler", "runtime", ("compiler",)),
    ("hccl", "lib64/libascendcl.so", ("lib64/libhccl.so", "hccl", "share/info/hccl")),
    ("the AI CPU package", "opp/Ascend/aicpu", ("opp/Ascend/aicpu/*.tar.gz",)),
)
_NOT_IN_NNRT = ("compiler", "hccl")


def read_cann(files: HostFiles, install_path: str | None, variable: SiteVariable | None, gaps: Gaps) -> Cann:
    path = _JobPath(files)
    if variable and variable["value"].startswith("/"):
        path.enter(variable["value"], variable["place"])
    for pattern in logins.FILES:
        for login in gaps.optional("software", pattern, partial(files.matching, pattern)) or ():
            text = gaps.optional("software", login, partial(files.read, login))
            path.follow(login, text or "")
    homes = [home for package, home in path.homes.items() if package != "atb"]
    home = homes[-1] if homes else _default_home(files, install_path or DEFAULT_PATH)
    if home and not homes:
        path.enter(home, "the default place")
    versions: dict[str, list[str]] = {}
    for one in path.homes.values():
        for name, version in _versions(files, one):
            versions[version] = sorted({name, *versions.get(version, ())})
    return {
        "home": home,
        "is_sourced": bool(homes),
        "has_driver_path": path.has_driver_path,
        "gone": path.gone,
        "missing_parts": _missing_parts(files, home) if home else [],
        "kernels": _kernels(files, home) if home else [],
        "versions": versions,
        "collectives": dict(_components(files, home, ("hccl", "hcomm"))) if home else {},
    }


class _JobPath:
    def __init__(self, files: HostFiles) -> None:
        self._files = files
        self._remote = tuple(f"{mount}/" for mount in REMOTE_MOUNT.findall(files.read(MOUNTS) or ""))
        # By package, in the order of their last use.
        self.homes: dict[str, str] = {}
        self.gone: dict[str, str] = {}
        self.has_driver_path = False

    def follow(self, place: str, text: str) -> None:
        self.has_driver_path |= logins.has_driver_path(text)
        for step in logins.steps(text):
            if not step.is_script:
                self.enter(step.path, place, step.is_guarded)
            elif re.search("(?i)ascend|cann", step.path) and self._exists(step.path, place, step.is_guarded):
                self._source(step.path)

    def _source(self, script: str) -> None:
        text, folder = self._files.read(script) or "", posixpath.dirname(self._files.resolve(script))
        self.has_driver_path |= logins.has_driver_path(text)
        named = [step.path for step in logins.steps(text) if not step.is_script]
        if named or folder.endswith(("/ascend-toolkit", "/nnae", "/nnrt", "/atb")):
            self.enter(named[-1] if named else f"{folder}/latest", script)
        elif posixpath.basename(folder).startswith("cann"):
            self.enter(folder, script)

    def enter(self, home: str, place: str, is_guarded: bool = False) -> None:
        package = next((name for name in ("nnae", "nnrt", "atb") if f"/{name}/" in home), "toolkit")
        if self._exists(home, place, is_guarded):
            self.homes.pop(package, None)
            self.homes[package] = home

    def _exists(self, path: str, place: str, is_guarded: bool) -> bool:
        if f"{path}/".startswith(self._remote):
            raise Refusal(f"{place} names a CANN on a network file system, which could hang")
        exists = self._files.exists(path)
        if not (exists or is_guarded):
            self.gone.setdefault(path, place)
        return exists


def _default_home(files: HostFiles, install_path: str) -> str | None:
    homes = (f"{folder}/{package}" for folder in (install_path, DEFAULT_PATH) for package in PACKAGES)
    # A link that leads nowhere counts.
    return next((home for home in homes if files.names(*posixpath.split(home))), None)


def _components(files: HostFiles, home: str, names: tuple[str, ...]) -> list[tuple[str, str]]:
    paths = [(name, f"{home}/{folder}{name}/version.info") for folder in ("", "share/info/") for name in names]
    versions = ((name, assignments(files.read(path) or "").get("Version")) for name, path in paths)
    return [(name, version) for name, version in versions if version]


def _versions(files: HostFiles, home: str) -> list[tuple[str, str]]:
    found = [*_RUNNING.findall(files.read(f"{home}/version.cfg") or ""), *_components(files, home, _COMPONENTS)]
    found += (("atb", version) for version in ATB_VERSION.findall(files.read(f"{home}/version.info") or ""))
    for folder in (home, *files.matching(f"{home}/*-linux")):
        for package in ("toolkit", "nnae", "nnrt", "ops"):
            version = assignments(files.read(f"{folder}/ascend_{package}_install.info") or "").get("version")
            found += [(package, version)] if version else []
    return found


def _missing_parts(files: HostFiles, home: str) -> list[str]:
    def has(*paths: str) -> bool:
        return any(files.matching(f"{home}/{path}") for path in paths)

    missing = [part for part, sign, paths in _PARTS if files.exists(f"{home}/{sign}") and not has(*paths)]
    for name, is_optional, folder in _DEVICE_PACKAGE.findall(files.read(f"{home}/{PACKAGE_LIST}") or ""):
        # The list calls aicpu_hccl.tar.gz optional because hccl is. An installed hccl needs it.
        owner = name.replace("aicpu_", "").partition(".")[0]
        if (is_optional == "false" or has(f"share/info/{owner}")) and not has(f"{folder}/{name}"):
            missing.append(name)
    return [part for part in missing if not (part in _NOT_IN_NNRT and "/nnrt/" in home)]


def _kernels(files: HostFiles, home: str) -> list[str]:
    def is_filled(folder: str) -> bool:
        # The toolkit itself brings ops_oam. The first pattern spares a capture a thousand names.
        return any({*files.names(folder, pattern)} - {"ops_oam"} for pattern in ("add*", "*"))

    folders = files.matching(f"{home}/opp/built-in/op_impl/ai_core/tbe/kernel/ascend*")
    return [posixpath.basename(folder) for folder in folders if is_filled(folder)]
