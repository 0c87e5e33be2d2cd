"""Finds a job's hosts, reads each of them once, and names the culprit."""

from __future__ import annotations

import gc
import json
import posixpath
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal, excerpt
from ...module_utils._job_logs.account import HostAccount
from ...module_utils._job_logs.collect import read_folder
from .._diagnosis.finder import find_cause
from .._diagnosis.inquiry import Inquiry
from .._diagnosis.scheduled import ScheduledJob
from .._diagnosis.since import local_text, parse_since
from .._diagnosis.slurm_job import SLURM_ID
from .._diagnosis.workload import WORKLOAD
from .._fleet.folding import folded
from .._fleet.host import Host
from .._fleet.play import Play
from .._fleet.probes import compactor, load_hosts
from .._fleet.settings import Folders, agreed
from .._fleet.store import Slot
from .._fleet.text import listed
from .._fleet.variables import DiagnoseVariables
from .._report import diagnosis, tower
from .._report.diagnosis_page import by_cause
from . import culprits, probe
from .gate import ReportPlace, artifact, declared_host
from .job_hosts import SlurmHost, ask_scheduler, names_of_inventory
from .step import SKIPPED, Result, fleet_step, host_step


class DiagnoseSettings(Folders):
    """The variables that have one value for a whole diagnosis."""

    diagnose_job: str | None
    diagnose_dir: str | None
    diagnose_since: object
    gate_report_url: str | None


class DiagnosePreflight(DiagnoseSettings, DiagnoseVariables):
    """With those that may differ by host."""


@dataclass
class Scope:
    """What the diagnosis is about."""

    settings: DiagnoseSettings
    since: float | None
    until: float | None = None
    # The hosts to read, and why each other host of the job is not read.
    hosts: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    # Where they are searched, in words, and the files that hold the output of all nodes.
    places: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


Accounts = Iterator[tuple["str | None", HostAccount]]
SCOPE = Slot[Scope]("scope of the diagnosis", lambda saved: Scope(**saved))
# By host: the options of _job_evidence, and its answer in JSON.
QUESTIONS = Slot[Untyped]("question about the job")
ACCOUNTS = Slot[str]("account of the job")

_OUTSIDE = "--limit or npufleet_hosts leaves it out"
# The top of one host's plog, which is no host's name.
_PLOG_FOLDERS = ("run", "debug", "security", "plog")


def forget(play: Play) -> None:
    """Takes an earlier diagnosis away, so that a run that fails does not leave it in place of its own."""
    diagnosis.remove(play.read(ReportPlace)["npufleet_report_dir"])


@fleet_step
def check(play: Play) -> Result:
    forget(play)
    early = play.preflight(DiagnosePreflight, ("probe", "gate", "diagnose", "topology"))
    settings = agreed(early, DiagnoseSettings)
    job, folder, head = settings["diagnose_job"], settings["diagnose_dir"], None
    if "_raw_params" in play.extra_variables:
        raise Refusal("""-e has cut a value at a space. Quote it twice, as in -e "diagnose_since='3 days'\"""")
    if not (play.inventory or folder):
        raise Refusal("No host matches. Check the inventory, or give collected logs with diagnose_dir.")
    scope = Scope(settings, parse_since(settings["diagnose_since"], time.time()))
    logs = [(host, path) for host, own in early.items() for path in own["diagnose_logs"]]
    if folder and (job or (logs and "diagnose_logs" in play.extra_variables)):
        other = "diagnose_job" if job else "diagnose_logs"
        raise Refusal(f"diagnose_dir is read without any host, and {other} needs the hosts. Give only one of them")
    if folder and logs:
        scope.notes.append("diagnose_dir takes the place of the inventory's diagnose_logs")
    if job and SLURM_ID.fullmatch(job):
        head = agreed(play.each(play.hosts, lambda: play.read(SlurmHost)), SlurmHost)["npufleet_slurm_host"]
        if head not in play.inventory:
            raise Refusal(f"To ask for the job {job}, set npufleet_slurm_host to the inventory host that runs scontrol")
    elif job and not WORKLOAD.fullmatch(job):
        raise Refusal(
            f"diagnose_job is {job!r}. It takes a Slurm job's id, such as 48213 or 48213_4, or NAMESPACE/NAME"
        )
    for host, path in logs:
        if not (path.startswith("/") or (head and path and not path.startswith("~"))):
            raise Refusal(f"{host}: diagnose_logs has {path!r}. Give a path from /, or from a Slurm job's own folder")
    scope.places = list(dict.fromkeys(path for __, path in logs)) or ["~/ascend/log", "the logs of live ranks"]
    SCOPE.put(scope)
    QUESTIONS.clear()
    ACCOUNTS.clear()
    return {"is_offline": bool(folder), "slurm_host": head}


@fleet_step
def plan(play: Play) -> Result:
    """Its task must be delegated to Slurm's host."""
    probe.begin(play, purpose="reading")
    with SCOPE.changing() as scope:
        name, in_play = scope.settings["diagnose_job"], set(play.hosts)
        job, hosts = ask_scheduler(play, name, scope.since) if name else (ScheduledJob(), {it: it for it in play.hosts})
        scope.since = max(filter(None, (scope.since, job.since)), default=None)
        scope.until, scope.outputs, scope.notes = job.until, job.outputs if len(hosts) > 1 else [], job.notes
        if play.outside and not name:
            scope.notes.append(
                f"This run is narrow: it reads {len(play.hosts)} of the inventory's {len(play.inventory)} hosts"
            )
        further: dict[str, list[str]] = {}
        for node, host in hosts.items():
            if host is None:
                scope.failures[node] = "no single host of the inventory has this name; set npufleet_node_name"
            elif host not in in_play:
                scope.failures[host] = _OUTSIDE
            else:
                further.setdefault(host, []).extend(job.nodes.get(node, ()))
        for host, paths in further.items():
            question = {"extra_logs": paths, "user": job.user, "job": job.ids, "since": scope.since}
            QUESTIONS.put({**question, "folder": job.folder}, host)
        scope.hosts = list(further)
        scope.places += dict.fromkeys(path for paths in further.values() for path in paths)
    return {}


