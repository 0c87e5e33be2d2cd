"""What the gate takes from gate_log: its codes, the hosts and devices of its errors, and its culprit.

A log may hold secrets, so none of its text is kept: only codes of our own table, names from the inventory, and fields.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import TypedDict

from ...module_utils._host.errors import Refusal, os_failure
from ...module_utils._job_logs.account import HostAccount
from ...module_utils._job_logs.reader import read_log
from ...module_utils._job_logs.text import blocks, records
from .._fleet.files import check_on_controller
from .._fleet.host import Host
from .._rules.codes import CODES
from .addresses import AddressBook
from .finder import find_cause
from .inquiry import Inquiry

MAX_MIB = 64
_CODE = re.compile(
    r"(?<![a-z0-9])e[a-z0-9][0-9]{4}(?![a-z0-9])|(?<![0-9])-?(?:[0-9]{6}|[0-9]{4})(?![\w/]|\.[0-9])"
    r"|(?<![0-9])16666\b(?=.{0,80}(?:fail|bound|in use))",
    re.ASCII,
)
_CODE_WORD = re.compile(r"(?:code|result|ret|error|errno|err|status|return\w*|failed|with)(?: is)?[^\w.-]{0,8}$")
# A number may also be a process id, a size or a part of a time. A character of another encoding may end in a letter.
_COUNTED = re.compile(
    r"(?:step|iter\w*|epoch|batch|[pt]id|process|job|size|count|index|seq\w*|num\w*|len\w*|line|tokens|samples)s?\W{0,3}$"
    r"|[\[(./_:-]$|(?:^|[ -~]{3})[a-z]$"
)
_UNIT = re.compile(r" ?(?:[kmg]?i?b|bytes|[mun]?s|tokens|samples|steps)\b")
_TROUBLE = re.compile(r"error|fail|time ?out|timed out|abnormal|exception|fatal|refused|unreachable|错误|失败|超时")
_WORD = re.compile(r"[a-z0-9][a-z0-9._-]*")
# HCCL writes a rank as its server's address and its physical id.
_IPV4 = re.compile(r"(?<![0-9.])((?:[0-9]{1,3}\.){3}[0-9]{1,3})(?!\.?[0-9])(?:(?:/|, device id )([0-9]{1,2})\b)?")
_IPV6 = re.compile(r"(?<![0-9a-f:])((?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4})(?![0-9a-f])()")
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
    # What `diagnose` makes of this log alone, if it names a host of the inventory.
    culprit: str | None


def log_at(path: str) -> Path:
    try:
        return check_on_controller(Path(path).expanduser().absolute(), MAX_MIB)
    except Refusal as error:
        raise Refusal(f"gate_log: {error}") from None


def _codes(line: str) -> Iterator[str]:
    for found in _CODE.finditer(line):
        code, before = found[0].upper(), line[max(found.start() - 30, 0) : found.start()]
        is_sure = code[0] == "E" or code == "16666" or _CODE_WORD.search(before)
        if code in CODES and (is_sure or not (_COUNTED.search(before) or _UNIT.match(line, found.end()))):
            yield code


def _named(line: str, book: AddressBook) -> dict[str, set[int]]:
    """Returns the hosts that the line names, each with its NPUs that the line names."""
    by_address: dict[str, set[int]] = defaultdict(set)
    named: dict[str, set[int]] = defaultdict(set)
    for address, number in (*_IPV4.findall(line), *_IPV6.findall(line)):
        for name, key in book.npus_at(address):
            by_address[name].add(key)
        if host := book.host(address):
            chips = book.probed[host].chips if host in book.probed else ()
            named[host].update([int(number)] if number and int(number) in chips else ())
    for host in filter(None, (book.host(word.rstrip("._-")) for word in _WORD.findall(line))):
        named.setdefault(host, set())
    return {**named, **by_address}


def _text(path: Path) -> bytes:
    text = bytearray()
    try:
        with path.open("rb") as stream:
            for block in blocks(stream, path.name):
                text += block
                if len(text) > MAX_MIB << 20:
                    raise Refusal(f"it holds more than {MAX_MIB} MiB")
    except OSError as error:
        raise os_failure(f"gate_log: {path}", error) from error
    except Refusal as error:
        raise Refusal(f"gate_log: {path}: {error}") from None
    return bytes(text)


def search(path: Path, hosts: Sequence[Host], inventory: Collection[str] = ()) -> JobLog:
    """Takes hosts and devices only from lines about trouble, since other lines name every rank."""
    text, book, codes = _text(path), AddressBook(hosts, inventory), {}
    npus: dict[str | None, set[int]] = defaultdict(set)
    devices: dict[str | None, set[int]] = defaultdict(set)
    for line in (record.lower() for raw in BytesIO(text) for record in records(raw)):
        found = list(_codes(line))
        codes.update(dict.fromkeys(found))
        if found or _TROUBLE.search(line):
            named = _named(line, book)
            for name, keys in named.items():
                npus[name] |= keys
            if numbers := _DEVICE.findall(_OWN_DEVICE.sub("", line)):
                devices[next(iter(named)) if len(named) == 1 else None].update(map(int, numbers))
    log = read_log(BytesIO(text), "gate_log", path.stat().st_mtime, math.inf)
    account: HostAccount = {"files": [log], "live": None, "unread": [], "now": None, "ahead": None}
    diagnosis = find_cause(Inquiry([(None, account)], hosts=hosts, inventory=inventory))
    blamed = [culprit["host"] for culprit in diagnosis["culprits"]]
    is_ours = bool(blamed) and {*inventory, *(host.name for host in hosts)}.issuperset(blamed)
    return {
        "codes": list(codes),
        "hosts": [
            {"host": name, "npus": sorted(npus[name]), "job_devices": sorted(devices[name])}
            for name in dict.fromkeys((*(blamed if is_ours else ()), *npus, *([None] if devices.get(None) else ())))
        ],
        "culprit": diagnosis["summary"] if is_ours else None,
    }
