"""Loads the idle hosts in rounds, and names the slow parts."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import TypedDict, cast

from ...module_utils._burn_in.job import Job
from ...module_utils._host.edits import json_text
from ...module_utils._host.errors import Refusal
from .._ansible.actions import UnreachableError
from .._burn_in import readings, record, soak, summary
from .._burn_in.campaign import Campaign, CampaignSettings, Reply, check_settings
from .._fleet.files import write_on_controller
from .._fleet.identity import identity_of
from .._fleet.play import Play
from .._fleet.probes import load_hosts, probe_of, probe_options, probed_host
from .._fleet.settings import Folders, NodeNames, agreed
from .._fleet.store import Slot
from .._fleet.text import listed
from .._fleet.variables import BurnInVariables
from .._report.causes import Charges
from .._rollout.drains.scheduler import Scheduler, SchedulerSettings
from .._rollout.locks import LockSettings
from .._rules.engine import runs_jobs
from .gate import CHARGES
from .handover import leave_burn_in
from .scheduling import scheduler_of, tools_host
from .step import SKIPPED, Result, fleet_step, host_step


class SharedBurnInSettings(CampaignSettings, SchedulerSettings, LockSettings):
    burn_in_hosts: list[str]


class OwnSettings(BurnInVariables, NodeNames):
    """Those of one host."""

    given: list[str]


class Demand(TypedDict):
    # The tests that must run on all of a host's parts, and those whose tools it must have.
    in_full: list[str]
    tools: list[str]


class _Health(TypedDict):
    probe_health: bool


class BurnInRequest(TypedDict):
    """What the variables ask for."""

    settings: SharedBurnInSettings
    subjects: list[str]
    # The subjects that must be tested.
    named: list[str]
    # Only check mode goes on without it, and shows what consent would allow.
    missing_consent: str | None
    is_for_repair: bool
    # By subject: what must run, and the seconds of its soak.
    demands: dict[str, Demand]
    durations: dict[str, int]


# The hosts that a repair wants tested. Empty stands for those of burn_in_hosts.
FOR_REPAIR = Slot[list[str]]("repair's subjects")
PROVEN = Slot[list[str]]("proven hosts")
REQUEST = Slot[BurnInRequest]("burn-in's request")
CAMPAIGN = Slot[Campaign]("burn-in", Campaign.restored)
# When the first host of this round began to collect, so that the waits for dead partners do not add up.
COLLECTING = Slot[float]("start of the collection")
# By host.
JOBS = Slot[Job]("load")
REPLIES = Slot[Reply]("reply")
# round.yml includes itself, and Ansible fails at a depth of about 250. So rounds.yml starts it afresh after so many.
_DEEPEST = 50


def busy_among(scheduler: Scheduler, nodes: Mapping[str, str], hosts: Sequence[str]) -> dict[str, str]:
    """Returns the work of each host that has some. The scheduler knows of a job before that has a process."""
    work = scheduler.jobs([nodes[name] for name in hosts])
    return {name: f"the scheduler has {work[nodes[name]]} on it" for name in hosts if nodes[name] in work}


def _own_settings(play: Play) -> OwnSettings:
    own = play.read_checked(OwnSettings, ("burn_in",))
    check_settings(own)
    return own


def _demand(play: Play) -> Demand:
    own = play.read(OwnSettings)
    tests, required = own["burn_in_tests"], own["burn_in_required_tests"]
    if required is None:
        return {"in_full": [], "tools": tests if "burn_in_tests" in own["given"] else []}
    if required != ["none"] and (excluded := [test for test in required if test not in tests]):
        raise Refusal(f"burn_in_required_tests has {listed(excluded)}, but burn_in_tests has only {listed(tests)}")
    return {"in_full": required, "tools": []}


def _owed_soak(name: str, charges: Mapping[str, Charges]) -> int:
    """Returns the duration that a host's open incidents ask for."""
    incidents = charges[name]["incidents"] if name in charges else ()
    return int(max((it["basis"]["saw"].get("burn_in_duration", 0) for it in incidents if not it["closed"]), default=0))


