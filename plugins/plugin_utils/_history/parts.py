"""The parts of a host that have counters, and how each is recognised in an earlier reading."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar

from ...module_utils._facts.npu import Chip, Port, UbPort
from ...module_utils._facts.rdma import Hca
from ...module_utils._host.backports import Literal, Protocol

Kind = Literal["chip", "port", "ub", "hca"]
ROUTE = "default route"
_SHORTEST_HOURS = 1 / 3600
_DARK_MW, _MOST_DBM = 0.001, 30


class Part(NamedTuple):
    kind: Kind
    # As evidence names it: `NPU 3`, `NPU 3 port`, `NPU 3 UB port 0/4` or `mlx5_0:1`.
    name: str
    # For a hit's `devices`: the physical id, or the name of an HCA's port.
    device: int | str
    # Its place on its board, which stays when the board moves.
    place: str
    # Of the board, and then of what else makes it a new part, such as the optic. Null where not read.
    serials: Sequence[str | None]
    counters: Mapping[str, int]
    # A chip's fault codes, and the mW that a port's weakest lane receives. Null where not read.
    codes: Sequence[str] | None = None
    light: float | None = None
    # The switch and its port, where LLDP tells them.
    cable: str | None = None


class Known(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def place(self) -> str: ...
    @property
    def serials(self) -> Sequence[str | None]: ...


_Old = TypeVar("_Old", bound=Known)


class Sample(NamedTuple):
    """What a part showed at an earlier time."""

    time: datetime
    counters: Mapping[str, int]
    cable: str | None = None


class Rise(NamedTuple):
    """What a part has counted since its last reading."""

    part: Part
    # For each counter that both readings have, also where it has stood still.
    more: Mapping[str, int]
    # Never zero.
    hours: float


def ub_ports(chip: Chip) -> list[UbPort]:
    return chip["ub"]["ports"] if chip["ub"] else []


def _light(link: Port | UbPort) -> float | None:
    """Returns the mW that the weakest lit lane receives. A dark lane or a dead link is no measure of ageing."""
    optics = link.get("optics")
    gauges = optics["gauges"] if optics and link["link"] == "UP" else ()
    lanes = (
        10 ** (min(value, _MOST_DBM) / 10) if gauge["unit"] == "dBm" else value
        for gauge in gauges
        if gauge["name"].lower() == "rxpower"
        for value in gauge["values"]
        if value is not None
    )
    return min((light for light in lanes if light > _DARK_MW), default=None)


def _cable(port: Port) -> str | None:
    peer = port["lldp"]
    switch = peer and (peer["system"] or peer["chassis"])
    return f"{switch} {peer['port'] or ''}" if peer and switch else None


def _link(kind: Kind, chip: Part, label: str, link: Port | UbPort, cable: str | None = None) -> Part:
    optics = link.get("optics")
    serials = [*chip.serials, optics["serial"] if optics else None]
    name, place = f"{chip.name} {label}", f"{chip.place} {label}"
    return Part(kind, name, chip.device, place, serials, link.get("counters") or {}, light=_light(link), cable=cable)


def parts_of(chips: Mapping[int, Chip], hcas: Mapping[str, Hca]) -> Iterator[Part]:
    for key, chip in chips.items():
        place, counters = f"chip {chip['chip_id']}", chip.get("counters") or {}
        own = Part("chip", f"NPU {key}", key, place, [chip.get("serial")], counters, chip["error_codes"])
        yield own
        if chip["port"]:
            yield _link("port", own, "port", chip["port"], _cable(chip["port"]))
        for link in ub_ports(chip):
            yield _link("ub", own, f"UB port {link['die']}/{link['port']}", link)
    for name, hca in hcas.items():
        for port in hca["ports"]:
            label = f"{name}:{port['number']}"
            yield Part("hca", label, label, f"port {port['number']}", [hca["node_guid"]], port["counters"])


def route_part(drops: Mapping[str, int]) -> Part:
    """Returns the interfaces of the default route. The rules of HCAs judge them."""
    return Part("hca", ROUTE, ROUTE, "", [None], drops)


def is_replaced(now: Sequence[str | None], before: Sequence[str | None]) -> bool:
    return any(one and other and one != other for one, other in zip(now, before))


def paired(now: Iterable[Part], before: Sequence[_Old]) -> Iterator[tuple[Part, _Old]]:
    """Pairs each part with its earlier self, under the same name or wherever its board was. New parts have none."""
    by_name = {part.name: part for part in before}
    by_board = {(part.serials[0], part.place): part for part in before if part.serials[0]}
    for part in now:
        old = by_name.get(part.name)
        if part.serials[0] and not (old and old.serials[0] == part.serials[0]):
            old = by_board.get((part.serials[0], part.place), old)
        if old and not is_replaced(part.serials, old.serials):
            yield part, old


def rise(part: Part, now: Sample, before: Sample) -> Rise:
    """Returns what the part has counted between the samples. A counter that fell has restarted from zero."""
    old = before.counters
    more = {name: new - old[name] if new >= old[name] else new for name, new in now.counters.items() if name in old}
    return Rise(part, more, max((now.time - before.time).total_seconds() / 3600, _SHORTEST_HOURS))
