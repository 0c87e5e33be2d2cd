"""What each field of an event may hold. Nothing else can leave a log."""

from __future__ import annotations

import re
from typing import Any, Callable, Pattern

_NUMBER = r"\d{1,12}(?!\.?\d)"
_ADDRESS = r"[0-9a-fA-F.:]{2,44}[0-9a-fA-F]"
# HCCL's id of a server is its address, or any name that the ranktable gives it.
_SERVER = r"[\w.:-]{0,63}\w"
_TIME = r"[\w :.-]{15,30}"


def _numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,16}", text)]


def _ends(text: str) -> list[str]:
    servers = re.findall(r"([\w.:]+)/([\d, ]+)(?![\w.])", text)
    return [f"{server}/{chip}" for server, chips in servers for chip in _numbers(chips)]


_COUNTS = ("pid", "thread", "rank", "local_rank", "task", "size", "member", "peer", "index", "count")
_CHIPS = ("physical", "logic", "peer_physical", "by_physical")
_FIELDS: dict[str, tuple[str, Callable[[str], object]]] = {
    **dict.fromkeys((*_COUNTS, *_CHIPS), (_NUMBER, int)),
    **dict.fromkeys(("address", "peer_address", "root"), (_ADDRESS, str.lower)),
    **dict.fromkeys(("server", "peer_server", "by_server"), (_SERVER, str.lower)),
    **dict.fromkeys(("time", "called"), (_TIME, str)),
    **dict.fromkeys(("name", "hca", "data_type"), (r"\w{1,40}", str)),
    **dict.fromkeys(("group", "value"), (r"[\w.%:=,^-]{0,127}\w", str)),
    "number": (r"-?\d{1,5}(?!\d)", int),
    "host": (r"[A-Za-z0-9][\w.-]{0,79}", str),
    "bus": (r"[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]", str),
    "operator": (r"[A-Za-z_]{0,40}?[A-Za-z](?=[_,\]])", str),
    "exception": (r"(?:[A-Z]\w{0,40})?(?:Error|Exception)", str),
    "status": (r"[A-Za-z ]{4,20}?", str.lower),
    "members": (r"[\d\[\], ]{0,4000}\d", _numbers),
    "names": (r"(?:\[\d+\][\w+]{1,40}:\d+/\w+ ?){1,32}", lambda text: re.findall(r"\](\w+)", text)),
    "ends": (r"[\da-f.:/\[\],; ]{1,1000}", _ends),
}


def compiled(pattern: str) -> Pattern[str]:
    return re.compile(re.sub(r"<(\w+)>", lambda name: f"(?P{name[0]}{_FIELDS[name[1]][0]})", pattern), re.ASCII)


def fields_in(pattern: Pattern[str], text: str) -> dict[str, Any] | None:
    """Returns None if the pattern is not in the text."""
    match = pattern.search(text)
    return match and {name: _FIELDS[name][1](value) for name, value in match.groupdict().items() if value}
