# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from datetime import datetime, timezone
from pathlib import Path

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.edits import json_text
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts, write_on_controller
from ..plugin_utils._fleet.host import plain
from ..plugin_utils._report import console, inputs, tower
from ..plugin_utils._report.document import PASS, Assessment, Run
from ..plugin_utils._report.junit import junit_text
from ..plugin_utils._report.page import page_text


class ActionModule(ControllerAction):
    options = {
        **HOSTS_OPTION,
        "report_dir": {"type": "path", "required": True},
        "snapshots": {"type": "list", "elements": "str", "default": []},
        "snapshot_max_age": {"type": "float"},
        "baseline": {"type": "list", "elements": "str", "default": []},
        "cabling_plan": {"type": "path"},
        "codes": {"type": "list", "elements": "str", "default": []},
        "max_failed": {"type": "raw", "default": 0},
        "fleet_size": {"type": "int"},
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        now = datetime.now(timezone.utc)
        if arguments["snapshots"]:
            hosts = inputs.from_snapshots(
                self.hosts_with_settings(arguments["hosts"], task_vars), arguments, task_vars, now
            )
        else:
            hosts = load_hosts(arguments["hosts"], task_vars)
        inventory = plain(task_vars["groups"]["all"])
        run = Run(
            task_vars.get("ansible_limit"),
            arguments["max_failed"],
            arguments["codes"] or [code for host in hosts for code in host.settings.get("gate_codes", ())],
            tower.partial_view(task_vars, arguments["fleet_size"]),
            inputs.add_baselines(hosts, arguments["baseline"], task_vars),
            now,
            inventory,
            inputs.add_cabling(hosts, arguments["cabling_plan"], inventory),
        )
        assessment = Assessment(hosts, run)
        report = assessment.report()
        path = Path(arguments["report_dir"], "gate.json").absolute()
        for suffix, text in (
            (".json", json_text(report)),
            (".xml", junit_text(report)),
            (".html", page_text(report, hosts)),
        ):
            write_on_controller(path.with_suffix(suffix), text)

        blocked = [name for name, verdict in report["hosts"].items() if verdict != PASS]
        batch = task_vars["ansible_play_batch"]
        summary = console.summary(report, str(path))
        return {
            "verdict": report["verdict"],
            "blocked": blocked,
            "good_hosts": report["good_hosts"],
            "to_fail": [] if report["verdict"] == PASS else sorted(set(blocked) & set(batch)) or batch or blocked,
            "headline": console.headline(report),
            "summary": summary,
            "counts": console.counts(report),
            "coverage": assessment.coverage(),
            "report": str(path),
        }
