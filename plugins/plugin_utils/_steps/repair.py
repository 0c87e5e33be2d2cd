"""Quarantine, release and repair. Each round gates the fleet, and gives each host that needs one an order."""

from __future__ import annotations

from collections.abc import Callable, Collection
from datetime import datetime, timezone

from ...module_utils._host.errors import Refusal
from .._ansible.actions import UnreachableError
from .._converge.apply import Applier
from .._fleet.host import Host, plain
from .._fleet.identity import identity_of
from .._fleet.play import Play
from .._fleet.probes import load_hosts, probed_host
from .._fleet.settings import FleetSize, settings_from
from .._fleet.store import Slot
from .._incidents import ledger
from .._repair import breaker, preflight
from .._repair.evidence import name_bundle
from .._repair.host_work import HostWork
from .._repair.remedies import CONVERGE
from .._repair.report import needing_a_person, write_report
from .._repair.run import RepairRun
from .._repair.settings import HostRepairSettings, RepairSettings
from .._repair.subject import QUARANTINE, RELEASE, REPAIRING, TESTING, Subject, subjects
from .._repair.takeover import as_taken_over
from .._repair.whereabouts import last_parts
from .._report.tower import partial_view
from .._rollout import locks
from .._rollout.drains.scheduler import Scheduler
from .._support.archive import limit_of
from . import burn_in, driver, gate, reports
from .converge import check_network
from .ending import VERDICT
from .scheduling import scheduler_of, tools_host
from .step import SKIPPED, Result, fleet_step, host_step

RUN = Slot[RepairRun]("repair", RepairRun.restored)
# By host: why its latest step has failed, which is empty for a success, and what it keeps as a lock host.
FAILURES = Slot[str]("outcome of the host's step")
BREAKERS = Slot[breaker.BreakerAnswer]("breaker")
BUNDLES = Slot[str]("support bundle")

_UNFINISHED = "its task did not finish"
_ROLES = ("repair", "rollout", "topology", "node_labels")


def _scheduler(play: Play, run: RepairRun) -> Scheduler:
    return scheduler_of(play, run.settings, QUARANTINE)


def _lock_hosts(play: Play, run: RepairRun) -> list[str]:
    return locks.lock_hosts(run.settings["rollout_lock_hosts"], play.inventory)


@fleet_step
def check(play: Play, *, mode: str) -> Result:
    """Checks the variables and the scheduler, before any host is contacted."""
    if partial := partial_view(play.variables, play.read(FleetSize)["gate_fleet_size"]):
        raise Refusal(f"The breaker needs the whole inventory in one job, and this one is a part: {partial}")

    def read() -> RepairSettings:
        shared = play.read_early(RepairSettings, _ROLES)
        # A mistake in the host's own must also stop the run now.
        play.read(HostRepairSettings)
        return shared

    settings = preflight.run_settings(mode, play.each(play.hosts, read))
    limit_of(settings["npufleet_bundle_mib"])
    run = RepairRun(mode, settings)
    run.named = play.chosen("repair_hosts", settings["repair_hosts"])
    if settings["repair_hosts"] and not run.named:
        raise Refusal("repair_hosts leaves no host of this play")
    if "npufleet_repair_plan" in play.variables and not play.is_check:
        # Never templated, since it quotes hosts.
        run.approved = list(plain(play.variables["npufleet_repair_plan"])["hosts"])
    _scheduler(play, run).check()
    RUN.put(run)
    BREAKERS.clear()
    reports.WILL_ACT.put(not play.is_check)
    return {
        "lock_hosts": _lock_hosts(play, run),
        "scheduler_host": tools_host(play, settings),
        "timeout": settings["rollout_drain_timeout"] + 2 * settings["rollout_release_timeout"] + 300,
    }


