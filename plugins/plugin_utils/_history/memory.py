"""What earlier gates knew of one host's parts, and what has happened to these since."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence, Set
from datetime import datetime
from typing import NamedTuple, Tuple

from ...module_utils._host.backports import cached_property
from .parts import Part, Sample, is_replaced, paired, rise
from .record import EventKind, StoredEvent, StoredPart
from .sightings import Sighting
from .wear import DIM_DB, WEAR

# A chip's name, an error code, and whether the board that raised it has been replaced.
_Code = Tuple[str, str, bool]


class Event(NamedTuple):
    """A fault code has appeared, a counter of wear has risen, an optic receives less light than it did, or a burn-in
    has found a part slow, or fast again."""

    part: Part
    kind: EventKind
    # The code, the counter or the test.
    what: str
    # The rise, the loss in dB, or the rate.
    amount: float
    # It happened between these two readings. A part's first reading has none before it.
    since: datetime | None
    time: datetime
    # The node check's episode, where no gate saw it first.
    episode: str | None = None

    @classmethod
    def of(cls, stored: StoredEvent, part: Part, time: datetime) -> Event:
        since = datetime.fromisoformat(stored["since"]) if stored["since"] else None
        time = datetime.fromisoformat(stored["time"]) if "time" in stored else time
        return cls(part, stored["kind"], stored["what"], stored["amount"], since, time, stored.get("episode"))

    def stored(self, host: str) -> StoredEvent:
        event: StoredEvent = {
            "host": host,
            "part": self.part.name,
            "place": self.part.place,
            "serials": self.part.serials,
            "kind": self.kind,
            "what": self.what,
            "amount": self.amount,
            "since": self.since.isoformat() if self.since else None,
        }
        return {**event, "episode": self.episode, "time": self.time.isoformat()} if self.episode else event


def _latest(*times: datetime | None) -> datetime | None:
    return max(filter(None, times), default=None)


def _distinct(events: Iterable[Event]) -> Iterator[Event]:
    """Yields the events in order, and only once a change that two runs saw from the same earlier reading."""
    last: dict[tuple[str, str, str], Event] = {}
    # Two runs at once may both have taken an episode.
    once = {event.episode or index: event for index, event in enumerate(events)}
    for event in sorted(once.values(), key=lambda event: event.time):
        key = (event.part.name, event.kind, event.what)
        old = last.get(key)
        # The times of episodes are estimates, but their order is sure.
        if (
            event.kind == "dim"
            or not old
            or (event.since and (event.since >= old.time or (event.episode and old.episode)))
        ):
            last[key] = event
            yield event


class Memory:
    """One host's past. It takes earlier readings, newest first, until each present value has an earlier one."""

    def __init__(self, parts: Sequence[Part], time: datetime, oldest: datetime) -> None:
        self.parts, self.time, self._oldest = {part.name: part for part in parts}, time, oldest
        # As `Host.past`.
        self.past: dict[str, list[Sample]] | None = None
        self.earlier_events: list[Event] = []
        self.load_events: list[Event] = []
        # The node check's episodes that earlier records hold, and the events of the others.
        self.episodes: set[str] = set()
        self._check_events: list[Event] = []
        # When the check last saw a code clear, and the standing codes that a new episode tells of.
        self._cleared: dict[_Code, datetime] = {}
        self._told: set[_Code] = set()
        self._codes: dict[str, tuple[datetime, Sequence[str]]] = {}
        self._light: dict[str, tuple[float, datetime]] = {}
        # By part, the counters that have no earlier sample yet.
        self._lacking: dict[str, Set[str]] = {part.name: part.counters.keys() for part in parts}
        self._wanting = [part for part in parts if self._lacks_any(part)]

    @property
    def wants_more(self) -> bool:
        return self.past is None or bool(self._wanting)

    def _lacks_any(self, part: Part) -> bool:
        lacks_codes = part.codes is not None and part.name not in self._codes
        return lacks_codes or bool(part.light and part.name not in self._light) or bool(self._lacking[part.name])

    def _lost_cables(self, time: datetime, before: Sequence[StoredPart]) -> Iterator[tuple[str, list[Sample]]]:
        """Yields the last known cable of each port that shows none now. A cable stays with its slot, not its board."""
        for old in before:
            if old.cable and not (old.name in self.parts and self.parts[old.name].cable):
                seen = datetime.fromisoformat(old.cable_seen) if old.cable_seen else time
                yield old.name, [Sample(seen, {}, old.cable)]

    def take(self, time: datetime, before: Sequence[StoredPart]) -> None:
        if self.past is None:
            self.past = dict(self._lost_cables(time, before))
        replaced = {old.name for old in before}
        for part, old in paired(self._wanting, before):
            replaced.discard(part.name)
            found = {name: old.counters[name] for name in self._lacking[part.name] if name in old.counters}
            if found:
                self._lacking[part.name] -= found.keys()
                self.past.setdefault(part.name, []).append(Sample(time, found))
            if old.codes is not None:
                self._codes.setdefault(part.name, (time, old.codes))
            if old.best_light:
                self._light.setdefault(part.name, (old.best_light[0], datetime.fromisoformat(old.best_light[1])))
        self._wanting = [part for part in self._wanting if part.name not in replaced and self._lacks_any(part)]

    def take_codes(self, sightings: Iterable[Sighting]) -> None:
        """Takes the error codes that the node check has seen. Call it after the earlier readings have been taken."""
        for episode, first, ended in ((it.episode, it.first, it.ended) for it in sightings):
            part, code = self.parts.get(f"NPU {episode['part']}"), episode["code"]
            if not (part and code):
                continue
            # It stays with the board that raised it.
            board = part._replace(serials=[episode["serial"] or part.serials[0]])
            key = (part.name, code, is_replaced(part.serials, board.serials))
            read, standing = self._codes.get(part.name, (first, ()))
            since = _latest(self._cleared.get(key), read if read < first and code not in standing else None)
            is_new = episode["id"] not in self.episodes and first >= self._oldest
            if is_new:
                self._check_events.append(Event(board, "fault", code, 1, since, first, episode["id"]))
            if ended:
                self._cleared[key] = ended
            elif is_new:
                self._told.add(key)

    def _best_light(self, part: Part) -> tuple[float, datetime] | None:
        if not part.light:
            return None
        best = self._light.get(part.name)
        return best if best and best[0] > part.light and best[1] >= self._oldest else (part.light, self.time)

    @cached_property
    def news(self) -> list[Event]:
        """These are the events since the earlier readings. Ask only when all of those have been taken."""
        return [*self.load_events, *self._check_events, *self._changes()]

    def _changes(self) -> Iterator[Event]:
        for part in self.parts.values():
            since, standing = self._codes.get(part.name, (None, ()))
            for code in sorted(set(part.codes or ()).difference(standing)):
                key = (part.name, code, False)
                if key not in self._told:
                    yield Event(part, "fault", code, 1, _latest(since, self._cleared.get(key)), self.time)
            for old in (self.past or {}).get(part.name, ()):
                for name, more in rise(part, Sample(self.time, part.counters), old).more.items():
                    if more and name in WEAR:
                        yield Event(part, "rise", name, more, old.time, self.time)
            best = self._best_light(part)
            loss = 10 * math.log10(best[0] / part.light) if best and part.light else 0
            if best and loss >= DIM_DB:
                yield Event(part, "dim", "light", round(loss, 1), best[1], self.time)

    def events(self) -> list[Event]:
        """Returns the earlier events and the new ones, oldest first."""
        news = (it for it in self.news if not is_replaced(self.parts[it.part.name].serials, it.part.serials))
        return list(_distinct([*self.earlier_events, *news]))

    def stored_parts(self) -> Iterator[StoredPart]:
        for part in self.parts.values():
            best = self._best_light(part)
            light = (best[0], best[1].isoformat()) if best else None
            earlier = ((old.cable, old.time.isoformat()) for old in (self.past or {}).get(part.name, ()) if old.cable)
            cable = next(earlier, (part.cable, None))
            yield StoredPart(part.name, part.place, part.serials, part.counters, part.codes, light, *cable)
        # The port of a chip that is gone still has its cable, but no place on a board.
        for name, samples in (self.past or {}).items():
            if name not in self.parts and samples[0].time >= self._oldest:
                yield StoredPart(name, "", [None], {}, None, None, samples[0].cable, samples[0].time.isoformat())
