"""A process of a job, as its lines tell of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from ...module_utils._job_logs.account import LogEvent
from ...module_utils._job_logs.formats import IDENTITY_KINDS
from .causes import MEANINGS, VICTIM

_OWN = ("pid", "rank", "local_rank", "physical", "logic", "server", "address")
_LEARNT_LATER = ("root", "entered", "joined")
_NOT_KEPT = frozenset((*_OWN, "kind", "line", "time", "after", "thread", "host", "task"))
INIT_KINDS = frozenset(("entered", "joined", "setting", "hcas"))

MAX_RANKS_OF_A_HOST = 16
# A container counts its pids from 1, so each host may have these.
LOW_PIDS = 2000
_OWN_STREAM = 2**32 - 1

# A server's id and a physical id.
ChipPlace = tuple[str, int]


class LoggedLine(NamedTuple):
    kind: str
    time: float | None
    path: str
    number: int
    fields: LogEvent

    def earlier(self, seconds: float) -> LoggedLine:
        return LoggedLine(self.kind, self.time and self.time - seconds, *self[2:])

    @property
    def place(self) -> str:
        return f"{self.path}:{self.number}"

    @property
    def news(self) -> tuple[str, ChipPlace, ChipPlace | None]:
        """Of a heartbeat's line: its status, its subject and its informer. Only a lost rank does not tell itself."""
        fields = self.fields
        status = fields["status"].split()[-1]
        by = (fields["by_server"], fields["by_physical"]) if status == "lost" and "by_server" in fields else None
        return status, (fields["peer_server"], fields["peer_physical"]), by

    @property
    def is_local(self) -> bool:
        """Whether it is a wait for one of the rank's own streams."""
        return self.fields.get("peer", _OWN_STREAM if self.fields.get("name") == "local" else None) == _OWN_STREAM


class Membership(NamedTuple):
    member: int
    size: int
    root: str | None = None
    entered: float | None = None
    joined: float | None = None


@dataclass(eq=False)
class Process:
    host: str | None = None
    pid: int | None = None
    rank: int | None = None
    local_rank: int | None = None
    physical: int | None = None
    logic: int | None = None
    server: str | None = None
    address: str | None = None
    # The address that it has within its host, and the HCA of a port that no rank is known for.
    inner_address: str | None = None
    hca: str | None = None
    # The host that its lines name, which in a container may be any word.
    named_host: str | None = None
    groups: dict[str, Membership] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    lines: list[LoggedLine] = field(default_factory=list)
    started: float | None = None
    # Of a process that still runs.
    state: str | None = None
    # False if only others speak of it, or a part of its log is missing. Its silence then means nothing.
    is_read: bool = True
    # The job's output has lines of it, so that would have its errors too.
    has_output: bool = False

    def take(self, event: LogEvent, path: str, shared: dict[object, LogEvent]) -> None:
        """Adds an event. `shared` lets the many ranks that log the same fields hold them once."""
        kind, time = event["kind"], event.get("time")
        if kind == "listens":
            self.inner_address = event["address"]
            event = {"physical": event["physical"]}
        for name in _OWN:
            if name in event and getattr(self, name) is None and event.get(name) != "0.0.0.0":
                setattr(self, name, event.get(name))
        self.named_host = self.named_host or event.get("host")
        if kind in INIT_KINDS and self.started is None:
            self.started = time
        if "member" in event and event.get("size") and ("group" in event or kind in INIT_KINDS):
            self._join(event)
        if kind in MEANINGS and kind not in IDENTITY_KINDS:
            fields = cast("LogEvent", {name: value for name, value in event.items() if name not in _NOT_KEPT})
            fields = fields if "called" in fields else shared.setdefault(repr(fields), fields)
            self.lines.append(LoggedLine(kind, time, path, event["line"], fields))
        else:
            self.settings.update(_settings(kind, event))

    def _join(self, event: LogEvent) -> None:
        name, time = event.get("group", ""), event.get("time")
        old = self.groups.get(name) or Membership(event["member"], event["size"])
        self.groups[name] = old._replace(
            root=old.root or event.get("root"),
            entered=old.entered or (time if event["kind"] == "entered" else None),
            joined=old.joined or (time if event["kind"] == "joined" else None),
        )

    def absorb(self, other: Process) -> None:
        """Adds what another log says of the same process."""
        for name in (*_OWN, "host", "named_host", "inner_address", "started", "state"):
            if getattr(self, name) is None:
                setattr(self, name, getattr(other, name))
        for name, its in other.groups.items():
            own = self.groups.get(name, its)
            self.groups[name] = own._replace(**{it: getattr(own, it) or getattr(its, it) for it in _LEARNT_LATER})
        self.settings = {**other.settings, **self.settings}
        self.lines += other.lines
        self.has_output |= other.has_output
        self.is_read &= other.is_read

    def said(self, *kinds: str) -> list[LoggedLine]:
        return [line for line in self.lines if line.kind in kinds]

    def group_in(self, line: LoggedLine) -> str | None:
        """Returns the communicator of its wait. Old lines have it only within their tag."""
        if "group" in line.fields:
            return line.fields["group"]
        told = (it.fields["group"] for it in self.said("operation"))
        tagged = [name for name in self.groups if name and line.fields.get("value", "").startswith(name)]
        return next(told, None) or max(
            tagged, key=len, default=next(iter(self.groups)) if len(self.groups) == 1 else None
        )

    @property
    def pending_group(self) -> str | None:
        """The communicator that it entered last."""
        return max(self.groups, key=lambda name: self.groups[name].entered or 0, default=None)

    @property
    def likely_rank(self) -> int | None:
        largest = max(self.groups.values(), key=lambda group: group.size, default=None)
        return largest.member if largest and self.rank is None else self.rank

    @property
    def hcas_in_use(self) -> list[str | None]:
        return [self.settings.get(index) for name, index in self.settings.items() if name.startswith("route")]

    @property
    def complaints(self) -> list[LoggedLine]:
        return [line for line in self.lines if MEANINGS[line.kind].role == VICTIM]

    @property
    def is_rank(self) -> bool:
        """A job also has servers, launchers and loaders."""
        return bool(self.groups) or any(value is not None for value in (self.rank, self.physical, self.logic))

    @property
    def was_told_to_end(self) -> bool:
        return any(line.kind == "terminated" or _exit_code(line) in (-15, 143, -2) for line in self.lines)

    @property
    def own_exit(self) -> LoggedLine | None:
        """The line that says that it failed, unless its launcher had told it to end."""
        return None if self.was_told_to_end else next(filter(_exit_code, self.lines), None)

    @property
    def was_killed(self) -> bool:
        end = self.own_exit
        return end is not None and _exit_code(end) in (-9, 137)


# A line and its writer.
Said = tuple[Process, LoggedLine]


def _exit_code(line: LoggedLine) -> int | None:
    return line.fields["number"] if line.kind == "exit" else None


def _settings(kind: str, event: LogEvent) -> Iterator[tuple[str, str]]:
    if kind == "setting":
        yield event["name"], event["value"]
    elif kind in ("tls", "destroyed"):
        yield kind, str(event.get("number"))
    elif kind == "pod":
        yield from (("logical pod", event["name"]), (kind, event["value"]))
    elif kind == "hcas":
        yield from ((f"hca {index}", name) for index, name in enumerate(event["names"]))
    elif kind == "route":
        yield f"route {event['number']}", f"hca {event['number']}"


def times_of(lines: Iterable[LoggedLine]) -> list[float]:
    return [line.time for line in lines if line.time is not None]
