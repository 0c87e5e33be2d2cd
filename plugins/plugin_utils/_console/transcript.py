"""Turns a run's events into lines. It knows no Ansible, no terminal and no clock."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .._ansible.events import PlayBatch, Result, Task
from .._fleet.commands import Invocation
from .._fleet.folding import folded
from .ending import NEXT, Ending
from .lines import Line, Tone
from .progress import Progress
from .task_lines import TaskLines

# Doubled each time, so that a long task takes few lines.
_FIRST_REMINDER_SECONDS = 60


class Transcript:
    def __init__(self, now: float) -> None:
        self.progress = Progress()
        self._started = self._quiet_since = now
        self._patience = _FIRST_REMINDER_SECONDS
        self._open: dict[str, TaskLines] = {}
        self._is_wave_named = False
        self._ending = Ending()
        self._ignored: set[str] = set()

    def start_batch(self, batch: PlayBatch, now: float) -> list[Line]:
        lines = self.flush()
        self.progress.start_batch(batch, now)
        self._is_wave_named = False
        return lines

    def start_task(self, task: Task, now: float, hosts: Collection[str] | None = None) -> list[Line]:
        lines = []
        if self.progress.batch.is_lockstep:
            lines = self.flush()
            self._quiet_since, self._patience = now, _FIRST_REMINDER_SECONDS
        self._lines_of(task)
        self.progress.start_task(task, hosts, now)
        return lines

    def add(self, result: Result) -> None:
        self._lines_of(result.task).add(result)
        self.progress.add(result)
        self._ending.add(result)

    def remind(self, now: float, with_progress: bool) -> list[Line]:
        """Returns the lines for a task that runs long: its failures so far and, for a log, what it waits for."""
        if now - self._quiet_since < self._patience:
            return []
        self._quiet_since, self._patience = now, self._patience * 2
        lines = [line for own in self._open.values() for line in self._titled(own, own.take_failures())]
        state = self.progress.text(now) if with_progress else ""
        return [*lines, Line(f"... {state}")] if state else lines

    def flush(self) -> list[Line]:
        lines = []
        for own in self._open.values():
            lines += self._titled(own, own.lines())
            for text in own.summary:
                if advice := NEXT.fullmatch(text):
                    self._ending.playbook = advice[1]
                else:
                    first, *rest = text.split("\n")
                    lines += [Line(first, _tone(first)), *(Line(f"      {line}") for line in rest)]
        self._open.clear()
        return lines

    def end(self, recap: Mapping[str, Mapping[str, int]], command: Invocation, now: float) -> list[Line]:
        lines = self.flush()
        self.progress.stop()
        return [*lines, *self._ending.lines(recap, now - self._started, command)]

    def _lines_of(self, task: Task) -> TaskLines:
        if task.id not in self._open:
            self._open[task.id] = TaskLines(task, self._ignored)
        return self._open[task.id]

    def _titled(self, own: TaskLines, lines: list[Line]) -> list[Line]:
        if not lines:
            return []
        titles, progress = [Line(own.task.name)], self.progress
        # A play that only reads may use `serial` to end after its first host, which is no wave.
        is_wave = progress.wave > 1 or (own.has_changes and not own.task.runs_once)
        if progress.wave_text and is_wave and not self._is_wave_named:
            self._is_wave_named = True
            titles.insert(0, Line(f"== {progress.batch.name}, {progress.wave_text}: {folded(progress.batch.hosts)}"))
        return [*titles, *lines]


def _tone(line: str) -> Tone:
    """Returns the colour for the verdict that a summary's line begins with, as in `FAIL link-down` or `Gate PASS:`."""
    words = {word.rstrip(":") for word in line.split(" ", 2)[:2]}
    if words & {"FAIL", "UNKNOWN"}:
        return "error"
    if "WARN" in words:
        return "warn"
    return "ok" if "PASS" in words else "plain"