@fleet_step
def check(play: Play) -> Result:
    """Checks the variables and the consent, before any host is contacted."""
    ordered = FOR_REPAIR.take_each([""]).get("")
    settings = agreed(play.preflight(SharedBurnInSettings, ("burn_in", "rollout")), SharedBurnInSettings)
    # A site that has only named its Slurm for `publish` is asked too.
    if settings["npufleet_slurm_host"] and not settings["rollout_drain"]:
        settings["rollout_drain"] = "slurm"
    own, patterns = play.each(play.hosts, lambda: _own_settings(play)), settings["burn_in_hosts"]
    subjects = ordered or (play.chosen("burn_in_hosts", patterns) if patterns else play.hosts)
    scheduler = scheduler_of(play, settings)
    if scheduler.knows_nodes:
        scheduler.check()
    missing = None
    if not any(own[name]["burn_in_consent"] for name in subjects):
        missing = f"A burn-in loads the links and chips of {listed(subjects, 5)}. Allow it with burn_in_consent=true"
        if not play.is_check:
            raise Refusal(missing)
    named = subjects if patterns else _named_on_command_line(play, subjects)
    durations = {name: own[name]["burn_in_duration"] for name in subjects}
    if ordered is not None:
        # A repair decides for itself about a host that it could not test, and soaks only to close an incident.
        charges = CHARGES.get() if ordered else {}
        named, durations = [], {name: _owed_soak(name, charges) for name in subjects}
    health = play.each(filter(durations.get, subjects), lambda: play.read(_Health)["probe_health"])
    if blind := [name for name in health if not health[name]]:
        if ordered is None:
            raise Refusal(f"{listed(blind, 5)}: burn_in_duration needs probe_health, since a soak watches the health")
        durations.update(dict.fromkeys(blind, 0))
    REQUEST.put(
        {
            "settings": settings,
            "subjects": subjects,
            "named": named,
            "missing_consent": missing,
            "is_for_repair": ordered is not None,
            "demands": play.each(subjects, lambda: _demand(play)),
            "durations": durations,
        }
    )
    REPLIES.clear()
    return {"scheduler_host": tools_host(play, settings)}


def _named_on_command_line(play: Play, subjects: list[str]) -> list[str]:
    patterns = [play.variables.get("ansible_limit"), play.templated(play.variables.get("npufleet_hosts"))]
    words = set(re.findall(r"[\w.-]+", str(patterns)))
    return [name for name in subjects if name in words]


def _load(play: Play, step: str, **more: object) -> Result:
    """Runs the module, and stores its reply. A host that fails stays in the play, so that the gate reports it."""
    known = probe_options(probe_of(play.host_name)["settings"])
    options = {key: known[key] for key in ("root", "source", "timeout", "concurrency")}
    try:
        result = play.call("_burn_in_load", {**options, "step": step, **more})
    except Refusal as error:
        REPLIES.put({"failure": str(error)}, play.host_name)
        if step == "start" and not isinstance(error, UnreachableError):
            # The module may have died after it started the load, which a survey ends. Else its lease does.
            with suppress(Refusal):
                play.call("_burn_in_load", {**options, "step": "survey"})
        return {"msg": str(error)}
    reply = cast(Reply, result["reply"])
    if "results" in reply and "readings" in reply["results"]:
        # Here, so that the hosts are judged side by side, and no reading reaches the store.
        before = probed_host(play.host_name)
        before.read_at = before.asked_at or before.read_at
        reply["watched"] = readings.judged(before, JOBS.get(play.host_name), reply["results"])
        del reply["results"]["readings"]
    # A reply to the start says that the host is busy.
    if step != "start" or reply["busy"]:
        REPLIES.put(reply, play.host_name)
    return {"changed": result["changed"]}


@host_step
def survey(play: Play) -> Result:
    return SKIPPED if "failure" in probe_of(play.host_name) else _load(play, "survey")


