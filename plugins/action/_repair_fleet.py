# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from datetime import datetime, timezone

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.errors import Refusal
from ..plugin_utils._ansible.actions import raw_variables
from ..plugin_utils._fleet.action import load_hosts
from ..plugin_utils._fleet.host import Host, plain
from ..plugin_utils._fleet.identity import identity_of
from ..plugin_utils._incidents import ledger
from ..plugin_utils._repair import breaker, preflight
from ..plugin_utils._repair.remedies import CONVERGE
from ..plugin_utils._repair.report import write_report, write_unfinished
from ..plugin_utils._repair.run import Run
from ..plugin_utils._repair.subject import QUARANTINE, RELEASE, REPAIR, REPAIRING, TESTING, Subject, subjects
from ..plugin_utils._report import causes
from ..plugin_utils._report.tower import partial_view
from ..plugin_utils._rollout import locks
from ..plugin_utils._rollout.action import RollAction
from ..plugin_utils._rollout.claim import claim
from ..plugin_utils._rollout.drains.scheduler import Scheduler

_RESULTS = {"type": "list", "elements": "dict", "default": []}
_ROLES = ("repair", "rollout", "topology", "node_labels", "gate")


class ActionModule(RollAction):
    options = {
        "step": {
            "type": "str",
            "choices": ["start", "check", "claim", "begin", "plan", "act", "end"],
            "required": True,
        },
        "mode": {"type": "str", "choices": [QUARANTINE, RELEASE, REPAIR]},
        "report_dir": {"type": "path"},
        "locks": _RESULTS,
        "breakers": _RESULTS,
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        step = arguments["step"]
        if step == "start":
            write_unfinished(arguments["report_dir"], arguments["mode"], self.is_check)
            return {}
        if step == "check":
            return self._check(arguments["mode"], task_vars)
        run = Run.load()
        result: Untyped = {}
        scheduler = self.scheduler(run.settings, task_vars, QUARANTINE)
        if step == "claim":
            claimed = claim(REPAIR, arguments["locks"], task_vars["groups"]["all"], run.settings["rollout_take_over"])
            run.lock, result = claimed["lock"], dict(claimed)
        elif step == "begin" and run.lock:
            locks.require_own(run.lock, arguments["locks"])
            run.breaker = None if run.mode == RELEASE else breaker.standing(arguments["breakers"])
            may_scan = run.mode != RELEASE and not (run.breaker or self.is_check)
            run.is_loaded = may_scan and run.settings["repair_burn_in"] == "all"
            result = {"scans": run.is_loaded}
        elif step == "plan":
            result = self._plan(run, scheduler, task_vars)
        elif step == "act":
            run.fail(unwritten := _failures(run.active, task_vars))
            with ledger.changing(ledger.folder_of(run.settings), self.is_check) as remembered:
                run.remember(remembered, unwritten, scheduler)
            result = {"changed": not self.is_check and run.act(scheduler), **self._due(run)}
        elif step == "end":
            run.end(scheduler)
            result = dict(write_report(run, self.is_check))
        run.save()
        return result

    def _check(self, mode: str, task_vars: Untyped) -> Untyped:
        """Before any host is contacted."""
        names, inventory = list(task_vars["ansible_play_hosts_all"]), task_vars["groups"]["all"]
        if partial := partial_view(task_vars, self.settings(task_vars, ("gate",))["gate_fleet_size"]):
            raise Refusal(f"The breaker needs the whole inventory in one job, and this one is a part: {partial}")
        run = Run(mode, preflight.run_settings(mode, self.hosts_with_settings(names, task_vars, _ROLES)))
        settings, patterns = run.settings, run.settings["repair_hosts"]
        for pattern in patterns:
            if not pattern.startswith("!") and set(names).isdisjoint(self.hosts_matching(pattern.lstrip("&"))):
                raise Refusal(f"repair_hosts: {pattern!r} matches no host of this play")
        run.named = [name for name in names if name in self.hosts_matching(patterns)] if patterns else []
        if patterns and not run.named:
            raise Refusal("repair_hosts leaves no host of this play")
        if "npufleet_repair_plan" in task_vars and not self.is_check:
            # Never templated, since it quotes hosts.
            run.approved = list(plain(task_vars["npufleet_repair_plan"])["hosts"])
        scheduler = self.scheduler(settings, task_vars, QUARANTINE)
        scheduler.check()
        run.save()
        tools = settings.get(f"npufleet_{settings['rollout_drain']}_host")
        return {
            "lock_hosts": locks.lock_hosts(settings["rollout_lock_hosts"], inventory),
            "scheduler_host": tools,
            "reset": settings["repair_reset_breaker"],
            "timeout": settings["rollout_drain_timeout"] + 2 * settings["rollout_release_timeout"] + 300,
        }

    def _plan(self, run: Run, scheduler: Scheduler, task_vars: Untyped) -> Untyped:
        names = list(task_vars["ansible_play_hosts_all"])
        run.fail(_failures(run.in_state(REPAIRING), task_vars))
        now = datetime.now(timezone.utc).isoformat(timespec="seconds")
        fleet, reset = self._fleet(run, names, scheduler, task_vars), run.settings["repair_reset_breaker"]
        run.plan(fleet, set(names), scheduler, now)
        outdated = [one.host.name for one in fleet if (kept := one.host.system.get("breaker")) and kept["id"] == reset]
        changed = any(run.orders[name].hold for name in run.active) if self.is_check else run.hold(scheduler)
        return {
            "changed": changed,
            "hosts": run.active,
            "breaker": run.has_tripped and run.breaker,
            "outdated": outdated,
        }

    def _fleet(self, run: Run, names: list[str], scheduler: Scheduler, task_vars: Untyped) -> list[Subject]:
        probed = {host.name: host for host in load_hosts(names, task_vars)}
        hosts = []
        for declared in self.hosts_with_settings(
            list(dict.fromkeys((*names, *task_vars["groups"]["all"]))), task_vars, _ROLES
        ):
            hosts.append(probed.get(declared.name) or Host(declared.name, failure="it is outside this run"))
            hosts[-1].settings = {**declared.settings, **hosts[-1].settings}
        nodes, unmatched = scheduler.match([identity_of(host, host.settings) for host in hosts])
        remembered, coverage = ledger.read(ledger.folder_of(run.settings)), plain(task_vars["gate_result"]["coverage"])
        fleet = subjects(hosts, causes.load(), coverage, remembered, self.extra_variables)
        named, proven = set(run.named), set(task_vars["burn_in_result"]["proven"] if run.is_loaded else ())
        for name, one in ((one.host.name, one) for one in fleet):
            one.node, one.unmatched = nodes.get(name), unmatched.get(name, "")
            one.is_named, one.is_proven = name in named, name in proven
        return fleet

    def _due(self, run: Run) -> Untyped:
        repairing, testing = ([] if self.is_check else run.in_state(state) for state in (REPAIRING, TESTING))
        attempts = (order.attempt for order in run.orders.values() if order.state == REPAIRING and order.attempt)
        return {
            "repairing": repairing,
            "testing": testing,
            "converges": any(attempt["remedy"] == CONVERGE for attempt in attempts),
        }


def _failures(names: list[str], task_vars: Untyped) -> dict[str, str]:
    """Of each host's latest step of its own."""
    results = {name: raw_variables(task_vars, name).get("__repair_done", {}) for name in names}
    found = {name: it.get("failure") or (it.get("failed") and it.get("msg")) for name, it in results.items()}
    return {name: str(why) for name, why in found.items() if why}
