"""Picks the run of a Slurm job that is to be diagnosed, and names its output."""

from __future__ import annotations

import glob
import math
import posixpath
import re
from collections.abc import Sequence

from ...module_utils._host.errors import Refusal
from ...module_utils._slurm.jobs import SlurmRun
from .._fleet.text import listed
from .scheduled import ScheduledJob
from .since import local_text

# The components of a heterogeneous job wait for each other, so one of them stands for the whole job.
SLURM_ID = re.compile(r"([0-9]+(?:_[0-9]+)?)(?:\+[0-9]+)?")
_DEAD = ("FAILED", "NODE_FAIL", "TIMEOUT", "OUT_OF_MEMORY", "CANCELLED", "REQUEUED", "BOOT_FAIL", "DEADLINE")
# The output lies on the first node, or on shared storage. A few others look there too, since that node may be dead.
_READERS = 3


def _task(run: SlurmRun) -> str:
    return run["id"].partition("+")[0]


def _end(run: SlurmRun) -> float:
    return run["end"] or math.inf


def _outputs(run: SlurmRun) -> list[str]:
    """Returns the files as patterns. sacct has them as the user gave them, and not at all if they are the default."""
    array, __, task = _task(run).partition("_")
    values = {"%": "%", "A": array, "a": task, "j": run["raw_id"], "u": run["user"], "x": run["name"]}
    values["J"] = run["raw_id"]

    def filled(symbol: re.Match[str]) -> str:
        value = values.get(symbol[2], "")
        text = value.zfill(min(int(symbol[1] or 0), 10)) if value.isdecimal() else glob.escape(value)
        return f"{text}*" if symbol[2] == "J" or not text else text

    names = run["outputs"] or ["slurm-%A_%a.out" if task else "slurm-%j.out"]
    patterns = (re.sub(r"%([0-9]{0,9})([%A-Za-z])", filled, glob.escape(name)) for name in names if name != "/dev/null")
    return [posixpath.join(glob.escape(run["folder"]), pattern) for pattern in patterns]


def slurm_job(job: str, runs: Sequence[SlurmRun], since: float | None) -> ScheduledJob:
    """Takes the latest run that died. After a requeue, the newest one may be healthy."""
    newest = max(runs, key=lambda run: run["start"])
    # Slurm gives an id again after its counter has wrapped.
    runs = sorted((run for run in runs if run["user"] == newest["user"]), key=lambda run: run["start"])
    recent = [run for run in runs if _end(run) >= (since or 0)] or [newest]
    dead = [run for run in recent if run["state"] in _DEAD] or recent
    if len(set(map(_task, dead))) > 1:
        tasks = listed((f"{run['id']} ({run['state']})" for run in dead), 8)
        raise Refusal(f"diagnose_job: {job} is an array, whose tasks are jobs of their own. Name one of {tasks}")
    chosen = dead[-1]
    own = [run for run in runs if _task(run) == _task(chosen)]
    others = (run for run in own if run["id"] != chosen["id"])
    parts = [chosen, *(run for run in others if run["start"] < _end(chosen) and chosen["start"] < _end(run))]
    parts.sort(key=lambda run: int(run["raw_id"]))
    found = ScheduledJob(
        nodes={node: [] for run in parts for node in run["nodes"]},
        ids=[run["raw_id"] for run in parts],
        user=chosen["user"],
        folder=parts[0]["folder"],
        outputs=list(dict.fromkeys(pattern for run in parts for pattern in _outputs(run))),
        since=min(run["start"] for run in parts),
        until=max(parts, key=_end)["end"],
    )
    found.nodes.update(dict.fromkeys(list(found.nodes)[:_READERS], found.outputs))
    if len(runs) > len(parts):
        later = ". For a later run, set diagnose_since" if own[-1] not in parts else ""
        found.notes.append(
            f"This is the run of {_task(chosen)} from {local_text(chosen['start'])} ({chosen['state']}){later}"
        )
    return found
