"""What one host knows of one attempt."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ....module_utils._job_logs.account import BLOCKED, RUNNING
from ..causes import CAUSE, MEANINGS, VICTIM
from ..processes import LoggedLine, Process, times_of


@dataclass(eq=False)
class HostRun:
    """Its times are by that host's clock."""

    processes: list[Process]
    # How far its logs are ahead of the host's clock.
    zone: int = 0
    # About when it ended, for a run whose lines have no times.
    order: float | None = None
    # The kernel has logged that it killed one of the processes.
    was_killed: bool = False

    @cached_property
    def start(self) -> float | None:
        return min((process.started for process in self.processes if process.started), default=None)

    @cached_property
    def last(self) -> float | None:
        lines = (line for process in self.processes for line in process.lines)
        return max(times_of(lines), default=self.start or self.order)

    @cached_property
    def failures(self) -> list[LoggedLine]:
        exits = filter(None, (process.own_exit for process in self.processes))
        return [*(line for process in self.processes for line in process.lines if _shows_failure(line)), *exits]

    @cached_property
    def failed_at(self) -> float | None:
        return min(times_of(self.failures), default=None)

    @cached_property
    def has_failed(self) -> bool:
        states = {process.state for process in self.processes if process.state}
        running = {process.pid for process in self.processes if process.state}
        is_one_gone = states and any(process.groups and process.pid not in running for process in self.processes)
        return bool(self.failures or self.was_killed or is_one_gone or states - {RUNNING, BLOCKED})


def _shows_failure(line: LoggedLine) -> bool:
    """A job may well outlive an exception, and a broken connection of no importance."""
    is_grave = line.kind in ("heartbeat", "transfer", "uncaught") or MEANINGS[line.kind].role in (CAUSE, VICTIM)
    return is_grave and line.kind not in ("exception", "peer-gone")
