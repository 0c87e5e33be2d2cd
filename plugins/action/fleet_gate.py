# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

import gc
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.edits import json_text
from ..plugin_utils._fleet import declared_hosts
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts
from ..plugin_utils._fleet.files import write_on_controller
from ..plugin_utils._fleet.host import Host, plain
from ..plugin_utils._incidents import ledger
from ..plugin_utils._incidents.review import Closing
from ..plugin_utils._report import burn_in, causes, console, inputs, tower
from ..plugin_utils._report.document import PASS, Assessment, Run
from ..plugin_utils._report.junit import junit_text
from ..plugin_utils._report.metrics import metrics_text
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
        "history": {"type": "path"},
        "history_days": {"type": "int", "default": 30},
        "close": {"type": "list", "elements": "str", "default": []},
        "close_reason": {"type": "str"},
        "log": {"type": "path"},
        "burn_in": {"type": "path"},
        "declared": {"type": "path"},
    }

    def _hosts(self, arguments: Untyped, task_vars: Untyped, now: datetime) -> list[Host]:
        if arguments["snapshots"]:
            # Snapshots are millions of objects that live until the worker ends, and none of them is in a cycle.
            gc.disable()
            saved = arguments["declared"]
            hosts = declared_hosts.load(saved) if saved else self.hosts_with_settings(arguments["hosts"], task_vars)
            return inputs.from_snapshots(hosts, arguments, task_vars, now)
        return [replace(host, read_at=now) for host in load_hosts(arguments["hosts"], task_vars)]

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        now = datetime.now(timezone.utc)
        hosts, inventory = self._hosts(arguments, task_vars, now), plain(task_vars["groups"]["all"])
        baseline_names, missing_baselines = inputs.add_baselines(hosts, arguments["baseline"], task_vars)
        loaded = burn_in.add_burn_in(hosts, arguments["burn_in"]) if arguments["burn_in"] else None
        folder, days = Path(arguments["history"] or "").expanduser().absolute(), arguments["history_days"]
        history = inputs.add_history(hosts, folder, now, days) if arguments["history"] else None
        run = Run(
            limit=task_vars.get("ansible_limit"),
            max_failed=arguments["max_failed"],
            codes=arguments["codes"] or [code for host in hosts for code in host.settings.get("gate_codes", ())],
            partial=tower.partial_view(task_vars, arguments["fleet_size"]),
            baseline_names=baseline_names,
            now=now,
            inventory=inventory,
            unused_rows=inputs.add_cabling(hosts, arguments["cabling_plan"], inventory),
            missing_baselines=missing_baselines,
            history_troubles=history.troubles if history else (),
            log=inputs.add_log(hosts, arguments["log"], inventory) if arguments["log"] else None,
            burn_in=loaded,
            closing=Closing(arguments["close"], arguments["close_reason"] or ""),
            extra_variables=self.extra_variables,
        )
        with ledger.changing(folder, self.is_check) if history else nullcontext(run.ledger) as remembered:
            assessment = Assessment(hosts, replace(run, ledger=remembered))
            known = assessment.remember(history.start if history else now)
        # Only now, since a run that is refused would take a rise with it that nobody has seen.
        if history and not self.is_check:
            history.add()
        report = assessment.report()
        path = Path(arguments["report_dir"], "gate.json").absolute()
        for suffix, text in (
            (".json", json_text(report)),
            (".xml", junit_text(report)),
            (".html", page_text(report, hosts)),
            (".prom", metrics_text(report, known, run.max_failed)),
        ):
            write_on_controller(path.with_suffix(suffix), text)

        causes.save(assessment.charges())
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
            # A snapshot clears no label. The role that writes them probes the hosts itself.
            "coverage": assessment.coverage(without=set(report["good_hosts"]) if arguments["snapshots"] else ()),
            "report": str(path),
        }
