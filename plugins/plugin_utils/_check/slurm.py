"""What the node check asks of Slurm's client programs, within its deadline."""

from __future__ import annotations

import os
import re
import time

from ...module_utils._host.errors import Refusal
from ...module_utils._host.files import HostFiles
from ...module_utils._host.tools import Runner
from ...module_utils._slurm import tools
from ...module_utils._slurm.reasons import PASSING_REASONS
from .claims import Row

# A reason and a comment are free text, so control characters end each field and each row.
_COLUMNS = "--Format=NodeList:0\x1f,Gres:0\x1f,StateComplete:0\x1f,Reason:0\x1f,Comment:0\x1e"
_SHARE = re.compile(r"^ +Nodes=(\S+) .* GRES=(\S+)", re.MULTILINE)
# For the answer, after the last call.
_SPARE_SECONDS = 0.3


def _within(number: int, ranges: str) -> bool:
    pairs = re.findall(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", ranges)
    return any(int(first) <= number <= int(last or first) for first, last in pairs)


def _lists(hostlist: str, name: str) -> bool:
    """The list is not expanded, since a job's name can imitate one of any size."""
    for entry in re.findall(r"(?:\[[^][]*\]|[^,])+", hostlist):
        parts = re.split(r"\[([^][]*)\]", entry)
        match = re.fullmatch("([0-9]+)".join(map(re.escape, parts[::2])), name)
        if match and all(map(_within, map(int, match.groups()), parts[1::2])):
            return True
    return False


def _had_any(listing: str, gres: str) -> bool:
    return bool(re.search(rf"(JOB_GRES|TresPer\w+)=\S*\b{gres}\b", listing))


def held_by(listing: str, node: str, gres: str, count: int) -> set[int]:
    """Returns the indexes that a job of `scontrol --details show job` holds on the node, or may hold."""
    if not _had_any(listing, gres):
        return set()
    shares = ",".join(share for hostlist, share in _SHARE.findall(listing) if _lists(hostlist, node))
    ranges = ",".join(re.findall(rf"\b{gres}:[^,]*?\(IDX:([0-9,-]+)\)", shares))
    # Slurm shows none for a job that has ended.
    return {index for index in range(count) if not ranges or _within(index, ranges)}


class Clients:
    def __init__(self, files: HostFiles, host_name: str, until: float) -> None:
        self.node = os.environ.get("SLURMD_NODENAME") or host_name.partition(".")[0]
        self.are_installed = tools.has_clients(files)
        self._runner = Runner(files, until - time.monotonic(), 4, until=until - _SPARE_SECONDS)

    def rows(self, *options: str) -> tuple[Row, list[Row]]:
        """Returns this node, and the others."""
        found = {}
        for text in tools.run(self._runner, "sinfo", "--noheader", "--all", "--Node", _COLUMNS, *options).split("\x1e"):
            if text.count("\x1f") == 4:
                name, gres, state, reason, comment = text.lstrip("\n").split("\x1f")
                is_explained = reason not in ("", "none") and not reason.startswith(PASSING_REASONS)
                is_out = is_explained or not {"drain", "fail"}.isdisjoint(state.split("+"))
                found[name] = Row(re.sub(r"\(.*?\)", "", gres), is_out, reason, "" if comment == "(null)" else comment)
        if self.node not in found:
            raise Refusal(f"Slurm has no node {self.node} in any partition")
        return found.pop(self.node), list(found.values())

    def own_row(self) -> Row:
        return self.rows(f"--nodes={self.node}")[0]

    def update(self, *settings: str) -> None:
        tools.run(self._runner, "scontrol", "update", f"NodeName={self.node}", *settings)

    def indexes_of(self, job: str, count: int) -> set[int]:
        """Returns the NPUs that a job which has ended may have had: all that no other job holds, if it had any."""
        kinds = [entry.partition(":")[0] for entry in self.own_row().gres.split(",")]
        gres = next((kind for kind in ("npu", "gpu") if kind in kinds), None)
        states = "--states=CONFIGURING,RUNNING,SUSPENDED,COMPLETING"
        jobs = tools.run(
            self._runner, "squeue", "--noheader", "--all", states, f"--nodelist={self.node}", "--format=%A"
        )
        others = [other for other in jobs.split() if other != job]
        if gres is None:
            return set() if others else set(range(count))
        own, *theirs = self._runner.each(self._listing, [job, *others])
        held = (held_by(listing, self.node, gres, count) for listing in theirs)
        return set(range(count)).difference(*held) if _had_any(own, gres) else set()

    def _listing(self, job: str) -> str:
        return tools.run(self._runner, "scontrol", "--details", "show", "job", job)
