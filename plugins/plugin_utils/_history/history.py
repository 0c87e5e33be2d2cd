"""Reads gate_history for a fleet, and adds the fleet's reading to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from ...module_utils._host.errors import Refusal
from . import folder, record
from .memory import Event, Memory
from .parts import Part, is_replaced

# Within this, a later record is from a run beside this one, and no sign of a wrong clock.
_OVERLAP = timedelta(minutes=10)


class History:
    def __init__(
        self, path: Path, now: datetime, days: int, readings: Mapping[str, tuple[datetime, Sequence[Part]]]
    ) -> None:
        self._path, self._now, self._days, self._oldest = path, now, days, oldest_kept(now, days)
        self.memories = {name: Memory(parts, time, self._oldest) for name, (time, parts) in readings.items()}
        # What is older may be forgotten. A clock that jumps ahead does not move it past the oldest record.
        self.start = self._oldest
        # What could not be read or written. The gate still gives its verdict.
        self.troubles: list[str] = []
        self._boards: dict[tuple[str | None, str], list[tuple[Memory, Part]]] = defaultdict(list)
        for memory in self.memories.values():
            for part in memory.parts.values():
                if part.kind == "chip" and part.serials[0]:
                    self._boards[part.serials[0], part.place].append((memory, part))

    def recall(self, began: datetime) -> None:
        """Reads the records from before this run `began`. A later one may be newer than this run's facts."""
        try:
            found = folder.records(self._path)
        except OSError as error:
            self.troubles.append(f"cannot read {self._path}: {error.strerror}")
            return
        self.start = min([self.start, *(time for time, __ in found)])
        ahead = (path for time, path in found if time > self._now + _OVERLAP)
        self.troubles += [f"{path} was left out: its time is in the future" for path in ahead]
        for time, path in found:
            if not self._oldest <= time <= began:
                continue
            try:
                with record.opened(path) as one:
                    self._take(time, one)
            except FileNotFoundError:
                # Another run has pruned it.
                continue
            except OSError as error:
                self.troubles.append(f"cannot read {path}: {error.strerror}")
            except Refusal as error:
                self.troubles.append(f"{path} was left out: {error}")

    def _take(self, time: datetime, one: record.HistoryRecord) -> None:
        known = ((name, self.memories.get(name)) for name in one.index["hosts"])
        for name, parts in one.parts({name for name, own in known if own and time < own.time and own.wants_more}):
            self.memories[name].take(time, parts)
        for event in one.index["events"]:
            if "episode" in event and (own := self.memories.get(event["host"])) and time < own.time:
                own.episodes.add(event["episode"])
            for memory, part in self._owner(event):
                if time < memory.time:
                    memory.earlier_events.append(Event.of(event, part, time))

    def _owner(self, event: record.StoredEvent) -> Iterator[tuple[Memory, Part]]:
        """Yields the part that has the event now. It moves with a board, unless several chips claim that serial."""
        memory, boards = self.memories.get(event["host"]), self._boards.get((event["serials"][0], event["place"]), [])
        part = memory.parts.get(event["part"]) if memory else None
        if len(boards) == 1:
            yield from boards
        elif memory and part and not is_replaced(part.serials, event["serials"]):
            yield memory, part

    def add(self) -> None:
        """Writes one record for each time of reading. The slices of a `collect` each have their own time."""
        by_time: dict[datetime, dict[str, Memory]] = defaultdict(dict)
        for name, memory in self.memories.items():
            by_time[memory.time][name] = memory
        try:
            for time, own in by_time.items():
                parts = {name: list(memory.stored_parts()) for name, memory in own.items()}
                events = [event.stored(name) for name, memory in own.items() for event in memory.news]
                folder.add(self._path, time, own, record.dump(time.isoformat(), parts, events))
            folder.prune(self._path, self._oldest, self._days)
        except OSError as error:
            self.troubles.append(f"cannot write to {self._path}: {error.strerror}")


def parts_at(path: Path, name: str, time: datetime) -> list[record.StoredPart]:
    """Returns a host's parts in its last reading up to that time, or else in its first. `History` tells of damage."""
    with suppress(OSError):
        for __, file in sorted(folder.records(path), key=lambda it: (it[0] > time, abs(it[0] - time))):
            with suppress(OSError, Refusal), record.opened(file) as one:
                if name in one.index["hosts"]:
                    return [part for part in dict(one.parts([name]))[name] if part.place]
    return []


def oldest_kept(now: datetime, days: int) -> datetime:
    if not 1 <= days <= 3650:
        raise Refusal(f"gate_history_days is {days}, not a number from 1 to 3650")
    return now - timedelta(days=days)
