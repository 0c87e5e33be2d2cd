"""Gathers the jobs' tables that the hosts of a fleet declare, each group its own."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping
from typing import TypedDict

from ...module_utils._host.errors import Refusal
from .._fleet.text import listed
from .._fleet.variables import RanktableJob


class TableJob(TypedDict):
    dest: str
    hosts: list[str]
    devices: object
    version: str


def jobs_of(declared: Mapping[str, list[RanktableJob]], matching: Callable[[str], Collection[str]]) -> list[TableJob]:
    """Returns the jobs in the hosts' `ranktable_jobs`. A job that names no hosts has those that declare it."""
    jobs: dict[str, tuple[RanktableJob, list[str]]] = {}
    for name, own in declared.items():
        for job in own:
            known, holders = jobs.setdefault(os.path.normpath(job["dest"]), (job, []))
            if job != known:
                raise Refusal(f"ranktable_jobs: {holders[0]} and {name} describe {job['dest']} in different ways")
            holders.append(name)

    def members(given: object, holders: list[str]) -> list[str]:
        if given is None:
            return list(dict.fromkeys(holders))
        return list(map(str, given if isinstance(given, list) else matching(str(given))))

    return [
        TableJob(dest=job["dest"], hosts=members(job["hosts"], holders), devices=job["devices"], version=job["version"])
        for job, holders in jobs.values()
    ]


def obstacle(job: TableJob, outside: Collection[str], blocked: Collection[str]) -> str | None:
    """Returns why the job's table is left as it is. `outside` are the inventory's hosts that the run lacks."""
    if unseen := [name for name in job["hosts"] if name in outside]:
        return f"this run leaves out {listed(unseen, 4)}. Run on all of the job's hosts, or name fewer in its `hosts`"
    held = [name for name in job["hosts"] if name in blocked]
    return f"the gate blocks {listed(held, 4)}" if held else None
