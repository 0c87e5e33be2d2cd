"""Passes Ansible's events to the transcript, and prints its lines above a line of progress."""

from __future__ import annotations

import atexit
import os
import sys
import threading
from collections.abc import Sequence
from time import monotonic
from typing import Any

from ansible.plugins.callback import CallbackBase

from .._ansible import callbacks
from .._ansible.events import Result
from .._fleet.commands import is_under_tower, this_run
from .lines import Line
from .transcript import Transcript

_TICK_SECONDS = 0.2
_ERASE, _NO_WRAP, _WRAP = "\r\x1b[K", "\x1b[?7l", "\x1b[?7h"


class Screen(CallbackBase):
    def __init__(self) -> None:
        super().__init__()
        self._transcript = Transcript(monotonic())
        self._inclusions: dict[str, set[str]] = {}
        # Tower's jobs have a terminal, but it is recorded as a log.
        is_log = os.environ.get("TERM") == "dumb" or is_under_tower()
        self._is_live = sys.stdout.isatty() and not is_log
        self._drawn = ""
        # A loop's results arrive in a thread of Ansible's, and the clock has one of its own.
        self._turn, self._ended = threading.Lock(), threading.Event()
        self._clock = threading.Thread(target=self._tick, daemon=True)

    def _tick(self) -> None:
        while not self._ended.wait(_TICK_SECONDS):
            with self._turn:
                self._show(self._transcript.remind(monotonic(), with_progress=not self._is_live))
                if self._is_live:
                    self._draw(Line(self._transcript.progress.text(monotonic())).safe_text)

    def _draw(self, text: str) -> None:
        if text != self._drawn:
            callbacks.draw(f"{_ERASE}{_NO_WRAP}{text} {_WRAP}" if text else _ERASE)
            self._drawn = text

    def _show(self, lines: Sequence[Line]) -> None:
        if lines:
            self._draw("")
            callbacks.show((line.safe_text, line.tone) for line in lines)

    def _give_way(self) -> None:
        """Erases the line of progress, to make room for a question or the shell."""
        self._transcript.progress.stop()
        self._draw("")

    def _at_exit(self) -> None:
        """Prints what is left, since Ctrl-C or an error in the playbook ends the run without a last event."""
        self._ended.set()
        self._clock.join()
        with self._turn:
            self._give_way()
            self._show(self._transcript.flush())

    def _add(self, result: Result) -> None:
        with self._turn:
            self._transcript.add(result)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        if self._clock.ident is None:
            self._clock.start()
            atexit.register(self._at_exit)
        with self._turn:
            self._inclusions.clear()
            self._show(self._transcript.start_batch(callbacks.batch_of(play), monotonic()))

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        started = callbacks.task_of(task)
        with self._turn:
            self._show(self._transcript.start_task(started, monotonic(), callbacks.includers(task, self._inclusions)))
            if started.action.rpartition(".")[2] == "pause":
                self._give_way()

    def v2_playbook_on_handler_task_start(self, task: Any) -> None:
        with self._turn:
            self._show(self._transcript.start_task(callbacks.task_of(task), monotonic(), ()))

    def v2_playbook_on_vars_prompt(self, *arguments: Any, **options: Any) -> None:
        with self._turn:
            self._give_way()
            self._show(self._transcript.flush())

    def v2_playbook_on_include(self, included_file: Any) -> None:
        task_id, hosts = callbacks.inclusion(included_file)
        self._inclusions.setdefault(task_id, set()).update(hosts)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        recap = {name: stats.summarize(name) for name in stats.processed}
        with self._turn:
            self._show(self._transcript.end(recap, this_run(), monotonic()))

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        with self._turn:
            self._transcript.progress.start_host(host.name)

    def v2_runner_on_ok(self, result: Any) -> None:
        self._add(callbacks.result_of(result, "ok"))

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._add(callbacks.result_of(result, "skipped"))

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._add(callbacks.result_of(result, "failed", bool(ignore_errors)))

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._add(callbacks.result_of(result, "unreachable"))

    def v2_runner_item_on_ok(self, result: Any) -> None:
        self._add(callbacks.result_of(result, "ok", is_item=True))

    def v2_runner_item_on_failed(self, result: Any) -> None:
        self._add(callbacks.result_of(result, "failed", is_item=True))
