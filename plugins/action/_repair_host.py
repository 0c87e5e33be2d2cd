# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.errors import Refusal
from ..plugin_utils._fleet.host import Host
from ..plugin_utils._repair.host_work import HostWork
from ..plugin_utils._repair.run import Run
from ..plugin_utils._rollout.action import RollAction


class ActionModule(RollAction):
    options = {"step": {"type": "str", "choices": ["note", "remedy"], "required": True}}

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        host, own = Host.from_node(task_vars["probe_node"]), self.settings(task_vars, ("driver",))
        host.settings = {**own, **host.settings}
        if host.failure:
            return {"failure": None}
        work = HostWork(host, Run.load().orders[task_vars["inventory_hostname"]], self.on_host(task_vars))
        result: Untyped = {"failure": None}
        try:
            if arguments["step"] == "note":
                work.note()
            elif work.remedy():
                work.finish(self.reboot("npufleet repairs this host", own["driver_reboot_timeout"], task_vars))
        except Refusal as error:
            result["failure"] = str(error)
        return {**result, "changed": work.changed, "diff": work.diff}
