# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.errors import Refusal
from ..module_utils._rollout.journal import STEP_NAMES, Step
from ..plugin_utils._fleet.host import Host
from ..plugin_utils._rollout.action import RollAction
from ..plugin_utils._rollout.turn import Turn


class ActionModule(RollAction):
    options = {"step": {"type": "str", "choices": STEP_NAMES}, "failure": {"type": "str"}}

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        turn, call = Turn.load(task_vars["inventory_hostname"]), self.on_host(task_vars)
        try:
            if arguments["step"]:
                changed = turn.note(Step(arguments["step"]), Host.from_node(task_vars["probe_node"]), call)
            else:
                changed = turn.note_failure(arguments["failure"] or "a task failed", call)
        except Refusal as error:
            return {"failed": True, "msg": str(error), "journal": turn.journal}
        return {"changed": changed, "journal": turn.journal}
