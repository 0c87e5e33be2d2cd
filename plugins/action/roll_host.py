# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..module_utils._host.errors import Facts, Refusal
from ..module_utils._rollout.journal import STEPS
from ..plugin_utils._fleet.host import Host, plain
from ..plugin_utils._fleet.remote import HostAction
from ..plugin_utils._rollout import journal as journals
from ..plugin_utils._rollout.roll import Roll
from ..plugin_utils._rollout.rollback import files_to_keep
from ..plugin_utils._rollout.subjects import JOURNAL


class ActionModule(HostAction):
    options = {"step": {"type": "str", "choices": list(STEPS)}, "failure": {"type": "str"}}

    def work(self, arguments: Facts, task_vars: Facts) -> Facts:
        roll, host = Roll.load(), Host.from_node(task_vars["probe_node"])
        earlier = plain(task_vars[JOURNAL].get("journal"))
        if arguments["step"]:
            journal, is_new = journals.advanced(earlier, arguments["step"], roll, host)
        elif earlier and earlier["roll"]["id"] == roll.lock["id"]:
            journal, is_new = journals.failed(earlier, arguments["failure"]), False
        else:
            return {"journal": earlier}
        options = {
            "root": self.settings(task_vars, ("probe",))["npufleet_root"],
            "journal": journal,
            "replaces": [roll.lock["id"], *([earlier["roll"]["id"]] if earlier else [])],
            "keep": files_to_keep(host) if is_new else None,
        }
        try:
            return {"changed": self.call("rollout_journal", options, task_vars)["changed"], "journal": journal}
        except Refusal as error:
            return {"failed": True, "msg": f"the journal was not written: {error}", "journal": earlier}
