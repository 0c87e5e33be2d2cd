"""The processes and the memory that a job has left on its chips."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace

from ...module_utils._facts.npu import Chip
from ...module_utils._host.errors import Refusal
from ...module_utils._host.files import HostFiles
from .._fleet.host import Host
from .._fleet.text import comma_list
from .._rules.catalogue import LEFTOVER_RULES, MEMORY, RULES
from .._rules.engine import BLOCKING, FAIL
from .._rules.judgement import Judgement
from .owners import Owners
from .sight import Sight
from .slurm import Clients

# Slurm gives an epilog no variable of the job's user. These come from a Gres plugin, or from the site's own script.
_JOB_CHIPS = ("ASCEND_RT_VISIBLE_DEVICES", "SLURM_JOB_GPUS")


def judge_idle(host: Host, chips: Collection[Chip]) -> Judgement:
    """Judges chips that must be idle. Held memory blocks there, unless the site has given its rule a severity."""
    settings, expected = copy(host.settings), copy(host.expected)
    expected["idle"] = True
    settings["npufleet_expect"], settings["gate_severity"] = expected, {MEMORY: FAIL, **settings["gate_severity"]}
    idle = replace(host, settings=settings, npu={**host.npu, "devices": list(chips)})
    return Judgement([idle], [rule for rule in RULES if rule.id in LEFTOVER_RULES and chips])


class EndedJob:
    """The job of an epilog."""

    def __init__(self, files: HostFiles, slurm: Clients) -> None:
        self._id, self._owners, self._slurm = os.environ.get("SLURM_JOB_ID", ""), Owners(files), slurm
        self._names = {self._id, os.environ.get("SLURM_JOB_SLUID", "")}

    def _indexes(self, count: int) -> set[int]:
        """Returns the places among the host's chips that it may have had."""
        named = next((comma_list(os.environ[name]) for name in _JOB_CHIPS if name in os.environ), None)
        indexes = {index for index in range(count) if named is None or str(index) in named}
        with suppress(Refusal):
            return indexes & self._slurm.indexes_of(self._id, count)
        return set() if named is None and self._owners.running_jobs() - self._names else indexes

    def _chips(self, host: Host, indexes: Collection[int]) -> Iterator[Chip]:
        """Yields its chips that no other job uses, and any other with the processes that are surely its own."""
        for index, (__, chip) in enumerate(sorted(host.serving.items())):
            jobs = {pid: self._owners.job_of(pid) for pid in chip["pids"] or ()}
            own = [pid for pid, job in jobs.items() if job in self._names]
            if index in indexes and {*jobs.values()} <= {None, *self._names}:
                yield chip
            elif own:
                yield {**chip, "pids": own}

    def add_leftovers(self, sight: Sight) -> Sight:
        host = sight.host
        if host.failure:
            return sight
        count = len(host.serving)
        judgement = judge_idle(host, list(self._chips(host, range(count))))
        # Only now is Slurm asked, so that it also knows a job that has just got a chip.
        if judgement.findings:
            judgement = judge_idle(host, list(self._chips(host, self._indexes(count))))
        findings = sorted([*sight.findings, *judgement.findings], key=lambda one: one["severity"] not in BLOCKING)
        left_out = [one for one in sight.left_out if one["rule"] not in LEFTOVER_RULES]
        return replace(sight, findings=findings, left_out=[*left_out, *judgement.left_out])