@host_step
def ask_breaker(play: Play, *, keeper: str) -> Result:
    """Reads, resets or trips the breaker on one host, to which the task is delegated."""
    run = RUN.get()
    options = {"content": run.breaker if run.has_tripped else None, "drop": run.settings["repair_reset_breaker"]}
    try:
        result = play.call("_repair_record", {"root": play.root_of(keeper), "name": "breaker", **options})
    except Refusal as error:
        BREAKERS.put({} if isinstance(error, UnreachableError) else {"failure": str(error)}, keeper)
        raise
    BREAKERS.put({"content": result.pop("content")}, keeper)
    return result


@fleet_step
def begin(play: Play) -> Result:
    """Notes the breaker, and returns whether the first round starts with a burn-in."""
    with RUN.changing() as run:
        # Only a host that is unreachable has no say. Its answer is empty.
        keepers = _lock_hosts(play, run)
        found = BREAKERS.take_each(keepers)
        answers = {name: answer for name in keepers if (answer := found.get(name, {"failure": _UNFINISHED}))}
        if run.mode != RELEASE:
            run.breaker = breaker.standing(answers)
            run.is_loaded = run.settings["repair_burn_in"] == "all" and not (run.breaker or play.is_check)
    if run.is_loaded:
        burn_in.FOR_REPAIR.put([])
    return {"burns_in": run.is_loaded}


def _failures(names: Collection[str]) -> dict[str, str]:
    found = FAILURES.take_each(names)
    return {name: why for name in names if (why := found.get(name, _UNFINISHED))}


@fleet_step
def plan(play: Play) -> Result:
    """Gives each host its order, and keeps new jobs off the sick ones. Returns the hosts whose breaker changes."""
    with RUN.changing() as run:
        scheduler, now = _scheduler(play, run), datetime.now(timezone.utc).isoformat(timespec="seconds")
        run.fail(_failures(run.in_state(REPAIRING)))
        FAILURES.clear()
        fleet, reset = _subjects(play, run, scheduler), run.settings["repair_reset_breaker"]
        run.plan(fleet, set(play.hosts), scheduler, now)
        changed = any(run.orders[name].hold for name in run.active) if play.is_check else run.hold(scheduler)
    # These were lock hosts when it tripped.
    outdated = [one.host.name for one in fleet if (kept := one.host.system.get("breaker")) and kept["id"] == reset]
    keepers = _lock_hosts(play, run) if run.has_tripped else []
    return {"changed": changed, "breaker_hosts": [*keepers, *outdated], "has_orders": bool(run.active)}


def _subjects(play: Play, run: RepairRun, scheduler: Scheduler) -> list[Subject]:
    """Returns the whole inventory, since every host that is out counts for the breaker."""
    hosts = [*load_hosts(play, play.hosts), *(Host(name, failure="it is outside this run") for name in play.outside)]
    own = {}
    for host in hosts:
        with play.as_host(host.name):
            host.settings = host.settings or gate.declared_host(play).settings
            own[host.name] = _own_settings(play, host)
    nodes, unmatched = scheduler.match([identity_of(host, own[host.name]) for host in hosts])
    remembered, coverage = ledger.read(ledger.folder_of(run.settings)), gate.VERDICTS.get()["coverage"]
    charges = gate.CHARGES.get()
    fleet = subjects(hosts, own, charges, coverage, remembered, play.extra_variables)
    named, proven = set(run.named), set(burn_in.PROVEN.get() if run.is_loaded else ())
    parts = last_parts(ledger.folder_of(run.settings), charges)
    for one in fleet:
        name = one.host.name
        one.last_parts = parts.get(name, ())
        one.node, one.unmatched = as_taken_over(nodes.get(name), one.host), unmatched.get(name, "")
        one.is_named, one.is_proven = name in named, name in proven
    return fleet


def _own_settings(play: Play, host: Host) -> HostRepairSettings:
    try:
        return play.read(HostRepairSettings)
    except Refusal as error:
        if not host.failure:
            raise Refusal(f"{host.name}: {error}") from None
        # Its templates may need facts, and it gets no remedy.
        return settings_from({}, HostRepairSettings)


