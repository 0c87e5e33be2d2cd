"""passes.json in gate_history: each host's fingerprint at its last pass, and what has changed since."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TypedDict

from ...module_utils._fingerprint.text import ABSENT, items_of
from ...module_utils._host.errors import Refusal
from .._fleet.host import Host
from .._fleet.sealed import SealedFile
from .._fleet.text import counted, printable
from .changes import BaselineChange

FILE = SealedFile("passes.json", "npufleet-passes", 1, "passes")
_MAX_CHANGES = 24
# By section. One that was not read is null.
State = Mapping[str, "str | None"]


class ChangeSincePass(BaselineChange):
    # When the host last passed.
    passed: str


class StoredPasses(TypedDict):
    # Each distinct section with its text, since like hosts share most.
    sections: list[tuple[str, str | None]]
    # The time of each host's pass, and the numbers of its sections.
    hosts: dict[str, tuple[str, list[int]]]


def _state(host: Host) -> State:
    versions = {
        "NPU driver": {host.npu["driver_version"]},
        "NPU firmware": {chip["firmware_version"] for chip in host.npu["devices"]},
        "CANN": {host.npu["cann_version"]},
        "HCA firmware": {hca["firmware_version"] for hca in host.hcas.values()},
    }
    lines = (f"{name}={', '.join(sorted(map(str, own)))}" for name, own in versions.items() if own and None not in own)
    return {"version of": "\n".join(lines), **host.system["fingerprint"]}


@lru_cache(maxsize=1024)
def _differences(section: str, before: str, after: str) -> list[tuple[str, str, str]]:
    old, new = items_of(before), items_of(after)
    values = ((name, old.get(name, ABSENT), new.get(name, ABSENT)) for name in {**old, **new})
    return [
        (printable(f"{section} {name}"), printable(one), printable(other))
        for name, one, other in values
        if one != other
    ]


def _changes(name: str, passed: str, before: State, after: State) -> list[ChangeSincePass]:
    found = []
    for section in {**after, **before}:
        old, new = before.get(section, ""), after.get(section, "")
        if old != new and old is not None and new is not None:
            found += _differences(section, old, new)
    if len(found) > _MAX_CHANGES:
        found[_MAX_CHANGES:] = [(counted(len(found) - _MAX_CHANGES, "more item"), "one value", "another")]
    return [{"host": name, "what": what, "before": old, "after": new, "passed": passed} for what, old, new in found]


class Passes:
    def __init__(self, folder: Path, hosts: Sequence[Host]) -> None:
        self._folder = folder
        self._hosts = {host.name: host for host in hosts if "fingerprint" in host.system}
        self._states = {name: _state(host) for name, host in self._hosts.items()}
        self._last: dict[str, tuple[str, State]] = {}
        # The gate still gives its verdict.
        self.troubles: list[str] = []
        try:
            stored: StoredPasses = FILE.read(folder) or StoredPasses(sections=[], hosts={})
        except Refusal as error:
            self.troubles.append(f"{error}, so no change since a host's last pass is shown")
            return
        for name, (time, numbers) in stored["hosts"].items():
            self._last[name] = time, dict(stored["sections"][number] for number in numbers)

    def _is_newer(self, name: str) -> bool:
        """Returns false for a snapshot from before the host's last pass. A pass in the future is a wrong clock's."""
        time = datetime.fromisoformat(self._last[name][0])
        return not self._hosts[name].read_at < time <= datetime.now(time.tzinfo)

    def changes(self) -> list[ChangeSincePass]:
        known = (name for name in self._states if name in self._last and self._is_newer(name))
        return [change for name in known for change in _changes(name, *self._last[name], self._states[name])]

    def keep(self, passed: Iterable[str], inventory: Collection[str], oldest: datetime) -> None:
        """Notes the hosts that have passed a whole gate. A file that cannot be read is never replaced."""
        if self.troubles or not self._states:
            return
        for name in filter(self._states.__contains__, passed):
            host = self._hosts[name]
            if not host.settings["gate_rules"] and (name not in self._last or self._is_newer(name)):
                self._last[name] = host.read_at.isoformat(), self._states[name]
        numbers: dict[tuple[str, str | None], int] = {}
        hosts = {
            name: (time, [numbers.setdefault(section, len(numbers)) for section in state.items()])
            for name, (time, state) in self._last.items()
            if name in inventory or time >= oldest.isoformat()
        }
        try:
            FILE.write(self._folder, {"sections": list(numbers), "hosts": hosts})
        except Refusal as error:
            self.troubles.append(str(error))
