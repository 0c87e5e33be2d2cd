"""What each host was, and from when to when. A row grows while nothing changes, so years of gates take little room."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from ...module_utils._facts.repair import Fence, Quarantine
from ...module_utils._repair.records import BY_REQUEST, OUT, TICKET, is_open
from .._fleet.host import Host
from .._fleet.racks import rack_of

SERVICE, BLOCKED, UNREACHABLE, PLANNED, UNOBSERVED = "in_service", "blocked", "unreachable", "planned", "unknown"
# It is not in the inventory, or has nothing to run a job on.
ABSENT = "absent"
DOWN = (BLOCKED, UNREACHABLE, OUT, TICKET)
# Causes that are no fault which a rule has found.
UNPROBED, ROLL, FAILED_ROLL = "host-unprobed", "rollout", "rollout-failed"
# A nightly gate may be half a day late. A night without one is unknown.
LONGEST_GAP = 36 * 3600
KEPT = timedelta(days=3 * 366)
# With these, the ledger of 4,096 hosts that all flap can still be read.
MAX_SPELLS = 300
# Within this, a later time is from a run beside this one, and no sign of a wrong clock.
_OVERLAP = 3600

# As the ledger keeps them, each is a list of the fields of `Spell`.
Rows = list[list[Any]]


class Spell(NamedTuple):
    # When it began and when it was last seen, in seconds since 1970.
    start: int
    end: int
    state: str
    # Why the host is not in service, or else why chips are fenced.
    causes: Sequence[str] = ()
    fenced: int = 0
    chips: int = 0
    generation: str | None = None
    driver: str | None = None
    firmware: str | None = None
    rack: str | None = None

    def at(self, time: int, state: str, causes: Collection[str] = ()) -> Spell:
        return self._replace(start=time, end=time, state=state, causes=sorted(causes))

    def of(self, host: Host) -> Spell:
        """Takes what the host has now. A sick host may not show all of its chips, or their versions."""
        chips = host.npu["devices"]
        firmware = ", ".join(sorted({chip["firmware_version"] for chip in chips if chip["firmware_version"]}))
        return self._replace(
            chips=max(len(chips) + len(host.fences.keys() - host.chips), 0 if self.state == SERVICE else self.chips),
            generation=host.npu["generation"] if chips else self.generation or host.npu["generation"],
            driver=host.npu["driver_version"] or self.driver,
            firmware=firmware or host.npu["firmware_version"] or self.firmware,
            rack=rack_of(host) or self.rack,
        )

    @property
    def is_held(self) -> bool:
        return self.state in (OUT, TICKET) or (self.state == PLANNED and BY_REQUEST in self.causes)


def seconds_of(time: str) -> int:
    return int(datetime.fromisoformat(time).timestamp())


def under(spell: Spell, hold: Quarantine | None, fences: Sequence[Fence]) -> Spell:
    """Returns what the host is with its hold and its fences."""
    if hold and is_open(hold):
        rules = {cause["rule"] for cause in hold["causes"]}
        if rules - {UNPROBED} == {BY_REQUEST}:
            return spell.at(spell.start, PLANNED, [BY_REQUEST])
        return spell.at(spell.start, hold["state"], rules - {BY_REQUEST})
    if spell.state != SERVICE:
        return spell
    return spell._replace(fenced=len(fences), causes=sorted({rule for fence in fences for rule in fence["rules"]}))


def extend(rows: Rows, new: Spell, now: int) -> None:
    """Adds what was seen at one time. Either of two clocks may be the wrong one, so no row is ever taken back."""
    row = list(new._replace(causes=list(new.causes), fenced=new.fenced if new.state == SERVICE else 0))
    last = Spell(*rows[-1]) if rows else None
    if last and new.start < last.end <= now + _OVERLAP:
        return
    if last and 0 <= new.start - last.end <= LONGEST_GAP:
        rows[-1][1] = new.start
        if rows[-1][2:] == row[2:]:
            return
    rows.append(row)
    del rows[:-MAX_SPELLS]
