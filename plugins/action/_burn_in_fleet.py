# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from datetime import datetime, timezone
from pathlib import Path

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.edits import json_text
from ..module_utils._host.errors import Refusal
from ..plugin_utils._burn_in import exchange, record, summary
from ..plugin_utils._burn_in.campaign import Campaign, check_settings
from ..plugin_utils._fleet.action import ControllerAction, load_hosts, write_on_controller
from ..plugin_utils._fleet.host import plain
from ..plugin_utils._fleet.settings import Settings
from ..plugin_utils._fleet.text import listed
from ..plugin_utils._rollout import locks
from ..plugin_utils._rollout.claim import claim

_ROLES = ("burn_in",)


class ActionModule(ControllerAction):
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
        jobs = campaign.next_round()
        exchange.save(campaign, jobs)
        return {"round": summary.round_label(campaign.rounds, jobs) if jobs else ""}

    def _own_settings(self, names: list[str], task_vars: Untyped) -> dict[str, Settings]:
        hosts = self.hosts_with_settings(names, task_vars, _ROLES)
        for host in hosts:
            try:
                if host.failure:
                    raise Refusal(host.failure)
                check_settings(host.settings)
            except Refusal as error:
                raise Refusal(f"{host.name}: {error}") from None
        return {host.name: host.settings for host in hosts}

    def _subjects(self, names: list[str], settings: Settings) -> list[str]:
        in_play = set(names)
        for pattern in settings["burn_in_hosts"]:
            if not pattern.startswith("!") and in_play.isdisjoint(self.hosts_matching(pattern.lstrip("&"))):
                raise Refusal(f"burn_in_hosts: {pattern!r} matches no host of this play")
        chosen = self.hosts_matching(settings["burn_in_hosts"]) if settings["burn_in_hosts"] else in_play
        return [name for name in names if name in chosen]

    def _check(self, names: list[str], task_vars: Untyped) -> Untyped:
        """Before any host is contacted."""
        settings = self._own_settings(names, task_vars)
        subjects = self._subjects(names, settings[names[0]])
        if any(settings[name]["burn_in_consent"] for name in subjects):
            return {"notes": []}
        refusal = f"A burn-in loads the links and chips of {listed(subjects, 5)}. Allow it with burn_in_consent=true"
        if not self.is_check:
            raise Refusal(refusal)
        return {"notes": [refusal]}

    def _begin(self, names: list[str], task_vars: Untyped) -> Campaign:
        settings, surveys = self._own_settings(names, task_vars), exchange.replies(names)
        subjects = self._subjects(names, settings[names[0]])
        campaign = Campaign(settings[names[0]], subjects)
        # A preview without any consent shows what consent would allow.
        is_preview = not any(settings[name]["burn_in_consent"] for name in subjects)
        for host in load_hosts(names, task_vars):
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
