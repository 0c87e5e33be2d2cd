"""What a burn-in adds to the gate that follows it."""

from __future__ import annotations

from collections.abc import Iterator

from .._fleet.burn_in_record import BurnInRecord
from .._fleet.host import Host
from .._fleet.text import listed
from .._history.memory import Event, Memory
from .._history.parts import Kind
from .._history.record import EventKind

# With their message and fix, as the other findings that name no host.
RUN_RULES = {
    "burn-in-fabric": (
        "Pairs across the same switches are slow under load, and no host is to blame",
        "Check the named switches, their uplinks and their flow control.",
    ),
    "burn-in-empty": (
        "The burn-in has tested nothing",
        "Read in the list of left-out checks why, and run it on idle hosts that have the tools.",
    ),
}
_KINDS: dict[str, Kind] = {"ports": "port", "hcas": "hca"}
_FAULTS = {"switch": "every port of {}", "uplinks": "the uplinks of {}", "path": "the paths between {}"}


def remember_load(host: Host, memory: Memory) -> None:
    """Adds an event to the history for each part that is slow, and for each that was slow and is now fast."""
    if not host.burn_in:
        return
    parts = {(part.kind, part.device): part for part in memory.parts.values()}
    was_slow = {(event.part.name, event.what) for event in memory.earlier_events if event.kind == "slow"}
    ports, chips = host.burn_in["ports"], host.burn_in["chips"]
    for part, test, verdict, value in (
        *((parts.get((_KINDS[it["test"]], it["device"])), "traffic", it["verdict"], it["gbps"]) for it in ports),
        *(
            (parts.get(("chip", it["device"])), it["test"], it["verdict"], it["value"])
            for it in chips
            if it["device"] is not None
        ),
    ):
        if part and (verdict == "slow" or (verdict == "good" and (part.name, test) in was_slow)):
            kind: EventKind = "slow" if verdict == "slow" else "fast"
            memory.load_events.append(Event(part, kind, test, value or 0, memory.time, memory.time))


def about_run(record: BurnInRecord) -> Iterator[tuple[str, dict[str, list[str]]]]:
    """Yields each rule of `RUN_RULES` that the burn-in breaks, with the evidence."""
    if faults := {_FAULTS[it["kind"]].format(listed(it["switches"])): it["pairs"] for it in record["fabric"]}:
        yield "burn-in-fabric", faults
    if not any(host["ports"] or host["chips"] for host in record["hosts"].values() if host["is_subject"]):
        yield "burn-in-empty", {}
