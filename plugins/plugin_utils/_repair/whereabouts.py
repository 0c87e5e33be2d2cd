"""The part of a ticket that leads to the server and to its cables."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from ...module_utils._host.errors import Refusal
from .._fleet.racks import rack_of
from .._history import folder, record
from .subject import Subject


def last_parts(history: Path, names: Collection[str]) -> dict[str, list[record.StoredPart]]:
    """Returns these hosts' parts at their last gate. The gate tells of a history that cannot be read."""
    found: dict[str, list[record.StoredPart]] = {}
    with suppress(OSError):
        for __, path in folder.records(history) if names else ():
            with suppress(OSError, Refusal), record.opened(path) as one:
                found.update(one.parts({name for name in one.index["hosts"] if name in names and name not in found}))
            if len(found) == len(names):
                break
    return found


def server(one: Subject) -> Iterator[str]:
    read, settings = one.host.system.get("whereabouts"), one.settings
    serial = (read and read["serial"]) or (one.whereabouts and one.whereabouts["serial"])
    bmc = (read and read["bmc_address"]) or (one.whereabouts and one.whereabouts["bmc_address"])
    for what, variable, found in (
        ("Serial number", "repair_server_serial", serial),
        ("Rack", "npufleet_rack", rack_of(one.host)),
        ("BMC address", "repair_bmc_address", bmc),
    ):
        yield f"{what}: {settings.get(variable) or found or f'not known. Set {variable} for this host'}"


def cables(one: Subject, part: int | str) -> list[str]:
    """Returns where the port of an NPU or an HCA leads. One that shows no switch now has its last one."""
    if isinstance(part, int):
        label = f"NPU {part} port"
        now = {it.name: it.cable or "" for it in ([] if one.host.failure else one.host.parts) if it.name == label}
        before = {it.name: it.cable or "" for it in one.last_parts if it.name == label}
        if not (now or before):
            return []
    else:
        prefix, read = f"{part} on ", one.host.system.get("whereabouts")
        now, before = (
            {label: cable for label, cable in it["cables"].items() if label.startswith(prefix)} if it else {}
            for it in (read, one.whereabouts)
        )
    lines = [
        f"{label} is cabled to {now[label]}" if now.get(label) else f"{label} was last seen on {before[label]}"
        for label in {**before, **now}
        if now.get(label) or before.get(label)
    ]
    return lines or ["switch port not known: no gate has seen a neighbour over LLDP"]
