# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from pathlib import Path

from ansible.errors import AnsibleActionFail

from ..module_utils._host.edits import json_text
from ..module_utils._host.errors import Facts
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts, write_on_controller
from ..plugin_utils._report import console
from ..plugin_utils._report.document import PASS, build_report


class ActionModule(ControllerAction):
    options = {**HOSTS_OPTION, "report_dir": {"type": "path", "required": True}}

    def work(self, arguments: Facts, task_vars: Facts) -> Facts:
        try:
            report = build_report(load_hosts(arguments["hosts"], task_vars), task_vars.get("ansible_limit"))
        except ValueError as error:
            raise AnsibleActionFail(str(error)) from error
        path = Path(arguments["report_dir"], "gate.json").absolute()
        write_on_controller(path, json_text(report))
        blocked = [name for name, verdict in report["hosts"].items() if verdict != PASS]
        batch = task_vars["ansible_play_batch"]
        return {
            "verdict": report["verdict"],
            "blocked": blocked,
            "to_fail": sorted(set(blocked) & set(batch)) or (batch if blocked else []),
            "headline": console.headline(report),
            "summary": console.summary(report, str(path)),
            "report": str(path),
        }
