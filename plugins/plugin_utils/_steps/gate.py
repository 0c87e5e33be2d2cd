"""The gate: checks its variables, judges the fleet and writes the reports, or saves a snapshot for later."""

from __future__ import annotations

import gc
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import TypedDict

from ...module_utils._facts.typed import Untyped
from ...module_utils._hccn.ping import PingRequest
from ...module_utils._host.errors import Refusal
from .._alerts import seen
from .._diagnosis.mentions import log_at
from .._fleet.files import write_on_controller
from .._fleet.host import Host
from .._fleet.play import Play
from .._fleet.probes import load_hosts
from .._fleet.settings import HOST_ROLES, Folders, Settings, agreed
from .._fleet.store import Slot
from .._fleet.text import counted
from .._history.history import oldest_kept
from .._incidents import ledger
from .._incidents.review import Closing
from .._report import console, inputs, tower
from .._report.causes import Charges
from .._report.coverage import Group
from .._report.document import PASS, Assessment, GateRun, Report
from .._report.last_pass import Passes
from .._snapshot.format import ARTIFACT_PREFIX, pack, parts
from .._snapshot.sources import ARTIFACTS, is_snapshot
from . import reports
from .ending import VERDICT
from .handover import CONVERGE_FAILURES, take_burn_ins
from .step import Result, fleet_step


class ReportPlace(TypedDict):
    npufleet_report_dir: str
    gate_report_url: str | None


class GateSettings(Folders):
    """The variables that have one value for a whole gate."""

    gate_enforce: bool
    gate_max_failed: object
    gate_fleet_size: int | None
    gate_snapshots: list[str]
    gate_snapshot_artifact: bool | None
    gate_history_days: int
    gate_close: list[str]
    gate_close_reason: str | None
    gate_log: str | None
    gate_report_url: str | None


class GatePreflight(GateSettings):
    """With those of a host that are needed before its probe."""

    gate_cabling_plan: str | None


class Declared(TypedDict):
    """The hosts' settings for a gate on snapshots. Most hosts have the same, so each set is saved once."""

    sets: dict[str, Settings]
    # Each host's name, its set, and why it has none.
    hosts: list[tuple[str, str, str | None]]


class GatedHosts(TypedDict):
    """What the run's gates have said of each host, for the labels and for repair."""

    passes: dict[str, bool]
    coverage: list[Group]


SETTINGS = Slot[GateSettings]("gate's settings")
DECLARED = Slot[Declared]("hosts' settings")
VERDICTS = Slot[GatedHosts]("verdicts")
BLOCKED = Slot[list[str]]("hosts that the latest gate blocks")
# By host, the pings that it is to send.
PINGS = Slot[list[PingRequest]]("pings")
CHARGES = Slot[dict[str, Charges]]("charges")

# To fail a host in Ansible's recap costs more than to judge it. Only Tower keeps that status.
_MAX_MARKED = 128
_REQUESTS = ("gate_checks", "gate_tasks", "gate_ping", "probe_use_targets")


def artifact(**data: object) -> Untyped:
    """Returns the part of a result that sets Tower artifacts."""
    return {"ansible_stats": {"data": data, "per_host": False, "aggregate": False}}


def declared_host(play: Play) -> Host:
    """Returns the current host without facts. If its variables are wrong, that is its failure."""
    try:
        return Host(play.host_name, play.read_checked(Settings, HOST_ROLES))
    except Refusal as error:
        return Host(play.host_name, failure=str(error))


