"""Drains and resumes Slurm's nodes. A node that someone else has drained or set down stays so, with their reason."""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import product
from typing import Iterator

from .._facts.typed import NotRequired, TypedDict, Untyped
from .._host.errors import Refusal, excerpt
from .._host.tools import Runner
from . import tools
from .reasons import PASSING_REASONS, SCRIPT_ERRORS, checks_words

# How the reasons of each holder start.
MARKS = {"rollout": "npufleet: ", "quarantine": "npufleet-quarantine: "}
# The usual state is one word, which hides a drain behind inval, reboot or maint. The complete one has every flag.
_COLUMNS = "--Format=NodeList:0|,StateLong:0|,StateComplete:0|,Gres:0|,TimeStamp:0|,Reason:0"
_DRAINED = {"drain", "fail"}
_UP = {"idle", "allocated", "mixed"}
_AT_WORK = {"allocated", "mixed", "completing"}
# Slurm refuses to resume an invalid node, and a resume cancels a reboot.
_AWAITED = {"invalid_reg": "a valid registration", "reboot_requested": "its reboot", "reboot_issued": "its reboot"}


class SlurmNode(TypedDict):
    state: str
    reason: str
    drained: bool
    ours: bool
    # When Slurm has drained it for a prolog or an epilog, in seconds since 1970.
    script_failed_at: int | None
    # Someone else has taken it out, and has said why.
    foreign: bool
    invalid: bool
    awaited: str
    busy: bool
    in_service: bool
    npus: int | None
    # By job, the most seconds that it may still run, where Slurm knows that.
    jobs: NotRequired[dict[str, int | None]]


def _npus(gres: str) -> int | None:
    """Counts the NPUs in a text like `npu:910b:8(S:0-1),nic:2`. An entry without a count has one."""
    entries = (entry.split(":") for entry in re.sub(r"\(.*?\)", "", gres).split(","))
    counts = [int(words[-1]) if words[-1].isdecimal() else 1 for words in entries if words[0] == "npu"]
    return sum(counts) if counts else None


def _rows(runner: Runner, columns: int, program: str, *options: str) -> Iterator[list[str]]:
    for line in tools.run(runner, program, "--noheader", "--all", *options).splitlines():
        if line.count("|") < columns - 1:
            raise Refusal(f"{program} printed something unknown: {excerpt(line)}")
        yield line.split("|", columns - 1)


def _read(runner: Runner, mark: str) -> dict[str, SlurmNode]:
    nodes: dict[str, SlurmNode] = {}
    for name, state, complete, gres, since, text in _rows(runner, 6, "sinfo", "--Node", _COLUMNS):
        flags, reason = set(complete.split("+")), "" if text == "none" else text
        awaited = next((what for flag, what in _AWAITED.items() if flag in flags), "")
        drained = bool(flags & _DRAINED)
        is_explained = bool(reason and (awaited or "down" in flags)) and not reason.startswith(PASSING_REASONS)
        is_own = reason.startswith(mark) or (mark == MARKS["quarantine"] and checks_words(reason) is not None)
        nodes[name] = {
            "state": state,
            "reason": reason,
            "drained": drained,
            "ours": drained and is_own,
            "script_failed_at": int(since) if drained and reason in SCRIPT_ERRORS and since.isdecimal() else None,
            "foreign": (drained or is_explained) and not is_own,
            "invalid": "invalid_reg" in flags,
            "awaited": awaited,
            "busy": bool(flags & _AT_WORK),
            # A reservation is how sites make room for a roll, so maintenance counts as service.
            "in_service": bool(flags & _UP) and not (drained or awaited or "not_responding" in flags),
            "npus": _npus(gres),
        }
    return nodes


def _numbers(ranges: str) -> Iterator[str]:
    for first, last in re.findall(r"([0-9]+)(?:-([0-9]+))?", ranges):
        yield from (str(number).zfill(len(first)) for number in range(int(first), int(last or first) + 1))


def expanded(hostlist: str) -> Iterator[str]:
    """Expands a hostlist like `r[1-2]n[08-10,12],login`."""
    for entry in re.findall(r"(?:\[.*?\]|[^,])+", hostlist):
        parts = enumerate(re.split(r"\[(.*?)\]", entry))
        yield from map("".join, product(*(_numbers(part) if place % 2 else [part] for place, part in parts)))


def _seconds_left(state: str, left: str) -> int | None:
    """Reads a time like `1-02:03:04` or `3:04`, which depends on neither the time zone nor SLURM_TIME_FORMAT."""
    if state == "COMPLETING":
        return 0
    match = re.fullmatch(r"(?:(?:([0-9]+)-)?([0-9]+):)?([0-9]+):([0-9]+)", left)
    # A suspended job's clock stands still.
    if not match or state == "SUSPENDED":
        return None
    days, hours, minutes, seconds = map(int, match.groups("0"))
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def _jobs(runner: Runner) -> dict[str, dict[str, int | None]]:
    """Returns the jobs of each node. The node's own state is idle while all its jobs are suspended."""
    jobs: dict[str, dict[str, int | None]] = defaultdict(dict)
    states = "--states=CONFIGURING,RUNNING,SUSPENDED,COMPLETING"
    for job, state, left, hostlist in _rows(runner, 4, "squeue", states, "--format=%i|%T|%L|%N"):
        for name in expanded(hostlist):
            jobs[name][job] = _seconds_left(state, left)
    return jobs


def update(
    runner: Runner,
    drain: dict[str, str],
    resume: list[str],
    jobs_of: list[str],
    check_mode: bool,
    holder: str = "rollout",
    take_over: bool = False,
) -> Untyped:
    mark = MARKS[holder]
    nodes = _read(runner, mark)
    unknown = {*drain, *resume, *jobs_of} - set(nodes)
    if unknown:
        raise Refusal(f"Slurm has no node {min(unknown)} in any partition")
    changes: dict[tuple[str, ...], list[str]] = {}
    for name, text in drain.items():
        reason = mark + excerpt(text.replace('"', "'"))
        node = nodes[name]
        is_allowed = node["script_failed_at"] if take_over else not node["foreign"]
        if is_allowed and (node["reason"] != reason or not node["drained"]):
            changes.setdefault(("State=DRAIN", f"Reason={reason}"), []).append(name)
    for name in resume:
        if nodes[name]["ours"] and not nodes[name]["awaited"]:
            changes.setdefault(("State=RESUME",), []).append(name)
    if changes and not check_mode:
        for words, names in changes.items():
            tools.run(runner, "scontrol", "update", f"NodeName={','.join(names)}", *words)
        nodes = _read(runner, mark)
    jobs = _jobs(runner) if jobs_of else {}
    for name in set(jobs_of) & set(jobs):
        nodes[name]["jobs"], nodes[name]["busy"] = jobs[name], True
    return {"changed": bool(changes), "nodes": nodes}
