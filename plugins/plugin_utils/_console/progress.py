"""How far the run is, and how long it may still take."""

from __future__ import annotations

from collections.abc import Collection

from .._ansible.events import PlayBatch, Result, Task
from .._fleet.folding import folded

# An estimate from less than this is a guess.
_ENOUGH_SECONDS = 3


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


class Progress:
    def __init__(self) -> None:
        self.batch = PlayBatch("", "", (), ())
        self.wave = 0
        self._play_started = self._wave_started = self._task_started = 0.0
        self._current: Task | None = None
        self._expected: Collection[str] = ()
        self._running: set[str] = set()
        self._done: set[str] = set()
        self._failed: set[str] = set()

    def start_batch(self, batch: PlayBatch, now: float) -> None:
        if batch.play_id != self.batch.play_id or self.wave >= len(batch.sizes):
            self.wave, self._play_started = 0, now
        self.batch, self._wave_started, self._current = batch, now, None
        self.wave += 1

    def start_task(self, task: Task, hosts: Collection[str] | None, now: float) -> None:
        """Starts to count a task's hosts. `hosts` are those that have included the task's file."""
        self._current, self._task_started, self._done = task, now, set()
        self._expected = set(self.batch.hosts if hosts is None else hosts) - self._failed

    def start_host(self, host: str) -> None:
        self._running.add(host)
        self._failed.discard(host)

    def add(self, result: Result) -> None:
        if not result.is_item:
            self._running.discard(result.host)
            self._done.add(result.host)
            if result.status in ("failed", "unreachable") and not result.is_ignored:
                self._failed.add(result.host)

    def stop(self) -> None:
        self._current = None

    @property
    def wave_text(self) -> str:
        return f"wave {self.wave} of {len(self.batch.sizes)}" if self.batch.sizes[1:] else ""

    def text(self, now: float) -> str:
        if self._current is None:
            return ""
        done, total = len(self._done), len({*self._expected, *self._done, *self._running})
        is_counted = self.batch.is_lockstep and not self._current.runs_once
        is_last = self._running and (not self.batch.is_lockstep or (done and done + len(self._running) == total))
        words = (
            self.wave_text,
            f"{done} of {total} hosts done" if is_counted else "",
            f"{len(self._failed)} failed" if self._failed else "",
            self._time_left(now, done if is_counted else 0, total),
            f"waiting for {folded(self._running, 3)}" if is_last else "",
        )
        return ": ".join(filter(None, (self._current.name, ", ".join(filter(None, words)))))

    def _time_left(self, now: float, done: int, total: int) -> str:
        """Estimates the time left from the earlier waves, or else from the hosts that have finished this task."""
        spent = self._wave_started - self._play_started
        if spent >= _ENOUGH_SECONDS:
            each = spent / (self.wave - 1)
            left = each * (len(self.batch.sizes) - self.wave) + max(each - (now - self._wave_started), 0)
            return f"about {duration(left)} left" if left >= 1 else ""
        spent = now - self._task_started
        if spent < _ENOUGH_SECONDS or not done or done + len(self._running) >= total:
            return ""
        return f"about {duration(spent / done * (total - done))} left in this task"
