"""The plan of a roll, and its report."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._host.edits import json_text
from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.journal import DEFERRED, FAILED, RUNNING
from .._fleet.files import write_on_controller
from .._fleet.host import plain
from .._fleet.play import Play
from .._fleet.probes import compactor, load_hosts, probe_of
from .._fleet.settings import ALL_ROLES, FleetSize, agreed
from .._fleet.store import Slot
from .._incidents import ledger
from .._report.tower import partial_view
from .._rollout import gates, locks, preflight, saved_plans
from .._rollout.drains.scheduler import SchedulerSettings
from .._rollout.plan import build_plan, removal_notes
from .._rollout.report import blame, plan_summary, report_summary, write_report
from .._rollout.roll import ROLL, begin
from .._rollout.settings import Domain, HostRollSettings, RollSettings
from .._rollout.subjects import Reading, find_jobs, subjects_of
from .._rollout.turn import TURNS
from . import lock
from .converge import check_network
from .ending import VERDICT
from .gate import artifact
from .scheduling import scheduler_of, tools_host
from .step import SKIPPED, Result, fleet_step, host_step

_ROLES = tuple(role for role in ALL_ROLES if role not in ("burn_in", "repair"))
# By host.
JOURNALS = Slot[Reading]("journal")


class RollPreflight(SchedulerSettings, FleetSize, locks.LockSettings):
    """Those that must be right, and the same on all hosts, before any probe."""


@fleet_step
def check(play: Play) -> Result:
    settings = agreed(play.preflight(RollPreflight, _ROLES), RollPreflight)
    if partial := partial_view(play.variables, settings["gate_fleet_size"]):
        raise Refusal(f"A roll needs the whole inventory in one job, and this one is a part: {partial}")
    return {"scheduler_host": tools_host(play, settings)}


@host_step
def read_journal(play: Play) -> Result:
    """The plan holds back a host whose journal cannot be read."""
    if "failure" in probe_of(play.host_name):
        return SKIPPED
    try:
        result = play.call_in_root("_rollout_journal", {})
        JOURNALS.put({"journal": result["journal"], "removals": result["removals"]}, play.host_name)
    except Refusal as error:
        JOURNALS.put({"failure": str(error)}, play.host_name)
    return {}


@fleet_step
def plan(play: Play, *, begins: bool) -> Result:
    """Saves the plan, and returns rollout_plan_result. With `begins`, it also refuses what a plan only notes."""
    hosts = load_hosts(play, play.hosts, compactor(gates.forget_sound_links))
    unapplied = check_network(play, hosts, by_roles=True, drains=True)
    declared = play.each(play.hosts, lambda: (play.read(RollSettings), play.read(HostRollSettings)))
    own = {name: both[1] for name, both in declared.items()}
    settings = preflight.fleet_settings({name: both[0] for name, both in declared.items()}, own.values())
    ledger.read(ledger.folder_of(settings)).recall(hosts, play.inventory)
    scheduler = scheduler_of(play, settings)
    scheduler.check()
    subjects = subjects_of(hosts, own, JOURNALS.take_each(play.hosts), scheduler, settings["rollout_domain_by"])

    claim = lock.CLAIMS.get()[-1]
    held = locks.held_by(claim["answers"])
    live = locks.rivals(held, (one.journal for one in subjects), [settings["rollout_take_over"] or ""])
    if live and begins:
        raise Refusal(locks.refusal(live[0]))
    locks.require_an_answer(claim["answers"])

    unread = find_jobs(subjects, scheduler)
    approved = _approved_digest(play, settings) if begins else None
    found, records = build_plan(subjects, settings, approved)
    path = Path(settings["npufleet_report_dir"], "rollout-plan.json").absolute()
    if approved and approved != found["digest"]:
        changes = saved_plans.changes_since(path, approved, records)
        raise Refusal(f"The fleet has changed since its plan was approved. {changes}")
    refused, removed = removal_notes(subjects, found, {name for name in own if own[name]["driver_allow_removal"]})
    consents = [*preflight.missing_consents(found, settings), *refused]
    if consents and begins:
        raise Refusal(". ".join(consents))
    narrowed = preflight.limit_notes({wave["domain"] for wave in found["waves"]}, _domains_outside(play))
    found["notes"] = [*map(locks.refusal, live[:1]), *consents, *removed, *narrowed, *unread, *found["notes"]]
    path = saved_plans.place_for(found, path, play.outside)
    write_on_controller(path, json_text(found))

    if begins:
        claim["lock"]["down"] = [host.name for host in hosts if host.failure]
        lock.hold([claim])
        ROLL.put(roll := begin(found, subjects, settings, claim["lock"], held))
        for turn in roll.turns(subjects, records):
            TURNS.put(turn, turn.name)
    result = {"digest": found["digest"], "waves": found["waves"], "summary": [*unapplied, *plan_summary(found, path)]}
    return {**result, **artifact(npufleet_rollout_plan=result)}


def _approved_digest(play: Play, settings: RollSettings) -> str | None:
    # Never templated, since its summary quotes hosts.
    from_tower = plain(play.variables.get("npufleet_rollout_plan") or {})
    digits = (settings["rollout_digest"] or from_tower.get("digest") or "").strip().lower().removeprefix("sha256:")
    return f"sha256:{digits}" if digits else None


def _domains_outside(play: Play) -> dict[str, str | None]:
    def read() -> str | None:
        try:
            return play.read(Domain)["rollout_domain"]
        except Refusal:
            # Its template may need facts, and such a host is not probed.
            return None

    return play.each(sorted(play.outside), read)


@fleet_step
def report(play: Play) -> Result:
    """Returns rollout_result."""
    roll = ROLL.get()
    for name in roll.in_state(RUNNING):
        roll.fail(name, "it left the play before its turn was over")
    written, path = write_report(roll, is_over=True)
    summary = report_summary(written, path)
    shared = {
        "verdict": written["verdict"],
        "counts": written["counts"],
        "failed_hosts": roll.in_state(FAILED),
        "deferred_hosts": roll.in_state(DEFERRED),
        "summary": summary,
    }
    more = {"reason": written["reason"], "digest": written["digest"]}
    fails, deferred = written["verdict"] != "complete", blame(written, [DEFERRED])
    VERDICT.put({"fails": fails, "headline": summary[0], "hosts": blame(written), "stand_ins": deferred})
    return {**shared, **more, **artifact(npufleet_rollout=shared)}
