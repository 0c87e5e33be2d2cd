"""Which findings a waiver covers, and what it names in vain."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from typing import TYPE_CHECKING

from ...module_utils._host.errors import Refusal
from .._fleet.host import Host
from .._fleet.identity import HostNames
from .._fleet.text import counted, listed
from .engine import WAIVED, Hit

if TYPE_CHECKING:
    from .._fleet.variables import GateWaiver


def _last_day(given: object) -> date:
    """Parses a date that starts with the year. Another, such as 01/02/2027, can be either of two days."""
    text = unicodedata.normalize("NFKC", str(given)).strip()
    match = re.fullmatch(r"([0-9]{4})[-/.年]([0-9]{1,2})[-/.月]([0-9]{1,2})日?", text)
    with suppress(ValueError):
        return date(*map(int, match.groups())) if match else date.fromisoformat(text)
    raise Refusal(f"gate_waivers: expires is {given!r}, not a date such as 2027-01-15")


@dataclass
class _Waiver:
    rule: str
    reason: str
    last_day: date
    # The hosts that each given name can mean. None stands for all, here and in `devices`.
    hosts: dict[str, list[str]] | None
    devices: list[str] | None
    holders: set[str] = field(default_factory=set)
    # Each host with the devices on which the waiver has met a finding.
    met: dict[str, set[str]] = field(default_factory=dict)

    def covers(self, hit: Hit) -> bool:
        if self.devices is None:
            return True
        return bool(hit.devices) and all(_names_of(device) & set(self.devices) for device in hit.devices)


def _names_of(device: object) -> set[str]:
    """Returns the names by which a waiver can cover the device. An HCA's name stands for its ports too."""
    return {str(device).lower(), str(device).lower().rpartition(":")[0]}


class Waivers:
    def __init__(self, hosts: Sequence[Host], names: HostNames, today: date) -> None:
        self._names, self._today = names, today
        self._probed = {host.name for host in hosts if not host.failure}
        self._all: dict[str, _Waiver] = {}
        self._own: dict[tuple[str, str], list[_Waiver]] = {}
        for host in hosts:
            for given in host.settings.get("gate_waivers", ()):
                try:
                    waiver = self._read(given)
                except Refusal as error:
                    raise Refusal(f"{host.name}: {error}") from None
                waiver.holders.add(host.name)
        for waiver in self._all.values():
            named = (found[0] for found in (waiver.hosts or {}).values() if len(found) == 1)
            for name in waiver.holders if waiver.hosts is None else waiver.holders.intersection(named):
                self._own.setdefault((name, waiver.rule), []).append(waiver)

    def _read(self, given: GateWaiver) -> _Waiver:
        key = repr(given)
        if key not in self._all:
            hosts = None if given["hosts"] is None else {word: self._names.find(word) for word in given["hosts"]}
            devices = given["devices"] and [re.sub(r"^npu ?", "", word.lower()) for word in given["devices"]]
            self._all[key] = _Waiver(given["rule"], given["reason"], _last_day(given["expires"]), hosts, devices)
        return self._all[key]

    def apply(self, rule_id: str, host: Host, hit: Hit) -> Hit:
        waivers = [waiver for waiver in self._own.get((host.name, rule_id), ()) if waiver.covers(hit)]
        for waiver in waivers:
            waiver.met.setdefault(host.name, set()).update(map(str, hit.devices))
        if not waivers:
            return hit
        waiver = max(waivers, key=lambda waiver: waiver.last_day)
        if waiver.last_day < self._today:
            return replace(hit, evidence=f"{hit.evidence} (its waiver expired on {waiver.last_day})")
        return replace(hit, severity=WAIVED, message=f"{hit.message}. Waived until {waiver.last_day}: {waiver.reason}")

    def unused(self) -> Iterator[str]:
        """Yields a line for each waiver or name that had no effect. Call it after the fleet has been judged."""
        for waiver in self._all.values():
            yield from (f"the waiver of {waiver.rule} {cause}" for cause in self._in_vain(waiver))

    def _in_vain(self, waiver: _Waiver) -> Iterator[str]:
        if waiver.hosts == {} or waiver.devices == []:
            yield f"has an empty list of {'hosts' if waiver.hosts == {} else 'devices'}, so it covers nothing"
            return
        for word, found in (waiver.hosts or {}).items():
            cause = self._names.doubt(word)
            if cause:
                yield f"names {word}, {cause}"
            elif found and found[0] in self._probed and found[0] not in waiver.met:
                is_held = found[0] in waiver.holders
                yield f"names {word}, {'where it matches no finding' if is_held else 'which is not given this waiver'}"
        if self._names.sees_all and waiver.hosts is None and not waiver.met:
            yield "matches no finding"
        elif self._names.sees_all and waiver.met:
            met = {name for devices in waiver.met.values() for device in devices for name in _names_of(device)}
            yield from (
                f"names the device {one}, which has no finding" for one in waiver.devices or () if one not in met
            )

    def wide(self) -> Iterator[str]:
        """Yields a line for each waiver that names no device and covers several, which may not be meant."""
        for waiver in self._all.values():
            covered = [f"{name} device {device}" for name in sorted(waiver.met) for device in sorted(waiver.met[name])]
            if waiver.devices is None and len(covered) > 1 and waiver.last_day >= self._today:
                yield f"the waiver of {waiver.rule} covers {counted(len(covered), 'device')}: {listed(covered, 8)}"
