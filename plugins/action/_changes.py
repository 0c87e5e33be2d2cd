# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections import defaultdict

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._ansible.actions import ALWAYS_SHOWN, raw_variables
from ..plugin_utils._console.changes import registered_parts, summary
from ..plugin_utils._fleet.action import ControllerAction


class ActionModule(ControllerAction):
    options = {
        "subject": {"type": "str", "required": True},
        "on_hosts": {"type": "list", "elements": "str", "default": []},
        "elsewhere": {"type": "dict", "default": {}},
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        hosts = {}
        places: dict[str, list[str]] = defaultdict(list)
        for host in task_vars["ansible_play_hosts_all"] if arguments["on_hosts"] else ():
            own = raw_variables(task_vars, host)
            hosts[host] = [part for name in arguments["on_hosts"] for part in registered_parts(own.get(name, {}))]
        for name, place in arguments["elsewhere"].items():
            places[place] += registered_parts(task_vars.get(name, {}))
        return {"summary": summary(arguments["subject"], hosts, places, self.is_check), **ALWAYS_SHOWN}
