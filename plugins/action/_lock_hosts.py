# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._ansible.actions import raw_variables
from ..plugin_utils._fleet.action import ControllerAction
from ..plugin_utils._fleet.host import plain
from ..plugin_utils._rollout.locks import lock_hosts


class ActionModule(ControllerAction):
    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        declared = self.some_settings(task_vars, ["rollout_lock_hosts"], ("rollout",))["rollout_lock_hosts"]
        answers = (
            raw_variables(task_vars, name).get("__rollout_found", {}) for name in task_vars["ansible_play_hosts"]
        )
        found = [plain(answer["lock"]) for answer in answers if answer.get("lock")]
        return {"hosts": lock_hosts(declared, plain(task_vars["groups"]["all"]), found)}
