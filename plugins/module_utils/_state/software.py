"""The driver and CANN, as a job finds them."""

from __future__ import annotations

import os
import posixpath
import re
from typing import Callable, TypeVar

from .._facts.npu import NpuFacts
from .._facts.software import BootImages, JobSoftware
from .._facts.transport import TransportFacts
from .._host.errors import Gaps
from .._host.files import HostFiles, assignments
from .._host.tools import Runner
from .._npu.container_paths import UB_NODE_PATHS
from .._npu.install import DEFAULT_PATH, INSTALL_INFO
from .cann import read_cann
from .npu_modules import read_modules

Value = TypeVar("Value")


def read_software(
    runner: Runner, npu: NpuFacts, transport: TransportFacts, libraries: dict[str, str] | None, gaps: Gaps
) -> JobSoftware:
    files, driver = runner.files, f"{npu['install_path'] or DEFAULT_PATH}/driver"
    variable = transport["environment"].get("ASCEND_HOME_PATH")

    def read(what: str, reader: Callable[[], Value]) -> Value | None:
        return gaps.optional("software", what, reader) if npu["generation"] != "none" else None

    return {
        "cann": read("cann", lambda: read_cann(files, npu["install_path"], variable, gaps)),
        "torch": read("torch", lambda: _torch(files)),
        "nccl": (libraries or {}).get("libnccl.so.2", "").partition("libnccl.so.")[2] or None,
        "npu_modules": read("npu_modules", lambda: read_modules(runner, bool(npu["devices"]), gaps)),
        "driver_libraries": read("driver_libraries", lambda: _driver_libraries(files, driver, libraries)),
        "boot_images": read("boot_images", lambda: _boot_images(files, f"{driver}/device")),
        "chip_nodes": read("chip_nodes", lambda: len(files.names("/dev", "davinci[0-9]*"))),
        "closed_nodes": read("closed_nodes", lambda: _closed_nodes(files, npu)),
        "missing_ub": read("missing_ub", lambda: _missing_ub(files, npu)),
    }


def _torch(files: HostFiles) -> dict[str, dict[str, str]]:
    homes = ("/usr", "/usr/local", "/opt/conda", "/usr/local/python3*")
    folders = [folder for home in homes for folder in files.matching(f"{home}/lib*/python3*/*-packages")]
    wheels = {folder: " ".join(files.names(folder, "torch*.dist-info")) for folder in folders}
    found = {folder: dict(re.findall(r"\b(torch(?:_npu)?)-(\S+)\.dist-info", text)) for folder, text in wheels.items()}
    return {folder: versions for folder, versions in found.items() if "torch_npu" in versions}


def _driver_libraries(files: HostFiles, driver: str, libraries: dict[str, str] | None) -> dict[str, str | None] | None:
    if libraries is None:
        return None
    own = (f"{files.resolve(driver)}/", f"{files.resolve('/usr/local/dcmi')}/")
    paths = {name: libraries.get(name) for name in ("libascend_hal.so", "libdcmi.so")}
    return {name: path for name, path in paths.items() if not (path and path.startswith(own) and files.exists(path))}


def _boot_images(files: HostFiles, folder: str) -> BootImages:
    images = [path for path in files.matching(f"{folder}/*") if path.endswith((".bin", ".img", ".image", ".fd", ".gz"))]
    empty = []
    for path in images:
        if os.path.getsize(files.local(path)):
            files.note(path, "left out")
        else:
            empty.append(posixpath.basename(path))
    return {"count": len(images) if files.is_dir(folder) else None, "empty": empty}


def _closed_nodes(files: HostFiles, npu: NpuFacts) -> list[str]:
    """Returns the nodes that differ from what the driver's boot script makes of them, and shut users out."""
    info = assignments(files.read(INSTALL_INFO) or "")
    group, is_for_all = info.get("UserGroup", ""), info.get("Driver_Install_For_All") == "yes"
    group_ids = dict(re.findall(r"(?m)^([^:\n]+):[^:\n]*:(\d+)", files.read("/etc/group") or ""))
    closed = []
    for node in npu["container_paths"]["nodes"]:
        mode = (files.mode(node) or 0) & 0o777
        if mode and not mode & 0o004 and re.fullmatch(r"/dev/(davinci(\d+|_manager)|devmm_svm|hisi_hdc)", node):
            group_id = str(os.stat(files.local(node)).st_gid)
            if is_for_all or (group != "root" and not mode & 0o040) or group_id != group_ids.get(group, group_id):
                closed.append(f"{node} is {mode:04o} with group {group_id}")
    return closed


def _missing_ub(files: HostFiles, npu: NpuFacts) -> list[str]:
    paths = " ".join([*npu["container_paths"]["nodes"], *npu["container_paths"]["ub_libraries"]])
    has_ub = files.names("/sys/bus/ub/devices")[:1] or any(node in paths for node in UB_NODE_PATHS)
    return [needed for needed in ("liburma.so.0", *UB_NODE_PATHS) if has_ub and needed not in paths]