@fleet_step
def check(play: Play, *, needs_hosts: bool = False) -> Result:
    """Checks every host's variables before any is contacted."""
    declared, requests, listeners = list[Host](), list[str](), dict[str, object]()

    def read() -> GatePreflight:
        own = play.read_early(GatePreflight, HOST_ROLES)
        if own["gate_snapshots"]:
            declared.append(declared_host(play))
        requests.extend(name for name in _REQUESTS if play.variables.get(name))
        seen.note_listener(play, listeners)
        return own

    early = play.each(play.hosts, read)
    for path in filter(None, {own["gate_cabling_plan"] for own in early.values()}):
        inputs.read_cabling_plan(path)
    settings = agreed(early, GateSettings)
    if needs_hosts and declared:
        raise Refusal("gate_snapshots is set, but this playbook judges the hosts as they are now; unset it")
    oldest_kept(datetime.now(timezone.utc), settings["gate_history_days"])
    if settings["gate_log"]:
        log_at(settings["gate_log"])
    if settings["gate_close"] and "gate_close" not in play.extra_variables:
        raise Refusal("gate_close would close incidents in every run. Give it with -e, and not in the inventory")
    if bool(settings["gate_close"]) != bool(settings["gate_close_reason"]):
        raise Refusal("gate_close and gate_close_reason need each other: name the incidents, and say why they end")
    SETTINGS.put(settings)
    seen.LISTENERS.put(list(listeners))
    rows = [(host.name, str(id(host.settings)), host.failure) for host in declared]
    DECLARED.put({"sets": {str(id(host.settings)): host.settings for host in declared}, "hosts": rows})
    # A workflow collects a second time only for the pings.
    is_repeated = settings["gate_snapshots"] == [ARTIFACTS] and any(map(is_snapshot, play.variables))
    is_collected = is_repeated and not any(host.failure or host.settings["gate_ping"] for host in declared)
    return {"is_offline": bool(declared), "has_requests": bool(requests), "is_collected": is_collected}


def _hosts_to_judge(play: Play, settings: GateSettings, now: datetime) -> list[Host]:
    if settings["gate_snapshots"]:
        # Snapshots are millions of objects that live until the worker ends, and none of them is in a cycle.
        gc.disable()
        declared = DECLARED.get()
        hosts = [Host(name, declared["sets"][key], failure=failure) for name, key, failure in declared["hosts"]]
        return inputs.from_snapshots(hosts, settings["gate_snapshots"], play.variables, now)
    hosts, failures = load_hosts(play, play.hosts), CONVERGE_FAILURES.take_each(play.hosts)
    for host in hosts:
        host.read_at, host.converge_failures = now, failures.get(host.name, [])
    return hosts


@fleet_step
def judge(play: Play) -> Result:
    """Returns gate_result."""
    settings, now = SETTINGS.get(), datetime.now(timezone.utc)
    hosts, folder = _hosts_to_judge(play, settings, now), ledger.folder_of(settings)
    baseline_names, missing_baselines = inputs.add_baselines(hosts, play.variables)
    loaded = take_burn_ins(hosts)
    history = inputs.add_history(hosts, folder, now, settings["gate_history_days"])
    if reports.HAD_INCIDENTS.find() and not (folder / ledger.FILE.name).exists():
        history.troubles.append(f"{folder} has no incidents.json, although the last report had open incidents")
    run = GateRun(
        limit=play.variables.get("ansible_limit"),
        max_failed=settings["gate_max_failed"],
        codes=[code for host in hosts for code in host.settings.get("gate_codes", ())],
        partial=tower.partial_view(play.variables, settings["gate_fleet_size"]),
        baseline_names=baseline_names,
        now=now,
        inventory=play.inventory,
        unused_rows=inputs.add_cabling(hosts, play.inventory),
        missing_baselines=missing_baselines,
        history_troubles=history.troubles,
        log=inputs.add_log(hosts, settings["gate_log"], play.inventory) if settings["gate_log"] else None,
        burn_in=loaded,
        closing=Closing(settings["gate_close"], settings["gate_close_reason"] or ""),
        extra_variables=play.extra_variables,
    )
    with ledger.changing(folder, play.is_check) as remembered:
        assessment = Assessment(hosts, replace(run, ledger=remembered, passes=Passes(folder, hosts)))
        known = assessment.remember(history.start)
    # Only now, since a run that is refused would take a rise with it that nobody has seen.
    if not play.is_check:
        history.add()
    report = assessment.report()
    seen.hand_over(play, remembered, report)
    reports.write(settings["npufleet_report_dir"], report, hosts, replace(run, ledger=remembered), known, folder)
    result = _result(play, settings, report)
    _keep_verdicts(report, assessment, is_offline=bool(settings["gate_snapshots"]))
    BLOCKED.put(result["blocked"])
    fails, headline = settings["gate_enforce"] and report["verdict"] != PASS, console.headline(report)
    is_costly = settings["gate_snapshots"] and len(result["blocked"]) > _MAX_MARKED and not tower.is_job(play.variables)
    marked = [] if is_costly else result["blocked"]
    VERDICT.put({"fails": fails, "headline": headline, "hosts": dict.fromkeys(marked, headline)})
    return result


