# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..module_utils._facts.typed import Untyped
from ..module_utils._rollout.journal import STEP_NAMES, Step
from ..plugin_utils._fleet.host import Host
from ..plugin_utils._rollout.action import RollAction
from ..plugin_utils._rollout.host_steps import HostSteps
from ..plugin_utils._rollout.targets import parse_targets
from ..plugin_utils._rollout.turn import Turn


class ActionModule(RollAction):
    options = {
        "step": {"type": "str", "choices": STEP_NAMES},
        "rollback": {"type": "str", "choices": ["install", "restore"]},
        "failure": {"type": "str"},
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        turn, host = Turn.load(task_vars["inventory_hostname"]), Host.from_node(task_vars["probe_node"])
        own = self.settings(task_vars, ("rollout", "driver"), host.settings.get("from_target"))
        # The probe reads neither role's variables, and the installation needs its deadlines.
        host.settings = {**own, **host.settings}
        steps = HostSteps(turn, host, parse_targets(own["rollout_targets"])[turn.generation], self.on_host(task_vars))
        if arguments["step"]:
            result = steps.take(Step(arguments["step"]))
        elif arguments["rollback"]:
            result = steps.install_previous() if arguments["rollback"] == "install" else steps.restore()
        else:
            result = steps.fail(arguments["failure"] or "a task failed")
        step = turn.step.value if turn.step and not turn.failure else None
        return {"reboot": False, **result, "reboot_timeout": own["driver_reboot_timeout"], "step": step}
