"""What Slurm knows of a job: from its controller while that remembers the job, and else from its accounts."""

from __future__ import annotations

import re

from .._facts.typed import TypedDict
from .._host.errors import Refusal, excerpt
from .._host.tools import Runner
from . import tools
from .nodes import expanded

# A job's name may hold any printable character.
_DELIMITER = "\x1f"
_COLUMNS = ("JobID", "JobIDRaw", "JobName", "User", "State", "Start", "End", "NodeList", "WorkDir")
# sacct has these from Slurm 24.05 on.
_STREAMS = ("StdOut", "StdErr")
# These keys of scontrol take the rest of their line. Those that a user fills hold anything, also other keys.
_FIELD = re.compile(r"(?<!\S)(?:(JobName|WorkDir|Std\w+|Command|SubmitLine|\w*Comment|Extra)=(.*)|(\w+)=(\S*))")


class SlurmRun(TypedDict):
    """One start of a job, of an array's task, or of a component of a heterogeneous job."""

    # As sacct has it: 48213, 48213_4 or 48213+1.
    id: str
    raw_id: str
    name: str
    user: str
    state: str
    start: int
    end: int | None
    nodes: list[str]
    folder: str
    outputs: list[str]


def _runs(records: list[dict[str, str]]) -> list[SlurmRun]:
    """Leaves out what has not started."""
    return [
        {
            "id": record["JobID"],
            "raw_id": record["JobIDRaw"],
            "name": record["JobName"],
            "user": record["User"],
            # Such as `CANCELLED by 1000`.
            "state": record["State"].partition(" ")[0],
            "start": int(record["Start"]),
            "end": int(record["End"]) if record["End"].isdecimal() else None,
            "nodes": list(expanded(record["NodeList"])),
            "folder": record["WorkDir"],
            "outputs": [record[key] for key in _STREAMS if record.get(key)],
        }
        for record in records
        if record["Start"].isdecimal() and record["NodeList"] not in ("", "(null)", "None assigned")
    ]


def _remembered(runner: Runner, job: str) -> list[dict[str, str]]:
    records = []
    for text in re.split(r"\n\n+(?=JobId=)", tools.run(runner, "scontrol", "show", "job", job)):
        # The first of two equal keys is Slurm's own.
        own = {long or short: rest or word for long, rest, short, word in reversed(_FIELD.findall(text))}
        if not own.keys() >= {"JobId", "JobName", "UserId", "JobState", "StartTime", "NodeList", "WorkDir"}:
            raise Refusal(f"scontrol printed something unknown: {excerpt(text.partition('UserId')[0])}")
        array = f"{own['ArrayJobId']}_{own.get('ArrayTaskId')}" if "ArrayJobId" in own else own["JobId"]
        label = f"{own['HetJobId']}+{own.get('HetJobOffset')}" if "HetJobId" in own else array
        own.update(JobID=label, JobIDRaw=own["JobId"], User=own["UserId"].partition("(")[0], State=own["JobState"])
        # That of a running job is its time limit.
        end = "" if own["State"] in ("RUNNING", "SUSPENDED") else own.get("EndTime", "")
        records.append({**own, "Start": own["StartTime"], "End": end})
    return records


def _accounted(runner: Runner, job: str, columns: tuple[str, ...]) -> list[dict[str, str]]:
    options = ("--noheader", "--parsable2", f"--delimiter={_DELIMITER}", "--allusers", "--allocations", "--duplicates")
    try:
        text = tools.run(runner, "sacct", *options, f"--jobs={job}", f"--format={','.join(columns)}")
    except Refusal as error:
        if "Invalid field" not in str(error) or columns == _COLUMNS:
            raise
        return _accounted(runner, job, _COLUMNS)
    rows = (line.split(_DELIMITER) for line in text.split("\n"))
    return [dict(zip(columns, row)) for row in rows if len(row) == len(columns)]


def read_runs(runner: Runner, job: str) -> tuple[list[SlurmRun], list[str]]:
    """Also returns why a program gave no answer."""
    remembered, accounted, troubles = [], [], []
    try:
        remembered = _remembered(runner, job)
    except Refusal as error:
        troubles.append(str(error))
    # The controller forgets the earlier runs of a requeued job, and the tasks of an array one by one.
    if not remembered or any(own.get("Restarts") != "0" or own.get("ArrayJobId") == job for own in remembered):
        try:
            accounted = _accounted(runner, job, (*_COLUMNS, *_STREAMS))
        except Refusal as error:
            troubles.append(str(error))
    runs = {(run["raw_id"], run["start"]): run for run in _runs([*accounted, *remembered])}
    return list(runs.values()), troubles
