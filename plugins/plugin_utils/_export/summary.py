"""What an export has written, and what it lacks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._fleet.folding import folded
from .._fleet.host import Host
from .._fleet.text import counted
from .sheet import Sheet


def unread(hosts: Sequence[Host], sheets: Mapping[str, Sheet]) -> str:
    in_part = (name for sheet in sheets.values() for name in sheet.unread)
    return folded([*(host.name for host in hosts if host.failure), *in_part])


def summary(hosts: Sequence[Host], sheets: Mapping[str, Sheet], folder: str, is_limited: bool) -> list[str]:
    failed = [host for host in hosts if host.failure]
    lines = [f"Export of {counted(len(hosts), 'host')}{' within --limit' * is_limited} to {folder}"]
    if failed:
        lines.append(f"UNKNOWN {folded(host.name for host in failed)}: not read, and both files say why")
        lines.append(f"    {failed[0].name}: {failed[0].failure}")
    for name, sheet in sheets.items():
        lines.append(f"{name}: {counted(sheet.count, 'row')}")
        lines += (f"    {folded(own)}: {remark}" for remark, own in sheet.remarks.items())
    return lines
