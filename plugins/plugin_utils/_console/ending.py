"""The run's verdict, and the command to type next."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .._ansible.events import Result
from .._fleet.commands import Invocation
from .._fleet.folding import folded
from .._fleet.text import counted
from .lines import Line
from .progress import duration

# A line of a summary that names the playbook to run next.
NEXT = re.compile(r"Next: (npufleet\.ascend\.\w+(?: --[a-z]+)*)")
_COMMAND = re.compile(r"ansible-playbook .*npufleet\.ascend\.\w")


class Ending:
    def __init__(self) -> None:
        # The playbook that a summary has advised.
        self.playbook: str | None = None
        # Ansible's recap also counts, for one of the hosts, what a task has done for all.
        self._changed: set[str] = set()
        self._failed: set[str] = set()
        # Our playbooks rescue every failure, and under Tower they fail the blocked hosts of a run that passes.
        self._not_rescued: set[str] = set()
        self._tolerated: set[str] = set()
        self._has_own_command = self._is_stopped = False

    def add(self, result: Result) -> None:
        has_failed = result.status in ("failed", "unreachable")
        own = result.values if result.task.is_ours else {}
        if own.get("is_tolerated"):
            self._tolerated.add(result.host)
            return
        if "is_repeated" in own or "is_tolerated" in own:
            self._not_rescued.add(result.host)
        if own.get("fails"):
            self._is_stopped = True
            self._has_own_command |= bool(_COMMAND.search(own["headline"]))
        if result.changed_host:
            self._changed.add(result.changed_host)
        if has_failed and not result.task.is_for_all:
            self._failed.add(result.host)
        if has_failed and not result.is_ignored and _COMMAND.search(str(result.values.get("msg"))):
            self._has_own_command = True

    def lines(self, recap: Mapping[str, Mapping[str, int]], seconds: float, command: Invocation) -> list[Line]:
        keys = ("changed", "failures", "unreachable", "rescued", "ignored")
        changed, failed, unreachable, rescued, ignored = ({name for name in recap if recap[name][key]} for key in keys)
        failed -= self._tolerated - self._not_rescued
        named = {
            "failed": failed & self._failed,
            "unreachable": unreachable,
            "rescued": (rescued & self._failed) - self._not_rescued,
            "errors ignored on": ignored & self._failed,
        }
        count = counted(len(self._changed), "host") if self._changed else "no host"
        words = [
            f"{count} {'would change' if command.is_check else 'changed'}",
            *(f"{word} {folded(hosts)}" for word, hosts in named.items() if hosts),
        ]
        has_failed = bool(failed or unreachable or self._is_stopped)
        verdict = "FAILED" if has_failed else "OK" if recap else "found nothing to do"
        run = f"{'Check' if command.is_check else 'Run'} {verdict} in {duration(seconds)}: {'; '.join(words)}"
        lines = [Line(run, "error" if has_failed else "ok" if recap else "warn")]
        if has_failed and self._has_own_command:
            # A message may quote a host, so no part of it becomes the console's own advice.
            lines.append(Line("Next: the command that the failure above gives"))
        elif self.playbook:
            lines += _next("Next", command.for_real(*self.playbook.split()))
        elif has_failed:
            lines += _next("Next, when the causes above are fixed", command)
        elif changed and command.is_check:
            lines += _next("Next, to make these changes", command.for_real())
        self.playbook, self._has_own_command = None, False
        return lines


def _next(label: str, command: Invocation) -> list[Line]:
    text, withheld = command.text()
    lacks = f" (add your own {', '.join(withheld)})" if withheld else ""
    return [Line(f"{label}{lacks}: {text}")] if command.playbooks else []
