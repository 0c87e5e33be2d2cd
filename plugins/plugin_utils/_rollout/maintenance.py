"""Takes hosts out of service and puts them back, with any scheduler. It knows nothing of what is done to them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from .._fleet.text import listed
from .._fleet.waiting import wait
from .drains.scheduler import Occupation, Scheduler, SchedulerSettings

# It gets what each host still waits for.
Enough = Callable[[Mapping[str, str]], bool]


def drain_timeout(seconds: int, what: str) -> str:
    return f"the drain waited {seconds} s (rollout_drain_timeout) for {what}"


@dataclass
class Maintenance:
    """Its methods take the names of hosts, not of nodes. Those that wait return why hosts have failed."""

    scheduler: Scheduler
    # The name of each host's node.
    nodes: Mapping[str, str]
    settings: SchedulerSettings
    label: str

    def hold(self, reasons: Mapping[str, str], is_failure: bool = False) -> bool:
        return self.scheduler.hold({self.nodes[name]: reason for name, reason in reasons.items()}, is_failure)

    def drain(self, names: Sequence[str]) -> dict[str, str]:
        seconds = self.settings["rollout_drain_timeout"]
        return {name: drain_timeout(seconds, what) for name, what in self.wait_for_drain(names, seconds).items()}

    def wait_for_drain(self, names: Sequence[str], seconds: float, is_enough: Enough | None = None) -> dict[str, str]:
        """Returns what each host still runs when the time is over, or `is_enough` ends the wait."""
        return self._await(names, seconds, self.scheduler.drain, is_enough)

    def occupations(self, names: Sequence[str]) -> dict[str, Occupation]:
        found = self.scheduler.occupations([self.nodes[name] for name in names])
        return {name: found[self.nodes[name]] for name in names if self.nodes[name] in found}

    def restart(self, names: Sequence[str]) -> None:
        self.scheduler.restart([self.nodes[name] for name in names])

    def put_back(self, names: Sequence[str]) -> tuple[bool, dict[str, str]]:
        """Releases the hosts and waits until they serve. Returns whether anything changed, and the failures."""
        seconds = self.settings["rollout_release_timeout"]
        left = self._await(names, seconds, self.scheduler.restart)
        ready = [name for name in names if name not in left]
        changed = self.scheduler.release([self.nodes[name] for name in ready])
        left.update(self._await(ready, seconds, self._absent))
        return changed, {name: f"waited {seconds} s (rollout_release_timeout) for {left[name]}" for name in left}

    def _absent(self, _nodes: Sequence[str]) -> dict[str, str]:
        nodes = self.scheduler.nodes().items()
        return {key: f"the end of {node.state}" for key, node in nodes if not (node.in_service or node.is_held)}

    def _await(
        self,
        names: Sequence[str],
        seconds: float,
        ask: Callable[[list[str]], dict[str, str]],
        is_enough: Enough | None = None,
    ) -> dict[str, str]:
        """Polls `ask`, which says what each node waits for. Returns what each host still waits for at the deadline."""
        left: dict[str, str] = {}

        def awaited() -> str:
            found = ask([self.nodes[name] for name in names])
            left.clear()
            left.update({name: found[self.nodes[name]] for name in names if self.nodes[name] in found})
            if (is_enough and is_enough(left)) or not left:
                return ""
            return listed((f"{what} on {name}" for name, what in left.items()), 3, "; ")

        wait(self.label, seconds, awaited)
        return left
