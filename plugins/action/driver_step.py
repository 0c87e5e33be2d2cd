# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from functools import partial

from ..module_utils._host.errors import Facts, Refusal
from ..plugin_utils._driver.package import PACKAGE_OPTIONS, package_of
from ..plugin_utils._driver.state import signs_of_life
from ..plugin_utils._driver.steps import Steps
from ..plugin_utils._fleet.host import Host
from ..plugin_utils._fleet.remote import HostAction

_PACKAGE = {"type": "dict", "options": PACKAGE_OPTIONS}


class ActionModule(HostAction):
    options = {
        "step": {"type": "str", "choices": ["stage", "idle", "install", "verify"], "required": True},
        "driver": _PACKAGE,
        "firmware": _PACKAGE,
        "spare_driver": _PACKAGE,
        "allow_reboot": {"type": "bool", "default": False},
        "signs_of_life": {"type": "list", "elements": "str"},
        "label": {"type": "str"},
    }

    def work(self, arguments: Facts, task_vars: Facts) -> Facts:
        host = Host.from_node(task_vars["probe_node"])
        if host.failure:
            raise Refusal(host.failure)
        own = self.settings(task_vars, ("driver",), host.settings["from_target"])
        host.settings.update({name: value for name, value in own.items() if name.startswith("driver_")})
        packages = list(filter(None, (package_of(kind, arguments[kind]) for kind in ("driver", "firmware"))))
        label = ", ".join(filter(None, (arguments["label"], host.name)))
        steps = Steps(partial(self.call, task_vars=task_vars), host, packages, label, self.is_check)
        missing_consent = None if arguments["allow_reboot"] else "driver_allow_reboot"

        if arguments["step"] == "stage":
            result = steps.stage(list(filter(None, [package_of("driver", arguments["spare_driver"])])), missing_consent)
        elif arguments["step"] == "idle":
            result = steps.idle()
        elif arguments["step"] == "install":
            result = {**steps.install(missing_consent), "reboot_timeout": own["driver_reboot_timeout"]}
        else:
            signs = arguments["signs_of_life"]
            result = steps.verify(signs_of_life(host) if signs is None else signs)
        return result
