"""Whether a host has a fact that a rule reads.

A path such as `npu.devices.port.link` starts at `npu`, `rdma` or `system`, and goes through every item of a list.
`*` stands for every value of a map. A null at its end is a value that was not read, unless a port's `unread` lacks it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .._fleet.host import Host
from .._history.parts import Kind
from .engine import LeftOut

# Where a probe's error leaves a list short, or a file unread, without any null to show it.
_AREAS = {
    "npu.devices": "listing",
    "npu.hccn_conf": "file",
    "npu.ranktable": "file",
    "rdma.devices": "hca",
    "system.cdi_specs": "cdi",
    "system.transport": "transport",
}
# The kind of part that has the facts below each path, the most particular first.
_KINDS: dict[str, Kind] = {"npu.devices.port": "port", "npu.devices.ub": "ub", "npu.devices": "chip", "rdma": "hca"}


class Lack(NamedTuple):
    outcome: LeftOut
    # The facts have no such key, so the rule must not look for it.
    is_absent: bool = False


def lacks_of(host: Host, paths: Iterable[str]) -> dict[str, Lack]:
    """Returns those of the paths whose facts the host lacks, each with the reason."""
    # Many paths differ only in their last name, so the way there is walked once.
    holders: dict[str, list[Any]] = {}
    lacks = {}
    for path in paths:
        parent, __, name = path.rpartition(".")
        try:
            if parent not in holders:
                top, *steps = parent.split(".")
                holders[parent] = _walk([getattr(host, top)], steps)
            unread = _count_unread(holders[parent], name)
        except KeyError:
            reason = f"{path} is not in its facts: its snapshot is older, or the probe left it out"
            lacks[path] = Lack(LeftOut(reason), is_absent=True)
            continue
        lack = _lack(host, path, unread, len(holders[parent]))
        if lack:
            lacks[path] = lack
    return lacks


def _lack(host: Host, path: str, unread: int, total: int) -> Lack | None:
    top, *steps = path.split(".")
    facts, name, area = getattr(host, top), steps[-1], _AREAS.get(f"{top}.{steps[0]}")
    if (unread and facts["errors"]) or (area and host.errors(area)):
        return Lack(LeftOut(f"{path} could not be read"))
    if not unread:
        return None
    causes = (gap["why"].rpartition("`: ")[2] for gap in facts["skipped"] if name in gap["what"].split())
    return Lack(LeftOut(f"{name} was not read: {next(causes, 'the host does not report it')}", unread < total))


def is_read(part: object, path: str) -> bool:
    """Returns whether the fact was read. `path` starts at the part."""
    *steps, name = path.split(".")
    try:
        holders = _walk([part], steps)
        return bool(holders) and not _count_unread(holders, name)
    except KeyError:
        return False


def _count_unread(holders: list[Any], name: str) -> int:
    return sum(name in holder.get("unread", [name]) for holder in holders if holder[name] is None)


def kind_of(path: str) -> Kind | None:
    return next((kind for start, kind in _KINDS.items() if path.startswith(start)), None)


def lack_of_earlier(host: Host, paths: Sequence[str]) -> LeftOut | None:
    if not host.has_earlier:
        return LeftOut("neither gate_history nor gate_baseline holds an earlier reading")
    kinds = set(map(kind_of, paths))
    known = {rise.part.name for kind in kinds if kind for rise in host.rises(kind)}
    if any(part.kind in kinds and part.counters and part.name not in known for part in host.parts):
        return LeftOut("a part is new, or its counters were not read before", in_part=bool(known))
    return None


def _walk(values: list[Any], steps: list[str]) -> list[Any]:
    for step in steps:
        found = [it for one in values for it in one.values()] if step == "*" else [one[step] for one in values]
        values = []
        for value in found:
            if isinstance(value, list):
                values += value
            elif value is not None:
                values.append(value)
    return values
