# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._driver.action import DriverAction
from ..plugin_utils._driver.package import PACKAGE_OPTIONS, package_of
from ..plugin_utils._driver.state import signs_of_life

_PACKAGE = {"type": "dict", "options": PACKAGE_OPTIONS}


class ActionModule(DriverAction):
    options = {
        "step": {"type": "str", "choices": ["stage", "idle", "install", "verify"], "required": True},
        "driver": _PACKAGE,
        "firmware": _PACKAGE,
        "spare_driver": _PACKAGE,
        "allow_reboot": {"type": "bool", "default": False},
        "signs_of_life": {"type": "list", "elements": "str"},
        "label": {"type": "str"},
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        host = self.probed_host(task_vars)
        packages = list(filter(None, (package_of(kind, arguments[kind]) for kind in ("driver", "firmware"))))
        steps = self.steps(task_vars, host, packages, arguments["label"])
        missing_consent = None if arguments["allow_reboot"] else "driver_allow_reboot"

        if arguments["step"] == "stage":
            result = steps.stage(list(filter(None, [package_of("driver", arguments["spare_driver"])])), missing_consent)
        elif arguments["step"] == "idle":
            result = steps.idle()
        elif arguments["step"] == "install":
            result = {**steps.install(missing_consent), "reboot_timeout": host.settings["driver_reboot_timeout"]}
        else:
            signs = arguments["signs_of_life"]
            result = steps.verify(signs_of_life(host) if signs is None else signs)
        return result