@fleet_step
def begin(play: Play) -> Result:
    """Plans the first round, or in check mode tells the schedule."""
    request, surveys = REQUEST.get(), REPLIES.take_each(play.hosts)
    own, scheduler = play.each(play.hosts, lambda: _own_settings(play)), scheduler_of(play, request["settings"])
    campaign, hosts = Campaign(request["settings"], request["subjects"], request["named"]), load_hosts(play, play.hosts)
    with_parts = (host for host in hosts if not host.failure and (host.has_npus or host.hcas))
    nodes, unmatched = scheduler.match([identity_of(host, own[host.name]) for host in with_parts])
    campaign.nodes = {name: node.name for name, node in nodes.items()}
    for name, why in unmatched.items():
        surveys[name] = {"failure": f"cannot tell whether it is idle: {why}, or rollout_drain=none if it gets no jobs"}
    for name, work in busy_among(scheduler, campaign.nodes, list(nodes)).items():
        surveys[name] = {"busy": work}
    for host in hosts:
        reply = surveys.get(host.name) or {"failure": "it has left the play"}
        if not (own[host.name]["burn_in_consent"] or request["missing_consent"]):
            reply = {"busy": "its burn_in_consent is not true"}
        campaign.admit(host, own[host.name]["burn_in_hca_traffic_class"], reply)
        if (duration := request["durations"].get(host.name)) and not host.failure and runs_jobs(host):
            campaign.records[host.name]["soak"] = soak.new_soak(duration)
    campaign.begin()
    if play.is_check:
        return {"label": "", "notes": [*summary.schedule(campaign), *filter(None, [request["missing_consent"]])]}
    return _plan_round(campaign, scheduler)


def _plan_round(campaign: Campaign, scheduler: Scheduler) -> Result:
    """Returns the round's label, which is empty after the last."""
    ask = partial(busy_among, scheduler, campaign.nodes)
    jobs = campaign.next_round(ask)
    while not jobs and soak.next_pass(campaign, datetime.now(timezone.utc)):
        jobs = campaign.next_round(ask)
    CAMPAIGN.put(campaign)
    COLLECTING.clear()
    JOBS.clear()
    for name, job in jobs.items():
        JOBS.put(job, name)
    label = summary.round_label(campaign.rounds, jobs) if jobs else ""
    return {"label": label, "goes_deeper": bool(jobs and campaign.rounds % _DEEPEST)}


@host_step
def start(play: Play) -> Result:
    job = JOBS.find(play.host_name)
    return _load(play, "start", job=job) if job else SKIPPED


@host_step
def collect(play: Play) -> Result:
    job = JOBS.find(play.host_name)
    if not job or REPLIES.find(play.host_name):
        return SKIPPED
    if COLLECTING.find() is None:
        COLLECTING.put(time.time())
    return _load(play, "collect", job=job, waited=max(time.time() - COLLECTING.get(), 0))


@fleet_step
def next_round(play: Play) -> Result:
    campaign, replies = CAMPAIGN.get(), REPLIES.take_each(play.hosts)
    campaign.take(replies)
    soak.take(campaign, replies)
    return _plan_round(campaign, scheduler_of(play, REQUEST.get()["settings"]))


@fleet_step
def report(play: Play) -> Result:
    """Returns burn_in_result, and hands the figures to the next gate."""
    campaign, request = CAMPAIGN.get(), REQUEST.get()
    found = record.finish(campaign, datetime.now(timezone.utc))
    for name, demand in request["demands"].items():
        required = {*demand["in_full"], *set(demand["tools"]).intersection(campaign.without_tool.get(name, ()))}
        if tests := [test for test in campaign.fitting[name] if test in required]:
            found["hosts"][name]["unmet"] = list(record.not_run(found["hosts"][name], tests))
    path = Path(play.read(Folders)["npufleet_report_dir"], "burn-in.json").absolute()
    write_on_controller(path, json_text(found))
    PROVEN.put(proven := [name for name, host in found["hosts"].items() if record.is_proven(host)])
    # A missing tool keeps a host from being put back, but is no reason to take one out.
    for host in found["hosts"].values() if request["is_for_repair"] else ():
        host.pop("unmet", None)
    leave_burn_in(found, play.hosts)
    lines, not_run = summary.outcome(campaign, found, str(path)), summary.tests_not_run(campaign, found)
    return {"proven": proven, "summary": lines, "not_run": not_run, "report": str(path)}
