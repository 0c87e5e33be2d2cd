"""The releases that must go together: CANN's, the driver's and the kernel's."""

from __future__ import annotations

import re

from .._driver.boot_kernel import read_boot_kernel
from .._facts.state import Kernels, Release
from .._host.files import HostFiles, assignments
from .._npu.install import DEFAULT_PATH

_RELEASE = re.compile(r"V\d+R\d+C\d+")
PACKAGES = ("cann", "ascend-toolkit/latest", "nnae/latest", "nnrt/latest")


def _release(files: HostFiles, path: str) -> Release | None:
    info = {key.lower(): value for key, value in assignments(files.read(path) or "").items()}
    own, accepts = _RELEASE.match(info.get("innerversion", "")), _RELEASE.findall(info.get("compatible_version", ""))
    return {"path": path, "version": info.get("version"), "release": own[0], "accepts": accepts} if own else None


def driver(files: HostFiles, home: str | None) -> Release | None:
    return _release(files, f"{home}/driver/version.info") if home else None


def cann(files: HostFiles, home: str | None) -> list[Release]:
    paths = {
        files.resolve(path)
        for folder in (home or DEFAULT_PATH, DEFAULT_PATH)
        for package in PACKAGES
        for inner in ("", "/aarch64-linux", "/x86_64-linux")
        for path in files.matching(f"{folder}/{package}{inner}/ascend_*_install.info")
    }
    return [release for release in (_release(files, path) for path in sorted(paths)) if release]


def kernels(files: HostFiles) -> Kernels:
    boot = read_boot_kernel(files)
    # A kernel that was removed may leave its folder of modules behind.
    installed = {name.partition("-")[2] for name in files.names("/boot", "vmlinuz-*")} & {*files.names("/lib/modules")}
    lacking = {*installed, *filter(None, [boot["next"]])} - {*boot["with_npu_modules"]}
    return {"running": boot["running"], "next": boot["next"], "without_driver": sorted(lacking)}