def _on_host(play: Play, run: RepairRun, do: Callable[[HostWork], None]) -> Result:
    """A failure goes into the host's order, and the host stays in the play for the next gate."""
    work, failure = None, ""
    try:
        applier = Applier(probed_host(play.host_name), play.call, play.is_check)
        work = HostWork(applier, driver.settings_of(play), run.orders[play.host_name])
        do(work)
    except Refusal as error:
        failure = str(error)
    FAILURES.put(failure, play.host_name)
    return {"changed": work.applier.changed, "diff": work.applier.diff} if work else {}


@host_step
def note(play: Play) -> Result:
    """Writes the host's record and fences, and saves its support bundle if that is due."""

    def do(work: HostWork) -> None:
        work.note()
        may_go_without = play.read(HostRepairSettings)["repair_allow_no_bundle"]
        if not play.is_check and (path := work.keep_evidence(run.settings, may_go_without)):
            BUNDLES.put(path, play.host_name)

    run = RUN.get()
    return _on_host(play, run, do) if play.host_name in run.active else SKIPPED


@fleet_step
def act(play: Play) -> Result:
    """Puts back the hosts that have passed, and drains those that get a remedy or a burn-in."""
    with RUN.changing() as run:
        scheduler, unwritten = _scheduler(play, run), _failures([name for name in run.active if name not in run.away])
        for name, path in BUNDLES.take_each(run.active).items():
            name_bundle(run.orders[name], path)
        run.fail(unwritten)
        with ledger.changing(ledger.folder_of(run.settings), play.is_check) as remembered:
            run.remember(remembered, unwritten, scheduler)
            if run.mode != RELEASE:
                remembered.keep_breaker(_lock_hosts(play, run), run.breaker)
            has_acted = not play.is_check and (run.active or run.breaker or run.settings["repair_reset_breaker"])
            news = reports.restated(remembered, load_hosts(play, run.active), play.inventory) if has_acted else None
        # Before the drains, which can take hours.
        if news:
            reports.write_content(*news)
        return {"changed": not play.is_check and run.act(scheduler)}


@fleet_step
def look_ahead(play: Play) -> Result:
    """Returns whether another round follows, and whether remedies or a burn-in come before its gate."""
    run = RUN.get()
    repairing, testing = ([] if play.is_check else run.in_state(state) for state in (REPAIRING, TESTING))
    if any((attempt := run.orders[name].attempt) and attempt["remedy"] == CONVERGE for name in repairing):
        check_network(play, load_hosts(play, play.batch), by_roles=True, drains=True)
    if testing:
        burn_in.FOR_REPAIR.put(testing)
    return {"goes_on": bool(repairing or testing), "repairs": bool(repairing), "burns_in": bool(testing)}


@host_step
def remedy(play: Play) -> Result:
    """Waits until the NPUs are idle, and applies the host's remedy."""

    def do(work: HostWork) -> None:
        if work.remedy():
            work.finish(play.reboot("npufleet repairs this host", work.settings["driver_reboot_timeout"]))

    run = RUN.get()
    return _on_host(play, run, do) if play.host_name in run.in_state(REPAIRING) and not play.is_check else SKIPPED


@fleet_step
def report(play: Play) -> Result:
    """Returns repair_result. In check mode, its Tower artifact is the plan that a person can approve."""
    run = RUN.get()
    run.end(_scheduler(play, run))
    written = write_report(run, play.is_check)
    headline, sick = written["summary"][1 if run.breaker else 0], [*gate.BLOCKED.get(), *needing_a_person(run)]
    VERDICT.put({"fails": written["verdict"] != "pass", "headline": headline, "hosts": dict.fromkeys(sick, headline)})
    shown = {key: written[key] for key in ("verdict", "hosts", "tickets", "bundles", "summary")}
    return {**written, **gate.artifact(**{"npufleet_repair_plan" if play.is_check else "npufleet_repair": shown})}
