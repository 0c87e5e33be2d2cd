# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..module_utils._facts.typed import Untyped
from ..module_utils._rollout.journal import FAILED, RUNNING
from ..plugin_utils._fleet.action import ControllerAction
from ..plugin_utils._rollout.report import blame, report_summary, write_report
from ..plugin_utils._rollout.roll import Roll


class ActionModule(ControllerAction):
    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        roll = Roll.load()
        for name in roll.in_state(RUNNING):
            roll.fail(name, "it left the play before its turn was over")
        report, path = write_report(roll, is_over=True)
        return {
            **{key: report.get(key) for key in ("verdict", "reason", "digest", "counts")},
            "failed_hosts": roll.in_state(FAILED),
            "blamed": blame(report, list(task_vars["ansible_play_hosts"])),
            "summary": report_summary(report, path),
        }
