"""Writes and checks the jobs' ranktables, on the controller."""

from __future__ import annotations

from collections.abc import Collection
from os.path import normpath
from pathlib import Path
from typing import TypedDict

from ...module_utils._host.edits import json_text
from ...module_utils._host.errors import Refusal
from ...module_utils._host.writing import file_diff
from .._fleet.files import read_on_controller, write_on_controller
from .._fleet.play import Play
from .._fleet.probes import load_hosts, probe_of
from .._fleet.settings import FleetSize
from .._fleet.text import listed
from .._fleet.variables import RanktableJob
from .._ranktable.job_table import generate
from .._ranktable.jobs import TableJob, jobs_of, obstacle
from .._ranktable.live import job_mismatches, strangers
from .._ranktable.validation import MAX_MIB, as_valid, parse, problems_of
from .._report.tower import partial_view
from . import changes
from .ending import VERDICT
from .gate import BLOCKED
from .step import Result, fleet_step


class Tables(TypedDict):
    ranktable_jobs: list[RanktableJob]
    ranktable_verify: list[str]


@fleet_step
def check(play: Play) -> Result:
    declared = play.preflight(Tables, ("probe", "ranktable")).values()
    if not any(own["ranktable_jobs"] or own["ranktable_verify"] for own in declared):
        raise Refusal(
            "No host has ranktable_jobs or ranktable_verify."
            """ For one table of all hosts, add -e '{"ranktable_jobs": [{"dest": "hccl.json"}]}'"""
        )
    return {}


@fleet_step
def write_jobs(play: Play, *, after_gate: bool = False, needs_all: bool = False) -> Result:
    """With `after_gate`, a blocked host holds up its tables. With `needs_all`, a table that is held up fails."""
    probed = {name: settings for name in play.hosts if (settings := probe_of(name).get("settings"))}
    unprobed = play.each((name for name in play.hosts if name not in probed), lambda: play.read(Tables))
    own: dict[str, Tables] = {name: probed.get(name) or unprobed[name] for name in play.hosts}
    jobs, notes = _jobs(play, own, BLOCKED.get() if after_gate and VERDICT.get()["fails"] else ())
    paths, diffs, errors = [], [], []
    for job in jobs:
        path = Path(job["dest"]).absolute()
        try:
            after = json_text(generate(load_hosts(play, job["hosts"]), job["devices"], job["version"]))
            before = read_on_controller(path, encoding="utf-8") if path.exists() else None
            if before != after and not play.is_check:
                write_on_controller(path.resolve(), after)
        except Refusal as error:
            errors.append(f"{path} was not written: {error}")
            continue
        if before != after:
            paths.append(str(path))
            diffs.append(file_diff(str(path), before, after))
    sources = dict.fromkeys(path for tables in own.values() for path in tables["ranktable_verify"])
    errors += filter(None, (_misfit(play, Path(source).absolute()) for source in sources))
    if needs_all and notes:
        errors.append("Not every table was written. The notes say why")
    result = changes.elsewhere("the controller", {"changed": bool(paths), "changed_paths": paths, "diff": diffs})
    return {**result, "notes": notes, **({"failed": True, "msg": "\n".join(errors)} if errors else {})}


def _jobs(play: Play, own: dict[str, Tables], blocked: Collection[str]) -> tuple[list[TableJob], list[str]]:
    """Returns the tables to write, and why the others are left as they are."""
    declared = {name: tables["ranktable_jobs"] for name, tables in own.items()}
    dests = {normpath(job["dest"]) for jobs in declared.values() for job in jobs}
    unnamed = {job["dest"] for jobs in declared.values() for job in jobs if job["hosts"] is None}
    others = [name for name in play.outside if unnamed and _may_declare(play, name)]
    for name, tables in play.each(others, lambda: play.read(Tables)).items():
        declared[name] = [job for job in tables["ranktable_jobs"] if normpath(job["dest"]) in dests]
    is_narrow = play.outside or partial_view(play.variables, play.read(FleetSize)["gate_fleet_size"])
    jobs, notes = [], []
    for job in jobs_of(declared, play.hosts_matching):
        cause = obstacle(job, set(play.outside), set(blocked))
        if not cause and is_narrow and job["dest"] in unnamed and (lost := _unseen_in(play, Path(job["dest"]))):
            cause = f"it has {listed(lost, 4)}, which this run has not seen. To replace it, give the job `hosts`"
        if cause:
            notes.append(f"{job['dest']} was not written, because {cause}")
        else:
            jobs.append(job)
    return jobs, notes


def _may_declare(play: Play, name: str) -> bool:
    """What the play or -e declares is meant only for the hosts of the play's pattern."""
    if name in play.hosts_matching():
        return True
    return "ranktable_jobs" not in play.extra_variables and "ranktable_jobs" in play.raw_variables(name)


def _unseen_in(play: Play, path: Path) -> list[str]:
    try:
        table = parse(read_on_controller(path, MAX_MIB))
    except Refusal:
        # There is no table to lose.
        return []
    return [] if problems_of(table) else strangers(as_valid(table), load_hosts(play, play.hosts))


def _misfit(play: Play, path: Path) -> str | None:
    try:
        table = parse(read_on_controller(path, MAX_MIB))
    except Refusal as error:
        return f"{path}: {error}"
    problems = job_mismatches(table, [host for host in load_hosts(play, play.live_hosts) if not host.failure])
    return f"{path} does not fit the fleet:\n" + listed(problems, 20, "\n") if problems else None
