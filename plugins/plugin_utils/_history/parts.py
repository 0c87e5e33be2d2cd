"""The parts of a host that have counters, and how each is recognised in an earlier reading."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from ...module_utils._facts.npu import Chip
from ...module_utils._facts.rdma import Hca

Kind = Literal["chip", "port", "ub", "hca"]
_SHORTEST_HOURS = 1 / 3600


class Part(NamedTuple):
    kind: Kind
    # As evidence names it: `NPU 3`, `NPU 3 port`, `NPU 3 UB`, `NPU 3 UB port 0/4` or `mlx5_0:1`.
    name: str
    # For a hit's `devices`: the physical id, or the name of an HCA's port.
    device: int | str
    # Its place on its board, which stays when the board moves.
    place: str
    # Of the board, and then of what else makes it a new part, such as the optic. Null where not read.
    serials: Sequence[str | None]
    counters: Mapping[str, int]


class Sample(NamedTuple):
    """What a part showed at an earlier time."""

    time: datetime
    counters: Mapping[str, int]


class Rise(NamedTuple):
    """What a part has counted since its last reading."""

    part: Part
    # For each counter that both readings have, also where it has stood still.
    more: Mapping[str, int]
    # Never zero.
    hours: float


def _counters(facts: Mapping[str, Any]) -> Mapping[str, int]:
    return facts.get("counters") or {}


def _serial(facts: Mapping[str, Any], inner: str | None = None) -> str | None:
    serial: str | None = ((facts.get(inner) or {}) if inner else facts).get("serial")
    return serial


def parts_of(chips: Mapping[int, Chip], hcas: Mapping[str, Hca]) -> Iterator[Part]:
    for key, chip in chips.items():
        name, place, board = f"NPU {key}", f"chip {chip['chip_id']}", _serial(chip)
        yield Part("chip", name, key, place, [board], _counters(chip))
        if port := chip["port"]:
            yield Part("port", f"{name} port", key, f"{place} port", [board, _serial(port, "optics")], _counters(port))
        if ub := chip["ub"]:
            yield Part("ub", f"{name} UB", key, f"{place} UB", [board], _counters(ub))
            for link in ub["ports"]:
                own = f"UB port {link['die']}/{link['port']}"
                yield Part("ub", f"{name} {own}", key, f"{place} {own}", [board], _counters(link))
    for name, hca in hcas.items():
        for entry in hca["ports"]:
            own = f"{name}:{entry['number']}"
            yield Part("hca", own, own, f"port {entry['number']}", [hca["node_guid"], _serial(hca)], entry["counters"])


def is_replaced(now: Sequence[str | None], before: Sequence[str | None]) -> bool:
    return any(one and other and one != other for one, other in zip(now, before))


def paired(now: Iterable[Part], before: Sequence[Part]) -> Iterator[tuple[Part, Part]]:
    """Each part with its earlier self, under the same name or wherever its board was. A new part has none."""
    by_name = {part.name: part for part in before}
    by_board = {(part.serials[0], part.place): part for part in before if part.serials[0]}
    for part in now:
        for old in (by_name.get(part.name), by_board.get((part.serials[0] or "", part.place))):
            if old and not is_replaced(part.serials, old.serials):
                yield part, old
                break


def rise(part: Part, now: Sample, before: Sample) -> Rise:
    """A counter that fell has been restarted, so all of it is new."""
    pairs = ((name, count, before.counters[name]) for name, count in now.counters.items() if name in before.counters)
    more = {name: count - old if count >= old else count for name, count, old in pairs}
    return Rise(part, more, max((now.time - before.time).total_seconds() / 3600, _SHORTEST_HOURS))