def report_no_verdict(play: Play, cause: str | None, artifacts: Untyped, is_news: bool) -> None:
    """Without a cause, no host has matched. The artifact comes first, since the files may be the cause."""
    now = datetime.now(timezone.utc)
    run = GateRun(limit=play.variables.get("ansible_limit"), now=now, inventory=play.inventory)
    report = Assessment([], run).report()
    if cause:
        report["findings"][0].update({"rule": "run-stopped", "message": f"{tower.STOPPED[0]}: {cause}"})
        report["findings"][0]["fix"] = tower.STOPPED[1]
    if is_news:
        seen.hand_over(play, None, report)
    place = play.read(ReportPlace)
    artifacts.update(_result(play, place, report)["ansible_stats"]["data"])
    # The cause may be gate_history itself, and the last report must not stay.
    with suppress(Refusal):
        run = replace(run, ledger=ledger.read(ledger.folder_of(play.read(Folders))))
    reports.write(place["npufleet_report_dir"], report, [], run, play.inventory, None)


def _result(play: Play, place: ReportPlace, report: Report) -> Untyped:
    """Returns gate_result with the Tower artifact."""
    path = Path(place["npufleet_report_dir"], "gate.json").absolute()
    summary, url = console.summary(report, str(path)), tower.url_of(place["gate_report_url"], "gate.html")
    if url:
        summary.append(f"Open {url}")
    elif tower.is_job(play.variables):
        summary.append(tower.NO_URL)
    blocked = [name for name, verdict in report["hosts"].items() if verdict != PASS]
    # Ansible can fail only a host that is still in the play.
    to_fail = sorted(set(blocked) & set(play.batch)) or play.batch or blocked
    shared = {
        "verdict": report["verdict"],
        "counts": console.counts(report),
        "good_hosts": report["good_hosts"],
        "summary": summary,
    }
    return {
        **shared,
        "blocked": blocked,
        "to_fail": [] if report["verdict"] == PASS else to_fail,
        "headline": console.headline(report),
        "report": str(path),
        **artifact(npufleet_gate={**shared, "failed_hosts": blocked, "url": url}),
    }


def _keep_verdicts(report: Report, assessment: Assessment, is_offline: bool) -> None:
    earlier, judged = VERDICTS.find() or GatedHosts(passes={}, coverage=[]), report["hosts"]
    others: list[Group] = [
        {**group, "hosts": [name for name in group["hosts"] if name not in judged]} for group in earlier["coverage"]
    ]
    # A snapshot clears no label. The role that writes them probes the hosts itself.
    own = assessment.coverage(without=set(report["good_hosts"]) if is_offline else ())
    passes = {name: verdict == PASS for name, verdict in judged.items()}
    VERDICTS.put({"passes": {**earlier["passes"], **passes}, "coverage": [*others, *own]})
    CHARGES.put(assessment.charges())


@fleet_step
def save_snapshot(play: Play) -> Result:
    settings, hosts = SETTINGS.get(), load_hosts(play, play.hosts)
    wanted = settings["gate_snapshot_artifact"]
    is_artifact = tower.is_job(play.variables) if wanted is None else wanted
    paths, artifacts = [], {}
    for host in hosts:
        # It had no peer, which is not the same as pings that did not finish.
        host.pings = [] if PINGS.find(host.name) == [] else host.pings
    for name, text in parts(hosts, datetime.now(timezone.utc)):
        paths.append(Path(settings["npufleet_report_dir"], f"snapshot-{name}.json").absolute())
        write_on_controller(paths[-1], text)
        if is_artifact:
            artifacts[ARTIFACT_PREFIX + name] = pack(text)
    place, unprobed = paths[0] if len(paths) == 1 else paths[0].parent, sum(bool(host.failure) for host in hosts)
    line = f"{place}: {counted(len(hosts), 'host')}, {unprobed} without facts"
    if play.outside:
        line += f". The inventory has {len(play.inventory)} hosts"
    return {"summary": line, **artifact(**artifacts)}
