"""Chooses who goes next as jobs come and go, and bounds the waiting for them. It is all pure."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from .drains.scheduler import Occupation
from .waves import Candidate, Wave, by_domain

# How often a host is taken for idle. After that it is drained like a busy one, so that new jobs cannot starve it.
_MAX_QUICK_TRIES = 2
# After so many timeouts in a row, a generation's other jobs are not likely to end in time either.
_MAX_VAIN_WAITS = 3


@dataclass
class Lineup:
    # The generations.
    order: list[str]
    # The hosts that were found busy although the scheduler listed no job.
    unlisted: list[str] = field(default_factory=list)
    # False until the idle hosts of all planned waves have gone.
    may_wait: bool = False
    has_looked_again: bool = False
    quick_tries: dict[str, int] = field(default_factory=dict)
    # The hosts for which a timeout has run out. None gets a second one.
    timed_out: list[str] = field(default_factory=list)
    # By generation: its largest wave so far, and the waves in a row that have waited in vain.
    sizes: dict[str, int] = field(default_factory=dict)
    vain_waits: dict[str, int] = field(default_factory=dict)

    def is_worth_a_wait(self, name: str, generation: str) -> bool:
        return name not in self.timed_out and self.vain_waits.get(generation, 0) < _MAX_VAIN_WAITS

    def _able(self, pool: Sequence[Candidate], listed: Mapping[str, Occupation]) -> Iterator[Candidate]:
        busy = {**dict.fromkeys(self.unlisted, math.inf), **{name: jobs.seconds for name, jobs in listed.items()}}
        for one in pool:
            if one.name not in busy and self.quick_tries.get(one.name, 0) < _MAX_QUICK_TRIES:
                yield one
            elif self.may_wait and self.is_worth_a_wait(one.name, one.generation):
                yield replace(one, busy_for=busy.get(one.name, 0))

    def groups(self, pool: Sequence[Candidate], listed: Mapping[str, Occupation]) -> list[list[Candidate]]:
        """Returns the hosts that may go now, as `by_domain` does. There are busy ones only if none is idle."""
        able = list(self._able(pool, listed))
        if not able and self.may_wait and not self.has_looked_again:
            # Only a host's own turn can tell whether such work has ended.
            self.unlisted, self.has_looked_again = [], True
            able = list(self._able(pool, listed))
        return by_domain([one for one in able if one.busy_for is None] or able, self.order)

    def note_quick_try(self, name: str) -> None:
        self.quick_tries[name] = self.quick_tries.get(name, 0) + 1

    def note_end(self, wave: Wave, has_passed: bool, timed_out: Collection[str]) -> None:
        """`has_passed` says whether any host of the wave is done."""
        generation = wave["generation"]
        self.timed_out += timed_out
        self.vain_waits[generation] = 0 if has_passed else self.vain_waits.get(generation, 0) + bool(timed_out)
        if has_passed and not wave["resumed"]:
            self.sizes[generation] = max(self.sizes.get(generation, 0), len(wave["hosts"]))
