"""What an export has written, and what it lacks."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from .._fabric.cabling_plan import marked
from .._fleet.folding import folded
from .._fleet.host import Host
from .._fleet.text import counted
from .sheet import Sheet


def unread(hosts: Sequence[Host], sheets: Mapping[str, Sheet]) -> list[str]:
    in_part = (name for sheet in sheets.values() for name in sheet.unread)
    return [*(host.name for host in hosts if host.failure), *in_part]


def lost(
    hosts: Sequence[Host], sheets: Mapping[str, Sheet], old: Mapping[str, str | None], inventory: Collection[str] | None
) -> set[str]:
    """Returns the hosts whose values would be lost only because this run has seen less. None is any inventory."""
    seen = {host.name for host in hosts if not host.failure}
    in_full = seen.difference(*(sheet.unread | sheet.unasked for sheet in sheets.values()))
    shrunk = {host for name, sheet in sheets.items() for host in sheet.shrunk(old[name] or "")}
    return (shrunk if inventory is None else shrunk & set(map(marked, inventory))) - set(map(marked, in_full))


def summary(
    hosts: Sequence[Host], sheets: Mapping[str, Sheet], folder: str, outside: Collection[str], spared: Collection[str]
) -> list[str]:
    failed = [host for host in hosts if host.failure]
    lines = [f"Export of {counted(len(hosts), 'host')} to {folder}"]
    if outside:
        lines.append(f"This run leaves out {folded(outside, 8)}")
    if spared:
        lines.append(f"WARN The files one folder up are left as they are: they have more of {folded(spared, 8)}")
    if failed:
        lines.append(f"UNKNOWN {folded(host.name for host in failed)}: not read, and both files say why")
        lines.append(f"    {failed[0].name}: {failed[0].failure}")
    for name, sheet in sheets.items():
        lines.append(f"{name}: {counted(sheet.count, 'row')}")
        lines += (f"    {folded(own)}: {remark}" for remark, own in sheet.remarks.items())
    return lines
