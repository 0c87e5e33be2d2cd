"""What a burn-in and converge leave for the next gate of each host."""

from __future__ import annotations

from collections.abc import Sequence

from .._fleet.burn_in_record import BurnInRecord
from .._fleet.host import Host
from .._fleet.store import Slot

BURN_INS = Slot[list[BurnInRecord]]("burn-ins")
# By host: the number of its latest burn-in, and what converge could not do.
LOADED_IN = Slot[int]("host's burn-in")
CONVERGE_FAILURES = Slot[list[str]]("failures of converge")


def leave_burn_in(record: BurnInRecord, hosts: Sequence[str]) -> None:
    earlier = BURN_INS.find() or []
    BURN_INS.put([*earlier, record])
    for name in hosts:
        LOADED_IN.put(len(earlier), name)


def take_burn_ins(hosts: Sequence[Host]) -> BurnInRecord | None:
    """Gives each host its results, and returns those of all as one burn-in that is as short as the shortest."""
    records = BURN_INS.find()
    numbers = LOADED_IN.take_each(host.name for host in hosts) if records else {}
    if not (records and numbers):
        return None
    for host in hosts:
        host.burn_in = records[numbers[host.name]]["hosts"].get(host.name) if host.name in numbers else None
    due = [records[number] for number in sorted(set(numbers.values()))]
    return {
        **min(due, key=lambda record: record["seconds"]),
        "hosts": {name: own for record in due for name, own in record["hosts"].items()},
        "fabric": [fault for record in due for fault in record["fabric"]],
    }
