"""Gathers one task's results, and tells each thing once with all hosts that it is true of."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from .._ansible.events import Result, Task
from .._fleet.folding import folded
from .changes import by_hosts, parts_of
from .diffs import FoldedDiffs, diffs_of
from .lines import Line, Tone
from .results import cause_of, messages_of, warnings_of

# In the order in which they are shown.
_NOTE, _WARNING, _IGNORED, _UNREACHABLE, _FAILED = "", "WARNING", "ignored", "UNREACHABLE", "FAILED"
_TONES: dict[str, Tone] = {_NOTE: "plain", _WARNING: "warn", _IGNORED: "warn", _UNREACHABLE: "error", _FAILED: "error"}
_WORD = re.compile(r"[\w-]+(?:\.[\w-]+)*")


class TaskLines:
    def __init__(self, task: Task, ignored: set[str]) -> None:
        # `ignored` has the errors that the run's tasks for the whole play have shown and ignored so far.
        self.task, self._ignored = task, ignored
        # What a task that runs once has printed. It speaks for the whole play.
        self.summary: list[str] = []
        # By kind, and by the text without the host's name.
        self._said: dict[str, dict[str, dict[str, str]]] = {kind: defaultdict(dict) for kind in _TONES}
        self._parts: dict[str, list[str]] = {}
        self._diffs = FoldedDiffs()
        self._delegates: dict[str, set[str]] = defaultdict(set)
        self._told_by_items: set[tuple[str, str]] = set()

    @property
    def has_changes(self) -> bool:
        return bool(self._parts)

    def add(self, result: Result) -> None:
        self.task = result.task._replace(name=self.task.name)
        # After a loop, the keyword is a template again.
        is_worth_a_line = result.changed_host or result.status in ("failed", "unreachable")
        if self._is_news("delegate", result) and result.task.delegate and is_worth_a_line:
            self._delegates[result.host].add(result.task.delegate)
        for warning in warnings_of(result.values):
            self._say(_WARNING, result, warning)
        if result.status in ("failed", "unreachable") and self._is_news("failure", result):
            self._add_failure(result)
        if result.values.get("changed") and self._is_news("change", result):
            self._add_change(result)
        if result.status == "ok" and self.task.action.rpartition(".")[2] == "debug" and self._is_news("note", result):
            self._add_messages(result, messages_of(result.values))
        if self.task.is_ours:
            self._add_messages(result, result.values.get("notes", ()))

    def _is_news(self, what: str, result: Result) -> bool:
        if result.is_item:
            self._told_by_items.add((what, result.host))
        # A loop that breaks off ends with an error of its own, in place of its items' results.
        is_own_error = what == "failure" and not {"results", "censored"} & set(result.values)
        return result.is_item or is_own_error or (what, result.host) not in self._told_by_items

    def _add_failure(self, result: Result) -> None:
        if self.task.is_ours and (result.values.get("is_repeated") or result.values.get("is_tolerated")):
            return
        cause = cause_of(result.values)
        if not result.is_ignored:
            self._say(_FAILED if result.status == "failed" else _UNREACHABLE, result, cause)
        elif not result.task.is_for_all:
            self._say(_IGNORED, result, cause)
        # Each wave asks the lock hosts again, also one that is switched off.
        elif cause not in self._ignored:
            self._say(_IGNORED, result, cause)
            self._ignored.add(cause)

    def _add_change(self, result: Result) -> None:
        diffs = diffs_of(result.values) if result.task.wants_diff else []
        for diff in diffs:
            self._diffs.add(result.host, diff)
        shown = {name for diff in diffs for name in diff.names}
        parts = [part for part in parts_of(result.values) if part != result.task.delegate]
        if not (parts or diffs):
            # The host is still named as changed.
            parts = [""]
        self._parts.setdefault(result.host, []).extend(part for part in parts if not part or part not in shown)

    def _add_messages(self, result: Result, messages: Iterable[str]) -> None:
        for message in messages:
            if self.task.runs_once:
                self.summary.append(message)
            else:
                self._say(_NOTE, result, message)

    def _say(self, kind: str, result: Result, text: str) -> None:
        names = (result.host, result.address)
        general = _WORD.sub(lambda word: "<host>" if word[0] in names else word[0], text)
        # A message that a host gives twice is worth two lines, but Ansible itself repeats a loop's warnings.
        while kind == _NOTE and result.host in self._said[kind].get(general, ()):
            general += " "
        self._said[kind][general][result.host] = text

    def lines(self) -> list[Line]:
        verb = "would change" if self.task.is_check else "changed"
        lines = [
            Line(f"  {self._subject(verb, hosts)}" + (f": {parts}" if parts else ""), "changed")
            for hosts, parts in by_hosts(self._parts)
        ]
        for hosts, diff in self._diffs:
            lines.append(Line(f"  {self._subject(verb, hosts)}:", "changed"))
            lines += (Line(f"    {line.text}", line.tone) for line in diff)
        return [*lines, *self._take(*_TONES)]

    def take_failures(self) -> list[Line]:
        """Returns the failures so far and forgets them, so that a long task can show them before it ends."""
        return list(self._take(_IGNORED, _UNREACHABLE, _FAILED))

    def _take(self, *kinds: str) -> Iterator[Line]:
        for kind in kinds:
            for general, texts in self._said[kind].items():
                distinct = set(texts.values())
                first, *rest = (distinct.pop() if len(distinct) == 1 else general.rstrip()).split("\n")
                yield Line(f"  {self._subject(kind, frozenset(texts))}: {first}", _TONES[kind])
                yield from (Line(f"      {line}", _TONES[kind]) for line in rest)
            self._said[kind].clear()

    def _subject(self, word: str, hosts: frozenset[str]) -> str:
        delegates = folded(place for host in hosts for place in self._delegates[host])
        is_delegated = any(self._delegates[host] - {host} for host in hosts)
        if self.task.is_for_all and word != _UNREACHABLE:
            return f"{word} {delegates}".strip()
        subject = f"{word} {folded(hosts)}".strip()
        return f"{subject} -> {delegates}" if is_delegated else subject
