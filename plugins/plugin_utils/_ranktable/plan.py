"""The plan of the role ranktable, which only ever moves a bad /etc/hccl_rootinfo.json aside."""

from __future__ import annotations

from .._fleet.host import Host
from .._fleet.text import listed
from .._plan.plan import Change, Plan
from .host_file import judge_host_file


def plan(host: Host) -> Plan:
    verdict, path = judge_host_file(host), host.npu["ranktable"]["path"]
    if not verdict.is_bad:
        return Plan()
    cause = listed([*verdict.invalid, *verdict.stale], 3, "; ")
    note = f"{path} is bad ({cause})"
    if not host.settings["ranktable_quarantine"]:
        return Plan(notes=[f"{note}: left in place; set ranktable_quarantine to move it aside"])
    return Plan(notes=[note], changes=[Change(note)], files=[{"path": path, "state": "quarantined"}])
