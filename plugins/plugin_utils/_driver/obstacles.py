"""Why an installation or its reboot would go wrong, in words. Each is empty where nothing speaks against it."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._driver.boot_kernel import BootKernel
from ...module_utils._driver.needs import Needs
from .._fleet.variables import DriverVariables


def lacking(needs: Needs, settings: DriverVariables) -> str:
    build = [] if settings["driver_prebuilt"] else needs["build"]
    things = "; ".join([*needs["space"], *needs["system"], *build])
    hint = ". If the package has modules for this kernel and builds none, set driver_prebuilt" if build else ""
    return f"the driver's installer needs {things}{hint}" if things else ""


def removing(removals: Sequence[str], is_allowed: bool) -> str:
    consent = "" if is_allowed else "; allow it with driver_allow_removal"
    return f"the driver's installer removes {', '.join(removals)}{consent}" if removals else ""


def wrong_kernel(kernel: BootKernel, will_boot: str, installs_driver: bool) -> str:
    otherwise = "If another kernel will boot, name it in driver_boot_kernel"
    if not installs_driver:
        if will_boot in kernel["with_npu_modules"]:
            return ""
        return (
            f"the kernel {will_boot} will boot, and has no NPU modules. Build them for it, or make a kernel that has"
            f" them the default ({', '.join(kernel['with_npu_modules']) or 'there is none'}). {otherwise}"
        )
    # Any modules that the other kernel has now are the old driver's.
    if will_boot == kernel["running"]:
        return ""
    return (
        f"the kernel {will_boot} will boot, and the installer makes the NPU modules only for {kernel['running']},"
        f" which runs. Make that one the default, or boot the other first. {otherwise}"
    )