@host_step
def read(play: Play) -> Result:
    question = QUESTIONS.find(play.host_name)
    if question is None:
        return SKIPPED

    def gather(options: Untyped) -> Untyped:
        logs = [posixpath.join(folder, path) for path in play.read(DiagnoseVariables)["diagnose_logs"]]
        result = play.call("_job_evidence", {**options, **question, "logs": logs, "asked_at": time.time()})
        ACCOUNTS.put(result.pop("account"), play.host_name)
        if "probe_failure" in result:
            raise Refusal(result["probe_failure"])
        return result

    folder = question.pop("folder")
    result = probe.run(play, "reading", gather)
    # The diagnosis says what was not read, once for all hosts.
    return {} if result.get("failed") or result.get("unreachable") else result


def _collected(play: Play, scope: Scope, folder: Path) -> tuple[list[Host], Accounts]:
    """A narrowed run leaves out the folders of all other hosts."""
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise Refusal(f"diagnose_dir: cannot read {folder} on the controller: {error.strerror}") from None
    places: dict[str | None, list[Path]] = {}
    inventory, in_play, aliases = set(play.inventory), set(play.hosts), names_of_inventory(play)[1]
    for path in entries:
        host = path.name if path.name in inventory else aliases.find(path.name) or path.name
        if not path.is_dir() or (host in _PLOG_FOLDERS and host not in inventory):
            places.setdefault(None, []).append(path)
        elif play.outside and host not in in_play:
            scope.failures[host] = _OUTSIDE
        else:
            places.setdefault(host, []).append(path)
    declared = play.each(inventory.intersection(filter(None, places)), lambda: declared_host(play).settings)
    hosts = [Host.from_record(name, {"failure": "it was not asked"}, declared.get(name)) for name in places if name]
    return hosts, ((name, _read_places(paths, scope.since)) for name, paths in places.items())


def _read_places(paths: list[Path], since: float | None) -> HostAccount:
    first, *others = (read_folder(str(path), since) for path in paths)
    for other in others:
        first["files"] += other["files"]
        first["unread"] += other["unread"]
    return first


def _stored(scope: Scope) -> Accounts:
    for host in scope.hosts:
        if host not in scope.failures:
            account: HostAccount = json.loads(ACCOUNTS.get(host))
            for file in account["files"]:
                # Slurm gathers the output of all nodes there.
                if any(fnmatchcase(file["path"], pattern) for pattern in scope.outputs):
                    file["is_shared"] = True
            yield host, account


def _required(accounts: Accounts, place: str, failures: dict[str, str]) -> Accounts:
    """Passes the accounts on, and refuses after the last if none has a log or a live rank."""
    has_evidence, gaps = False, list(failures.items())
    for host, account in accounts:
        has_evidence = has_evidence or bool(account["files"] or account["live"])
        gaps += ((host or "", why) for why in account["unread"] if not has_evidence)
        yield host, account
    if not has_evidence:
        raise Refusal("\n".join([f"No log and no live rank was found {place}", *by_cause(gaps, 4)[:6]]))


@fleet_step
def conclude(play: Play) -> Result:
    scope, now = SCOPE.get(), time.time()
    settings = scope.settings
    if folder := settings["diagnose_dir"]:
        hosts, accounts = _collected(play, scope, Path(folder).absolute())
        place = f"in {Path(folder).absolute()}"
    else:
        hosts = load_hosts(play, scope.hosts, compactor())
        failed = {host.name: excerpt(host.failure, 400) for host in hosts if host.failure}
        # A host whose probe fails may still have given its logs.
        scope.notes += by_cause(((name, failed.pop(name)) for name in ACCOUNTS.find_each(list(failed))), 4)[:2]
        scope.failures.update(failed)
        accounts = _stored(scope)
        place = f"on {folded(scope.hosts, 4) or 'a host of this run'}, in {listed(scope.places, 6)}"
    place += f", since {local_text(scope.since)}" if scope.since else ""
    recalled = culprits.recall(play, hosts)
    # A large job has millions of objects that live until the worker ends.
    gc.disable()
    found = find_cause(
        Inquiry(
            _required(accounts, place, scope.failures),
            scope.failures,
            hosts,
            play.inventory,
            recalled.signs,
            recalled.named_before,
            scope.since,
            scope.until,
            zone=time.localtime(now).tm_gmtoff,
            is_one_job=bool(settings["diagnose_job"]),
        )
    )
    incidents = culprits.remember(play, recalled, found, settings["diagnose_job"])
    report = diagnosis.report_of(found, settings["diagnose_job"], now, incidents, scope.notes)
    page = diagnosis.write(settings["npufleet_report_dir"], report)
    url = tower.url_of(settings["gate_report_url"], page.name)
    summary = diagnosis.summary(report, len(scope.notes), tower.way_to(page, url, play.variables))
    shared = {"class": report["class"], "culprits": report["culprits"], "suspects": report["suspects"]}
    return {"summary": summary, **artifact(npufleet_diagnosis={**shared, "summary": summary, "url": url})}
