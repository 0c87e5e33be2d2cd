"""What the pairs that have run so far show.

A pair is as fast as its slowest part. So one fast pair clears both ports and the path, and a slow one blames nothing.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

# One slow pair may be chance, or a fault of that pair alone.
WITNESSES = 2


class LoadedPort(NamedTuple):
    host: str
    leaf: str | None
    line_gbps: float
    # Ports with the same key should be equally fast, may reach each other, and must reach each other.
    peers: str
    reach: str
    rail: str
    # Soft-RoCE is as fast as the CPU, whatever its line rate.
    has_floor: bool = True


class Trial(NamedTuple):
    """One pair in one round. Ports go by their place in the list."""

    round: int
    one: int
    other: int
    # Of the slower direction. Zero if no traffic passed, and None if the test itself did not work.
    gbps: float | None
    note: str = ""


class SpeedLimits(NamedTuple):
    # How far below its peers a pair may be, and the share of the line rate that it must reach.
    tolerance: float = 0.05
    floor: float = 0.8


def usual_rate(rates: list[float], tolerance: float) -> float:
    """Returns the median of the fast rates. One slow port slows a whole pair, so a plain median would drop too soon."""
    high = sorted(rates)[len(rates) * 9 // 10]
    return median(rate for rate in rates if rate >= high * (1 - tolerance))


class Evidence:
    def __init__(self, ports: Sequence[LoadedPort], trials: Sequence[Trial], limits: SpeedLimits) -> None:
        self.ports = ports
        self.met = {frozenset((trial.one, trial.other)) for trial in trials}
        # Rails need not be connected to each other.
        counted = [(it, it.gbps) for it in trials if it.gbps or (it.gbps == 0 and self._share_rail(it.one, it.other))]
        rates = defaultdict(list)
        for trial, gbps in counted:
            if gbps:
                rates[ports[trial.one].peers].append(gbps)
        self.usual = {peers: usual_rate(own, limits.tolerance) for peers, own in rates.items()}

        self.best: dict[int, float] = {}
        self.good: set[int] = set()
        # The leaves that a fast pair has left or entered.
        self.sound_leaves: set[str | None] = set()
        self.slow: list[Trial] = []
        self.slow_with: dict[int, set[int]] = defaultdict(set)
        for trial, gbps in counted:
            one, other, port = trial.one, trial.other, ports[trial.one]
            self.best.update({end: max(gbps, self.best.get(end, 0)) for end in (one, other)})
            floor = port.line_gbps * limits.floor if port.has_floor else 0
            least = max(self.usual.get(port.peers, 0) * (1 - limits.tolerance), floor)
            if gbps and gbps >= least:
                self.good.update((one, other))
                self.sound_leaves.update(self.crossed(one, other))
            else:
                self.slow.append(trial)
                self.slow_with[one].add(other)
                self.slow_with[other].add(one)

        # The slow pairs of two good ports, under each leaf that they cross.
        self.slow_crossings: dict[str, list[Trial]] = defaultdict(list)
        for trial in self.slow:
            if trial.one in self.good and trial.other in self.good:
                for leaf in self.crossed(trial.one, trial.other):
                    self.slow_crossings[leaf].append(trial)

    def _share_rail(self, one: int, other: int) -> bool:
        return self.ports[one].rail == self.ports[other].rail

    def crossed(self, one: int, other: int) -> tuple[str, ...]:
        """Returns the two leaves of a pair that is known to use their uplinks."""
        near, far = self.ports[one].leaf, self.ports[other].leaf
        return (near, far) if near and far and near != far else ()

    def _has_sound_path(self, one: int, other: int) -> bool:
        if self.ports[one].leaf and self.ports[other].leaf:
            return self.sound_leaves.issuperset(self.crossed(one, other))
        return self._share_rail(one, other)

    def is_slow_port(self, port: int) -> bool:
        """Returns whether a port is slow with good partners, and with one of them on a path that is not in doubt."""
        witnesses = () if port in self.good else self.good.intersection(self.slow_with.get(port, ()))
        return len(witnesses) >= WITNESSES and any(self._has_sound_path(port, other) for other in witnesses)

    def has_slow_uplinks(self, leaf: str) -> bool:
        """Returns whether the leaf's good ports are slow with those of leaves that are fast with others."""
        trials = () if leaf in self.sound_leaves else self.slow_crossings.get(leaf, ())
        return sum(not self.sound_leaves.isdisjoint(self.crossed(it.one, it.other)) for it in trials) >= WITNESSES
