"""Finds the codes, hosts and devices in a job's log.

A log may hold secrets, so none of its text is kept: only codes of our own table, names from the inventory, and the
numbers of devices.
"""

from __future__ import annotations

import ipaddress
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypedDict

from ...module_utils._host.errors import Refusal
from .._fleet.files import read_on_controller
from .._fleet.host import Host
from .._fleet.identity import HostNames
from .._rules.codes import CODES
from .._rules.engine import probed

MAX_MIB = 64
_NOISE = re.compile(r"\x1b\[[0-9;]{0,32}[A-Za-z]|\0")
# Logs in JSON have their line ends as escapes.
_LINE_END = re.compile(r"[\r\n]|\\[nr]")
_CODE = re.compile(
    r"(?<![a-z0-9])(e[a-z0-9][0-9]{4})(?![a-z0-9])"
    # A bare number may be a process id, a size or a part of a time.
    r"|(?:code|result|ret|error|errno|err|status|returns|returned|failed|with|错误码|返回值?)(?: is)?[^\w\n.-]{0,8}"
    r"(-?[0-9]{4,6})(?![\w]|\.[0-9])"
    r"|port\W{0,4}(16666)\b(?=.{0,80}(?:fail|bound|in use))",
    re.ASCII,
)
_TROUBLE = re.compile(r"error|fail|time ?out|timed out|abnormal|exception|fatal|refused|unreachable|错误|失败|超时")
_WORD = re.compile(r"[a-z0-9][a-z0-9._-]*")
# HCCL writes a rank as its server's address and its physical id.
_IPV4 = re.compile(r"(?<![0-9.])((?:[0-9]{1,3}\.){3}[0-9]{1,3})(?!\.?[0-9])(?:(?:/|, device id )([0-9]{1,2})\b)?")
_IPV6 = re.compile(r"(?<![0-9a-f:])(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4}(?![0-9a-f])")
_DEVICE = re.compile(r"(?<![a-z])(?:dev(?:ice)?[ _]?id|device|npu)(?: ?[=:] ?|[ \[])([0-9]{1,2})(?![\w]|\.[0-9])")
_OWN_DEVICE = re.compile(r"(?<=[0-9]), device id [0-9]+")


class LoggedHost(TypedDict):
    # Null for the lines that name no single host.
    host: str | None
    # Physical ids.
    npus: list[int]
    # The runtime's own numbers, which in a container are not the host's.
    job_devices: list[int]


class JobLog(TypedDict):
    """This is the key `log` of gate.json."""

    # In the order of their first lines.
    codes: list[str]
    hosts: list[LoggedHost]


def read_log(path: str) -> str:
    try:
        return read_on_controller(Path(path).expanduser().absolute(), MAX_MIB)
    except Refusal as error:
        raise Refusal(f"gate_log: {error}") from None


def _canonical(address: str) -> str | None:
    try:
        parsed = ipaddress.ip_interface(address).ip
    except ValueError:
        return None
    return None if parsed.is_loopback or parsed.is_unspecified else str(parsed)


def _npu_addresses(host: Host) -> Iterator[tuple[str | None, int]]:
    for key, chip in host.chips.items():
        if port := chip["port"]:
            yield from ((address, key) for address in (port["address"], port.get("ipv6_address")))
        if ub := chip["ub"]:
            yield from ((address, key) for interface in ub["interfaces"] for address in interface["addresses"])
    # A job takes its peers' addresses from hccn.conf, which may be stale.
    yield from ((stored.get("address"), key) for key, stored in host.stored_ports.items())


class _Fleet:
    """Finds the host that has a name or an address."""

    def __init__(self, hosts: Sequence[Host], inventory: Collection[str]) -> None:
        self._find = lru_cache(maxsize=1 << 16)(HostNames(hosts, inventory).find)
        self._canonical = lru_cache(maxsize=1 << 16)(_canonical)
        self._chips = {host.name: host.chips for host in probed(hosts)}
        self._npus: dict[str | None, set[tuple[str, int]]] = defaultdict(set)
        self._servers: dict[str | None, set[str]] = defaultdict(set)
        for host in probed(hosts):
            for address, key in _npu_addresses(host):
                self._npus[address and _canonical(address)].add((host.name, key))
        for host in hosts:
            for address in (host.name, host.settings.get("ansible_host"), *host.system.get("addresses", ())):
                self._servers[address and _canonical(address)].add(host.name)
        self._npus.pop(None, None)
        self._servers.pop(None, None)
        self._has_ipv6 = any(":" in str(address) for address in (*self._npus, *self._servers))

    def named_in(self, line: str) -> dict[str, set[int]]:
        """Returns the hosts that the line names, each with its NPUs that the line names."""
        by_address: dict[str, set[int]] = defaultdict(set)
        named: dict[str, set[int]] = defaultdict(set)
        others = ((self._canonical(found), "") for found in _IPV6.findall(line)) if self._has_ipv6 else ()
        for address, number in (*_IPV4.findall(line), *others):
            for name, key in self._npus.get(address, ()):
                by_address[name].add(key)
            # Every host may have the address of Docker's bridge.
            if len(self._servers.get(address, ())) == 1:
                (name,) = self._servers[address]
                named[name].update([int(number)] if number and int(number) in self._chips.get(name, ()) else ())
        for word in set(_WORD.findall(line)):
            if not word.isdigit() and len(found := self._find(word.rstrip("._-"))) == 1:
                named.setdefault(found[0], set())
        return {**named, **by_address}


def search(text: str, hosts: Sequence[Host], inventory: Collection[str] = ()) -> JobLog:
    """Finds the log's codes, and the hosts and devices in its lines about trouble. Other lines name every rank."""
    fleet, codes = _Fleet(hosts, inventory), {}
    npus: dict[str | None, set[int]] = defaultdict(set)
    devices: dict[str | None, set[int]] = defaultdict(set)
    for line in _LINE_END.split(_NOISE.sub("", text).lower()):
        found = [code for groups in _CODE.findall(line) if (code := "".join(groups).upper()) in CODES]
        codes.update(dict.fromkeys(found))
        if found or _TROUBLE.search(line):
            named = fleet.named_in(line)
            for name, keys in named.items():
                npus[name] |= keys
            if numbers := _DEVICE.findall(_OWN_DEVICE.sub("", line)):
                devices[next(iter(named)) if len(named) == 1 else None].update(map(int, numbers))
    return {
        "codes": list(codes),
        "hosts": [
            {"host": name, "npus": sorted(npus[name]), "job_devices": sorted(devices[name])}
            for name in (*npus, *([None] if devices.get(None) else ()))
        ],
    }
