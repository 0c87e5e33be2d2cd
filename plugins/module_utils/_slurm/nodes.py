"""Drains and resumes Slurm's nodes. A node that someone else has drained or set down stays so, with their reason."""

from __future__ import annotations

from .._facts.typed import NotRequired, TypedDict, Untyped
from .._host.errors import Refusal, excerpt
from .._host.tools import Runner
from . import tools

# How the reasons of each holder start.
MARKS = {"rollout": "npufleet: ", "quarantine": "npufleet-quarantine: "}
_DRAINED = ("drained", "draining", "fail", "failing")
_AT_WORK = ("allocated", "mixed", "completing", "draining", "failing")
# A reservation (maint, or a $ after the state) is how sites make room for a roll. A job's block leaves nodes blocked.
_IN_SERVICE = ("idle", "allocated", "mixed", "completing", "reserved", "planned", "maint", "blocked")
# Each is a call to the controller, and they only name what the roll waits for.
_MAX_JOB_QUERIES = 16


class SlurmNode(TypedDict):
    state: str
    reason: str
    drained: bool
    ours: bool
    busy: bool
    in_service: bool
    jobs: NotRequired[list[str]]


def _read(runner: Runner, mark: str) -> dict[str, SlurmNode]:
    nodes: dict[str, SlurmNode] = {}
    for line in tools.run(runner, "sinfo", "--noheader", "--all", "--Node", "--format=%N|%T|%E").splitlines():
        if line.count("|") < 2:
            raise Refusal(f"sinfo printed something unknown: {excerpt(line)}")
        name, state, reason = line.split("|", 2)
        base = state.rstrip("*~#!%$@^-+")
        # Slurm prints maint in place of fail or reboot, and then only the reason tells.
        hides_more = base == "maint" and reason != "none"
        nodes[name] = {
            "state": state,
            "reason": "" if reason == "none" else reason,
            "drained": base in _DRAINED,
            "ours": base in _DRAINED and reason.startswith(mark),
            "busy": base in _AT_WORK,
            "in_service": base in _IN_SERVICE and not (hides_more or set(state) & set("*^")),
        }
    return nodes


def update(
    runner: Runner,
    drain: dict[str, str],
    resume: list[str],
    jobs_of: list[str],
    check_mode: bool,
    holder: str = "rollout",
) -> Untyped:
    mark = MARKS[holder]
    nodes = _read(runner, mark)
    for name in {*drain, *resume, *jobs_of} - set(nodes):
        raise Refusal(f"Slurm has no node {name} in any partition")
    changes: dict[tuple[str, ...], list[str]] = {}
    for name, text in drain.items():
        reason = mark + excerpt(text.replace('"', "'"))
        node = nodes[name]
        is_free = not (node["drained"] or (node["state"].startswith(("down", "maint")) and node["reason"]))
        if is_free or (node["reason"].startswith(mark) and (node["reason"] != reason or not node["drained"])):
            changes.setdefault(("State=DRAIN", f"Reason={reason}"), []).append(name)
    for name in (name for name in resume if nodes[name]["ours"]):
        changes.setdefault(("State=RESUME",), []).append(name)
    if changes and not check_mode:
        for words, names in changes.items():
            tools.run(runner, "scontrol", "update", f"NodeName={','.join(names)}", *words)
        nodes = _read(runner, mark)
    for name in [name for name in jobs_of if nodes[name]["busy"]][:_MAX_JOB_QUERIES]:
        nodes[name]["jobs"] = tools.run(runner, "squeue", "--noheader", "--all", "--format=%i", "-w", name).split()
    diff = [{"prepared": f"{','.join(names)}: {' '.join(words)}"} for words, names in changes.items()]
    return {"changed": bool(changes), "nodes": nodes, "diff": diff}
