"""Host access that remembers what the probes asked for, and what they got."""

from __future__ import annotations

import posixpath
import stat
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Iterator, Sequence

from .._host.errors import Facts, HostError
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder
from .._host.tools import Answer, Runner, UnresponsiveError
from .._npu import dcmi_child
from . import dcmi_calls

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

    def names(self, folder: str, pattern: str = "*") -> list[str]:
        names = super().names(folder, pattern)
        self.asked.update([f"{folder}/{name}" for name in names])
        return names

    def read(self, path: str, errors: str = "replace") -> str | None:
        try:
            text = super().read(path, errors)
        except HostError as error:
            self.failures[path] = str(error)
            raise
        if text is not None:
            # JSON cannot carry the surrogates that stand for stray bytes.
            self.texts[path] = text.encode("utf-8", "replace").decode()
        return text

    def entries(self) -> dict[str, Facts]:
        """What exists on the way to each path that was asked for. Only a link's own name is left unresolved."""
        entries: dict[str, Facts] = {}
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
            except HostError as error:
                self.failures[path] = str(error)
                continue
            pending.append(target)
            if entry != target:
                entries[entry] = {"type": "link", "target": target}
            elif mode is not None:
                entries[entry] = {"type": _TYPES.get(stat.S_IFMT(mode), "node"), "mode": f"{stat.S_IMODE(mode):04o}"}
        return entries


@contextmanager
def recording_sysfs(files: RecordingFiles) -> Iterator[None]:
    """SysfsFolder opens attributes itself. Copying whole folders instead would take a process's environment along."""
    text, link_name = SysfsFolder.text, SysfsFolder.link_name

    def recorded_text(self: SysfsFolder, attribute: str) -> str | None:
        value = text(self, attribute)
        if value is not None:
            files.texts[files.resolve(f"{self.path}/{attribute}")] = value
        return value

    def recorded_link_name(self: SysfsFolder, link: str) -> str | None:
        files.asked.add(f"{self.path}/{link}")
        return link_name(self, link)

    SysfsFolder.text, SysfsFolder.link_name = recorded_text, recorded_link_name  # type: ignore[method-assign]
    try:
        yield
    finally:
        SysfsFolder.text, SysfsFolder.link_name = text, link_name  # type: ignore[method-assign]


@dataclass(frozen=True)
class RecordingRunner(Runner):
    # By command, so the last try of a busy tool stays. The copies that `with_libraries` makes share them.
    calls: dict[str, Facts] = field(default_factory=dict)
    dcmi: Facts = field(default_factory=dict)

    def launch(self, argv: Sequence[str], command: str, deadline: float) -> Answer:
        if argv[0] != sys.executable:
            return self._recorded(self.calls.setdefault(command, {"argv": list(argv)}), argv, command, deadline)
        self.dcmi.update(library=self.files.resolve(command), calls=[])
        logging = [word.replace(dcmi_child.__name__, dcmi_calls.__name__) for word in argv]
        answer = self._recorded(self.dcmi, logging, command, deadline)
        self.dcmi["calls"], self.dcmi["stderr"] = dcmi_calls.split_log(answer.stderr)
        return replace(answer, stderr=self.dcmi["stderr"])

    def _recorded(self, call: Facts, argv: Sequence[str], command: str, deadline: float) -> Answer:
        try:
            answer = super().launch(argv, command, deadline)
        except HostError as error:
            call.update(status=None, stdout="", stderr=str(error), hung=isinstance(error, UnresponsiveError))
            raise
        call.update(status=answer.status, stdout=answer.stdout, stderr=answer.stderr, hung=False)
        return answer
