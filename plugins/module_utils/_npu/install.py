"""Where the vendor's packages are installed, and their versions."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass
from functools import partial

from .._facts.npu import InstallFacts
from .._facts.platform import Installation
from .._host.errors import Gaps
from .._host.files import HostFiles, assignments

DEFAULT_PATH = "/usr/local/Ascend"
NPU_SMI_PATHS = ("/usr/local/bin/npu-smi", "/usr/local/sbin/npu-smi")

INSTALL_INFO, _HOME_FILE = "/etc/ascend_install.info", "/lib/davinci.conf"
_CANN_FILES = (
    "cann/aarch64-linux/ascend_toolkit_install.info",
    "cann/x86_64-linux/ascend_toolkit_install.info",
    "ascend-toolkit/latest/aarch64-linux/ascend_toolkit_install.info",
    "ascend-toolkit/latest/x86_64-linux/ascend_toolkit_install.info",
    "cann/share/info/runtime/version.info",
    "ascend-toolkit/latest/runtime/version.info",
)


@dataclass(frozen=True)
class Install:
    path: str
    firmware_path: str

    @property
    def driver(self) -> str:
        return posixpath.join(self.path, "driver")

    @property
    def library_folders(self) -> tuple[str, ...]:
        return (f"{self.driver}/lib64/common", f"{self.driver}/lib64/driver")

    @property
    def dcmi_paths(self) -> tuple[str, ...]:
        return (f"{self.driver}/lib64/driver/libdcmi.so", "/usr/local/dcmi/libdcmi.so")

    @property
    def npu_smi_paths(self) -> tuple[str, ...]:
        return (*NPU_SMI_PATHS, f"{self.driver}/tools/npu-smi")

    @property
    def hccn_tool_paths(self) -> tuple[str, ...]:
        return (f"{self.driver}/tools/hccn_tool", "/usr/bin/hccn_tool")


def _info(files: HostFiles, path: str, gaps: Gaps) -> dict[str, str]:
    """Returns an info file's values. A folder, which Docker makes when it mounts an absent file, has none."""
    return assignments(gaps.attempt("install", path, lambda: "" if files.is_dir(path) else files.read(path), "") or "")


def locate(files: HostFiles, gaps: Gaps) -> Install:
    info = _info(files, INSTALL_INFO, gaps)
    path = info.get("Driver_Install_Path_Param") or _info(files, _HOME_FILE, gaps).get("DAVINCI_HOME_PATH")
    if path and not path.startswith("/"):
        gaps.error("install", "install path", f"{path!r} is not an absolute path")
        path = None
    path = posixpath.normpath(path or DEFAULT_PATH)
    return Install(path, info.get("Firmware_Install_Path_Param") or path)


def read_versions(files: HostFiles, install: Install, gaps: Gaps) -> InstallFacts:
    driver = _info(files, f"{install.driver}/version.info", gaps)
    firmware = _info(files, f"{install.firmware_path}/firmware/version.info", gaps)
    folders = dict.fromkeys((install.path, DEFAULT_PATH))
    toolkits = (_info(files, f"{folder}/{name}", gaps) for folder in folders for name in _CANN_FILES)
    ranges = re.findall(r"\[\s*([^,\]\s]+)\s*,\s*([^,\]\s]+)\s*\]", driver.get("compatible_version_fw", ""))
    has_driver = gaps.attempt("install", install.driver, lambda: files.is_dir(install.driver), False)
    return {
        "install_path": install.path if has_driver else None,
        "installed_driver_version": driver.get("Version"),
        "firmware_version": firmware.get("Version"),
        "compatible_firmware": [list(bounds) for bounds in ranges],
        "cann_version": next(filter(None, (info.get("version") or info.get("Version") for info in toolkits)), None),
        "installation": _read_installation(files, install),
    }


def _read_installation(files: HostFiles, install: Install) -> Installation:
    # The readers of these files report what they may not look at.
    gaps = Gaps()
    info = _info(files, INSTALL_INFO, gaps)
    versions = (f"{install.driver}/version.info", f"{install.firmware_path}/firmware/version.info")
    own = (INSTALL_INFO, _HOME_FILE, *versions, *install.npu_smi_paths, *install.hccn_tool_paths)
    return {
        "is_marked_complete": info.get("Driver_Install_Status") == "complete" if info else None,
        "stray_folders": [path for path in own if gaps.attempt("install", path, partial(files.is_dir, path), False)],
    }
