# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.edits import json_text
from ..module_utils._host.errors import Refusal
from ..plugin_utils._burn_in import exchange, record, summary
from ..plugin_utils._burn_in.campaign import Campaign, check_settings
from ..plugin_utils._fleet.action import load_hosts
from ..plugin_utils._fleet.files import write_on_controller
from ..plugin_utils._fleet.host import plain
from ..plugin_utils._fleet.identity import identity_of
from ..plugin_utils._fleet.settings import Settings
from ..plugin_utils._fleet.text import listed
from ..plugin_utils._rollout import locks
from ..plugin_utils._rollout.action import RollAction
from ..plugin_utils._rollout.claim import claim
from ..plugin_utils._rollout.drains.scheduler import Scheduler

_ROLES = ("burn_in",)
# The other variables of the roles rollout and topology may have no value in a burn-in.
_OF_THE_SCHEDULER = (
    *("rollout_drain", "rollout_stop_daemonsets", "npufleet_slurm_host", "npufleet_kubeconfig"),
    *("npufleet_kube_context", "npufleet_node_name", "set_hostname"),
)


def _busy_among(scheduler: Scheduler, nodes: Mapping[str, str], hosts: Sequence[str]) -> dict[str, str]:
    """The scheduler knows of a job before that has a process on an NPU."""
    work = scheduler.jobs([nodes[name] for name in hosts], with_services=False)
    return {name: f"the scheduler has {work[nodes[name]]} on it" for name in hosts if nodes[name] in work}


class ActionModule(RollAction):
    options = {
        "step": {"type": "str", "required": True, "choices": ["check", "claim", "confirm", "begin", "next", "end"]},
        "locks": {"type": "list", "elements": "dict", "default": []},
        "lock": {"type": "dict"},
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        step, names = arguments["step"], list(task_vars["ansible_play_hosts_all"])
        if step == "check":
            return self._check(names, task_vars)
        if step == "claim":
            take_over = self.some_settings(task_vars, ["rollout_take_over"], ("rollout",))["rollout_take_over"]
            return dict(claim("burn-in", arguments["locks"], plain(task_vars["groups"]["all"]), take_over))
        if step == "confirm":
            locks.require_own(arguments["lock"], arguments["locks"])
            return {}
        if step == "end":
            return self._end(exchange.load(), task_vars)
        if step == "begin":
            campaign = self._begin(names, task_vars)
            if self.is_check:
                return {"round": "", "schedule": summary.schedule(campaign)}
        else:
            campaign = exchange.load()
            campaign.take(exchange.replies(names))
        jobs = campaign.next_round(partial(_busy_among, self._scheduler(campaign.settings, task_vars), campaign.nodes))
        exchange.save(campaign, jobs)
        return {"round": summary.round_label(campaign.rounds, jobs) if jobs else ""}

    def _scheduler(self, settings: Settings, task_vars: Untyped) -> Scheduler:
        """A site that has only named its Slurm for `publish` is asked too."""
        drain = settings["rollout_drain"] or ("slurm" if settings["npufleet_slurm_host"] else None)
        return self.scheduler({**settings, "rollout_drain": drain}, task_vars)

    def _own_settings(self, names: list[str], task_vars: Untyped) -> dict[str, Settings]:
        found: dict[str, Settings] = {}
        for name, variables in self.variables_of(names, task_vars):
            try:
                own = self.settings(variables, _ROLES)
                check_settings(own)
                found[name] = {**self.some_settings(variables, _OF_THE_SCHEDULER, ("rollout", "topology")), **own}
            except Refusal as error:
                raise Refusal(f"{name}: {error}") from None
        return found

    def _subjects(self, names: list[str], settings: Settings) -> list[str]:
        in_play = set(names)
        for pattern in settings["burn_in_hosts"]:
            if not pattern.startswith("!") and in_play.isdisjoint(self.hosts_matching(pattern.lstrip("&"))):
                raise Refusal(f"burn_in_hosts: {pattern!r} matches no host of this play")
        chosen = self.hosts_matching(settings["burn_in_hosts"]) if settings["burn_in_hosts"] else in_play
        return [name for name in names if name in chosen]

    def _named(self, subjects: list[str], settings: Settings, task_vars: Untyped) -> list[str]:
        """Those that must be tested. A repair decides for itself about a host that it could not test."""
        if "npufleet.ascend.repair" in task_vars.get("ansible_parent_role_names", ()):
            return []
        patterns = [task_vars.get("ansible_limit"), self.templated(task_vars.get("npufleet_hosts"))]
        words = set(re.findall(r"[\w.-]+", str(patterns)))
        return [name for name in subjects if settings["burn_in_hosts"] or name in words]

    def _check(self, names: list[str], task_vars: Untyped) -> Untyped:
        """Before any host is contacted."""
        settings = self._own_settings(names, task_vars)
        subjects = self._subjects(names, settings[names[0]])
        scheduler = self._scheduler(settings[names[0]], task_vars)
        if scheduler.knows_nodes:
            scheduler.check()
        result = {"scheduler_host": scheduler.settings.get(f"npufleet_{scheduler.settings['rollout_drain']}_host")}
        if any(settings[name]["burn_in_consent"] for name in subjects):
            return {**result, "notes": []}
        refusal = f"A burn-in loads the links and chips of {listed(subjects, 5)}. Allow it with burn_in_consent=true"
        if not self.is_check:
            raise Refusal(refusal)
        return {**result, "notes": [refusal]}

    def _begin(self, names: list[str], task_vars: Untyped) -> Campaign:
        settings, surveys = self._own_settings(names, task_vars), exchange.replies(names)
        subjects = self._subjects(names, settings[names[0]])
        campaign = Campaign(settings[names[0]], subjects, self._named(subjects, settings[names[0]], task_vars))
        # A preview without any consent shows what consent would allow.
        is_preview = not any(settings[name]["burn_in_consent"] for name in subjects)
        hosts, scheduler = load_hosts(names, task_vars), self._scheduler(campaign.settings, task_vars)
        with_parts = (host for host in hosts if not host.failure and (host.has_npus or host.hcas))
        nodes, unmatched = scheduler.match([identity_of(host, settings[host.name]) for host in with_parts])
        campaign.nodes = {name: node.name for name, node in nodes.items()}
        for name, why in unmatched.items():
            surveys[name] = {
                "failure": f"cannot tell whether it is idle: {why}, or rollout_drain=none if it gets no jobs"
            }
        for name, work in _busy_among(scheduler, campaign.nodes, list(nodes)).items():
            surveys[name] = {"busy": work}
        for host in hosts:
            survey = surveys.get(host.name) or {"failure": "it has left the play"}
            if not (settings[host.name]["burn_in_consent"] or is_preview):
                survey = {"busy": "its burn_in_consent is not true"}
            campaign.admit(host, settings[host.name], survey)
        campaign.begin()
        return campaign

    def _end(self, campaign: Campaign, task_vars: Untyped) -> Untyped:
        found = record.finish(campaign, datetime.now(timezone.utc))
        folder = self.some_settings(task_vars, ["npufleet_report_dir"])["npufleet_report_dir"]
        path = Path(folder, "burn-in.json").expanduser().absolute()
        write_on_controller(path, json_text(found))
        return {
            "proven": [name for name, host in found["hosts"].items() if record.is_proven(host)],
            "summary": summary.outcome(campaign, found, str(path)),
            "report": str(path),
        }
