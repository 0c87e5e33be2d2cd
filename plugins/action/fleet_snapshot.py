# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from datetime import datetime, timezone
from pathlib import Path

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts
from ..plugin_utils._fleet.files import write_on_controller
from ..plugin_utils._snapshot.format import ARTIFACT_PREFIX, pack, parts


class ActionModule(ControllerAction):
    options = {
        **HOSTS_OPTION,
        "dest": {"type": "path", "required": True},
        "artifact": {"type": "bool", "default": False},
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        hosts = load_hosts(arguments["hosts"], task_vars)
        paths, artifacts = [], {}
        for name, text in parts(hosts, datetime.now(timezone.utc)):
            paths.append(Path(arguments["dest"], f"snapshot-{name}.json").absolute())
            write_on_controller(paths[-1], text)
            if arguments["artifact"]:
                artifacts[ARTIFACT_PREFIX + name] = pack(text)
        path = paths[0] if len(paths) == 1 else paths[0].parent
        result: Untyped = {"path": str(path), "unprobed": [host.name for host in hosts if host.failure]}
        if artifacts:
            result["ansible_stats"] = {"data": artifacts, "per_host": False, "aggregate": False}
        return result
