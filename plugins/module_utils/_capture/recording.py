"""Host access that remembers what the probes asked for, and what they got."""

from __future__ import annotations

import posixpath
import stat
import sys
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Sequence

from .._host.errors import Refusal
from .._host.files import HostFiles
from .._host.tools import Answer, Runner, UnresponsiveError
from .._npu import dcmi_child
from . import dcmi_calls
from .format import CapturedEntry

_TYPES = {stat.S_IFDIR: "folder", stat.S_IFREG: "file"}


class RecordingFiles(HostFiles):
    def __init__(self, root: str) -> None:
        self.asked: set[str] = set()
        self.texts: dict[str, str] = {}
        self.failures: dict[str, str] = {}
        super().__init__(root)

    def resolve(self, path: str) -> str:
        self.asked.add(path)
        return super().resolve(path)

    def note(self, path: str, text: str | None = None) -> None:
        self.asked.add(path)
        if text is not None:
            self.texts[self.resolve(path)] = text

    def names(self, folder: str, pattern: str = "*") -> list[str]:
        names = super().names(folder, pattern)
        self.asked.update([f"{folder}/{name}" for name in names])
        return names

    def read(self, path: str, encoding: str = "utf-8-sig", errors: str = "replace") -> str | None:
        try:
            text = super().read(path, encoding, errors)
        except Refusal as error:
            self.failures[path] = str(error)
            raise
        if text is not None:
            # JSON cannot carry the surrogates that stand for stray bytes.
            self.texts[path] = text.encode("utf-8", "replace").decode()
        return text

    def entries(self) -> dict[str, CapturedEntry]:
        """Returns what exists on the way to each path that was asked for. Only a link's own name is left unresolved."""
        entries: dict[str, CapturedEntry] = {}
        pending, seen = list(self.asked), set()
        while pending:
            path = pending.pop()
            if path in seen:
                continue
            seen.add(path)
            folder, name = posixpath.split(path)
            pending.append(folder)
            try:
                entry, target = posixpath.normpath(posixpath.join(self.resolve(folder), name)), self.resolve(path)
                mode = self.mode(entry) if entry == target else None
            except Refusal as error:
                self.failures[path] = str(error)
                continue
            pending.append(target)
            if entry != target:
                entries[entry] = {"type": "link", "target": target}
            elif mode is not None:
                entries[entry] = {"type": _TYPES.get(stat.S_IFMT(mode), "node"), "mode": f"{stat.S_IMODE(mode):04o}"}
        return entries


class Launch(NamedTuple):
    argv: Sequence[str]
    stdout: str
    stderr: str
    status: int | None
    hung: bool = False


@dataclass(frozen=True)
class RecordingRunner(Runner):
    # By command, so the last try of a busy tool stays. The copies that `with_libraries` makes share them.
    tools: dict[str, Launch] = field(default_factory=dict)
    # By library. Its log of calls is in `stderr`.
    dcmi: dict[str, Launch] = field(default_factory=dict)

    def launch(self, argv: Sequence[str], command: str, deadline: float, file: str | None = None) -> Answer:
        if argv[0] != sys.executable:
            return self._recorded(self.tools, argv, command, deadline, file)
        logging = [word.replace(dcmi_child.__name__, dcmi_calls.__name__) for word in argv]
        answer = self._recorded(self.dcmi, logging, command, deadline, file)
        return replace(answer, stderr=dcmi_calls.split_log(answer.stderr)[1])

    def _recorded(
        self, launches: dict[str, Launch], argv: Sequence[str], command: str, deadline: float, file: str | None
    ) -> Answer:
        try:
            answer = super().launch(argv, command, deadline, file)
        except Refusal as error:
            launches[command] = Launch(argv, "", str(error), None, isinstance(error, UnresponsiveError))
            raise
        launches[command] = Launch(argv, answer.stdout, answer.stderr, answer.status)
        return answer
