"""The run's verdict, and the command to type next."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from os.path import basename
from typing import NamedTuple

from .._ansible.events import Result
from .._fleet.folding import folded
from .._fleet.text import counted
from .lines import Line
from .progress import duration

# A line of a summary that names the playbook to run next.
NEXT = re.compile(r"Next: (npufleet\.ascend\.\w+(?: --[a-z]+)*)")
_HARMLESS = re.compile(r"@.*|(?:(?:\w+=(?i:true|false|yes|no)|npufleet_hosts=\S+) ?)+")


class Command(NamedTuple):
    words: Sequence[str]
    playbooks: Collection[str] = ()
    # The values of -e and of the options for ssh, which may hold passwords.
    private: Collection[str] = ()
    is_check: bool = False

    def text(self, without: str = "", playbook: str | None = None) -> str:
        """`without` has the letters of the modes to leave out: C for --check, and D for --diff."""
        dropped = [{"C": "--check", "D": "--diff"}[letter] for letter in without]
        words = [basename(self.words[0])]
        for word in self.words[1:]:
            if re.fullmatch(r"-[bCDKk]+", word):
                words += [flags for flags in [word.translate(dict.fromkeys(map(ord, without)))] if flags != "-"]
            elif word not in dropped and not (playbook and word in self.playbooks):
                words.append(self._without_secret(word))
        return " ".join([*map(shlex.quote, words), *filter(None, [playbook])])

    def _without_secret(self, word: str) -> str:
        secrets = (value for value in self.private if value and word.endswith(value) and not _HARMLESS.fullmatch(value))
        secret = max(secrets, key=len, default=None)
        return f"{word.removesuffix(secret)}..." if secret else word


class Ending:
    def __init__(self) -> None:
        # The playbook that a summary has advised.
        self.playbook: str | None = None
        # Ansible's recap also counts, for one of the hosts, what a task has done for all.
        self._changed: set[str] = set()
        self._failed: set[str] = set()

    def add(self, result: Result) -> None:
        if not result.task.is_for_all:
            self._changed.update([result.host] * bool(result.values.get("changed")))
            self._failed.update([result.host] * (result.status in ("failed", "unreachable")))
        elif result.values.get("changed_paths") and result.task.delegate:
            self._changed.add(result.task.delegate)

    def lines(self, recap: Mapping[str, Mapping[str, int]], seconds: float, command: Command) -> list[Line]:
        keys = ("changed", "failures", "unreachable", "rescued", "ignored")
        changed, failed, unreachable, rescued, ignored = ({name for name in recap if recap[name][key]} for key in keys)
        named = {
            "failed": failed & self._failed,
            "unreachable": unreachable,
            "rescued": rescued & self._failed,
            "errors ignored on": ignored & self._failed,
        }
        count = counted(len(self._changed), "host") if self._changed else "no host"
        words = [
            f"{count} {'would change' if command.is_check else 'changed'}",
            *(f"{word} {folded(hosts)}" for word, hosts in named.items() if hosts),
        ]
        has_failed = bool(failed or unreachable)
        verdict = "FAILED" if has_failed else "OK" if recap else "found nothing to do"
        run = f"{'Check' if command.is_check else 'Run'} {verdict} in {duration(seconds)}: {'; '.join(words)}"
        lines = [Line(run, "error" if has_failed else "ok" if recap else "warn")]
        if self.playbook:
            lines.append(Line(f"Next: {command.text('CD', self.playbook)}"))
        elif has_failed:
            lines.append(Line(f"Next, when the causes above are fixed: {command.text()}"))
        elif changed and command.is_check:
            lines.append(Line(f"Next, to make these changes: {command.text('CD')}"))
        self.playbook = None
        return lines
