"""What a role would do on a host. Apply, check mode, the gate's drift rules and the roll all read this."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.backports import Literal
from ...module_utils._host.file_set import FileEntry
from .._fleet.host import Host
from .held import Held, compare


class Change(NamedTuple):
    """One way in which the host differs from its plan. Converge acts on each."""

    evidence: str
    # The gate's message. Without one, the gate tolerates the difference.
    finding: str | None = None
    severity: Literal["fail", "unknown", "warn"] = "fail"
    fix: str | None = None
    devices: tuple[int, ...] = ()
    # No job would notice it, or only the host can tell whether there is one. A roll drains no host for it.
    is_minor: bool = False


class Call(NamedTuple):
    module: str
    # Without `root`.
    arguments: Untyped


@dataclass
class Plan:
    # With a problem, nothing is applied.
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Notes that are true only once the plan has been applied.
    effects: list[str] = field(default_factory=list)
    # As far as the facts show. Without a change, no module runs.
    changes: list[Change] = field(default_factory=list)
    # The whole desired state: the files go to host_files in this order, and the calls follow.
    files: list[FileEntry] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)

    def set_aside(self, path: str) -> None:
        """Renames someone else's file before anything is written. The caller has the user's consent."""
        self.files.insert(0, {"path": path, "state": "quarantined"})
        self.changes.append(Change(f"{path} is not ours"))

    def write(self, host: Host, path: str, text: str, meaning: Iterable[Change] | None = None) -> None:
        """Adds a file that is wholly ours. An empty text removes it.

        If the host has another text, `meaning` lists the differences that matter. By default, any difference does.
        """
        self.files.append({"path": path, "content": text} if text else {"path": path, "state": "absent"})
        held = compare(host, path, text)
        if held is not Held.SAME:
            found = _any_difference(path, held) if meaning is None else meaning
            self.changes += list(found) or [Change(f"{path} {held.value}", is_minor=True)]


def _any_difference(path: str, held: Held) -> Iterable[Change]:
    if held is not Held.UNSEEN:
        # A healthy host that an earlier release has converged lacks a newer file.
        severity: Literal["fail", "warn"] = "warn" if held is Held.ABSENT else "fail"
        yield Change(f"{path} {held.value}", "A managed file differs from the plan", severity)
