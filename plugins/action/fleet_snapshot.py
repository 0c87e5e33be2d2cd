# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from datetime import datetime, timezone
from pathlib import Path

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts, write_on_controller
from ..plugin_utils._snapshot.format import ARTIFACT_PREFIX, dump, pack, part_name


class ActionModule(ControllerAction):
    options = {
        **HOSTS_OPTION,
        "dest": {"type": "path", "required": True},
        "artifact": {"type": "bool", "default": False},
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        hosts = load_hosts(arguments["hosts"], task_vars)
        name, text = part_name(hosts), dump(hosts, datetime.now(timezone.utc))
        path = Path(arguments["dest"], f"snapshot-{name}.json").absolute()
        write_on_controller(path, text)
        result: Untyped = {"path": str(path), "unprobed": [host.name for host in hosts if host.failure]}
        if arguments["artifact"]:
            result["ansible_stats"] = {
                "data": {ARTIFACT_PREFIX + name: pack(text)},
                "per_host": False,
                "aggregate": False,
            }
        return result
