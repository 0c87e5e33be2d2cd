"""The figure that a chip is compared with."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from statistics import median_high

# With fewer, the middle one may be the slow one.
_FEWEST_PEERS = 3
# So many hosts around the fleet's median stand for it, since each figure lists them.
_MIDDLE_HOSTS = 5


class Standard:
    """The standard for one test on like chips. A fault only lowers a figure, so the highest median counts."""

    def __init__(self, figures: Mapping[str, list[float]], references: Collection[str]) -> None:
        # `figures` are by host. The `references` count apart, since the tested hosts may all be slow.
        self._figures = figures
        ranked = sorted(figures, key=lambda name: (median_high(figures[name]), name))
        first = max(len(ranked) - _MIDDLE_HOSTS + 1, 0) // 2
        self._panels = [ranked[first : first + _MIDDLE_HOSTS], [name for name in ranked if name in references]]
        self._has_enough = sum(map(len, figures.values())) >= _FEWEST_PEERS

    def of(self, host: str) -> tuple[float | None, list[str]]:
        """Returns the figure that a host's chips should reach, and the other hosts that have a part in it."""
        if not self._has_enough:
            return None, []
        panels = [[name for name in panel if name != host] for panel in self._panels]
        groups = [[value for name in panel for value in self._figures[name]] for panel in panels]
        own = self._figures.get(host, [])
        if len(own) >= _FEWEST_PEERS:
            groups.append(own)
        return round(max(median_high(group) for group in groups if group), 2), sorted(set().union(*panels))
