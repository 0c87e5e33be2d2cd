# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.edits import json_text
from ..module_utils._host.errors import Refusal
from ..module_utils._rollout.journal import Record
from ..plugin_utils._fleet.action import HOSTS_OPTION, load_hosts, outside_run
from ..plugin_utils._fleet.files import write_on_controller
from ..plugin_utils._fleet.host import plain
from ..plugin_utils._fleet.text import listed
from ..plugin_utils._incidents import ledger
from ..plugin_utils._report.tower import partial_view
from ..plugin_utils._rollout import gates, locks, preflight
from ..plugin_utils._rollout.action import RollAction
from ..plugin_utils._rollout.plan import build_plan, differences, removal_notes
from ..plugin_utils._rollout.report import plan_summary
from ..plugin_utils._rollout.roll import begin
from ..plugin_utils._rollout.subjects import JOURNAL, subjects_of

_ROLES = ("rollout", "topology", "driver", "gate")


class ActionModule(RollAction):
    options = {
        **HOSTS_OPTION,
        "locks": {"type": "list", "elements": "dict", "required": True},
        "outside": {"type": "list", "elements": "str", "default": []},
        "begin": {"type": "bool", "default": False},
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        declared = self.hosts_with_settings(arguments["hosts"], task_vars, _ROLES)
        settings = preflight.fleet_settings(declared)
        hosts = load_hosts(arguments["hosts"], task_vars, JOURNAL, trim=gates.forget_sound_links)
        ledger.read(ledger.folder_of(settings)).recall(hosts, task_vars["groups"]["all"])
        if partial := partial_view(task_vars, self.settings(task_vars, ("gate",))["gate_fleet_size"]):
            raise Refusal(f"A roll needs the whole inventory in one job, and this one is a part: {partial}")
        scheduler = self.scheduler(settings, task_vars)
        scheduler.check()
        subjects = subjects_of(hosts, declared, scheduler, settings["rollout_domain_by"])

        held, is_rolling = locks.answers(arguments["locks"]), arguments["begin"]
        live = locks.rivals(held, (one.journal for one in subjects), [settings["rollout_take_over"] or ""])
        if live and is_rolling:
            raise Refusal(locks.refusal(live[0]))
        locks.require_an_answer(arguments["locks"])
        # Never templated, since its summary quotes hosts.
        artifact = plain(task_vars.get("npufleet_rollout_plan") or {})
        digits = (settings["rollout_digest"] or artifact.get("digest") or "").strip().lower().removeprefix("sha256:")
        approved = f"sha256:{digits}" if digits and is_rolling else None
        plan, records = build_plan(subjects, settings, approved)
        path = Path(settings["npufleet_report_dir"], "rollout-plan.json").absolute()
        if approved and approved != plan["digest"]:
            raise Refusal(f"The fleet has changed since its plan was approved. {_changes(path, approved, records)}")
        allowed = {host.name for host in declared if host.settings["driver_allow_removal"]}
        refused, removed = removal_notes(subjects, plan, allowed)
        consents = [*preflight.missing_consents(plan, settings), *refused]
        if consents and is_rolling:
            raise Refusal(". ".join(consents))

        others = self.hosts_with_settings(arguments["outside"], task_vars, ("rollout",))
        outside = {host.name: host.settings.get("rollout_domain") for host in others}
        limit_notes = preflight.limit_notes({wave["domain"] for wave in plan["waves"]}, outside)
        plan["notes"] = [*map(locks.refusal, live[:1]), *consents, *removed, *limit_notes, *plan["notes"]]
        if not set(outside_run(task_vars)).isdisjoint(_saved(path).get("hosts", ())):
            plan["notes"].append(f"{path} is left as it is, because it has hosts that this run leaves out")
            path = _partial(path)
        write_on_controller(path, json_text(plan))
        result = {"digest": plan["digest"], "waves": plan["waves"], "summary": plan_summary(plan, path)}
        if not is_rolling:
            return result
        roll = begin(plan, subjects, settings, [one["item"] for one in arguments["locks"]], held)
        roll.save()
        for turn in roll.turns(subjects, records):
            turn.save()
        return {**result, "lock": roll.lock, "replaces": roll.replaces}


def _partial(path: Path) -> Path:
    return path.parent / "partial" / path.name


def _saved(path: Path) -> Untyped:
    """An earlier plan, where this controller still has it."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        earlier = json.loads(path.read_text(encoding="utf-8"))
        return {"digest": earlier["digest"], "hosts": dict(earlier["hosts"])}
    return {}


def _changes(path: Path, approved: str, records: dict[str, Record]) -> str:
    """The approved plan tells what differs."""
    for earlier in map(_saved, (path, _partial(path))):
        with suppress(KeyError, TypeError):
            if earlier["digest"] == approved:
                return f"{listed(differences(earlier['hosts'], records), 10, '; ')}. Run rollout_plan again"
    return "Run rollout_plan again"
