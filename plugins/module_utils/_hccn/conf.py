"""/etc/hccn.conf as hccn_tool reads it: nothing is trimmed, and the first of two equal keys wins."""

from __future__ import annotations

import bisect
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Collection, Iterator, Mapping, NamedTuple

from .._host.files import BYTE_ORDER_MARK
from . import settings
from .settings import FAMILIES, Name, PortValues, policy_table

PATH = "/etc/hccn.conf"
# The file as it was before a change that has not finished.
PENDING_PATH = "/etc/hccn.conf.npufleet-pending"

# The tool's buffer of 384 bytes also holds the newline and a NUL.
_MAX_LINE_BYTES = 382
_REPEATING = ("ip_rule", "ip_route", "arp", "IPv6neigh")
_KEY = re.compile(r"(.+)_(0|[1-9][0-9]{0,3})")
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_POLICY = {
    "ip_rule": re.compile(rf"add (from|to) ({_IPV4}) table ([0-9]{{1,10}})"),
    "ip_route": re.compile(rf"add ({_IPV4}/[0-9]{{1,2}}) via ({_IPV4}) dev eth[0-9]+ table ([0-9]{{1,10}})"),
}
# A static route of the main table has its network in the key, and its next hop in the value.
_MAIN_ROUTES = {"route_address_": "gateway_", "IPv6route_address_": "next_address_"}
_ARP = re.compile(rf"-i (eth[0-9]+) -s ({_IPV4}) ((?:[0-9A-Fa-f]{{2}}:){{5}}[0-9A-Fa-f]{{2}})")
_SPELLINGS = {key.lower(): key for key in (*settings.BY_KEY, *_REPEATING)}


class ConfLine(NamedTuple):
    raw: str
    # What the author meant: the key without its id, the id and the value, free of stray characters.
    key: str | None = None
    port: int | None = None
    value: str = ""
    # Whether hccn_tool finds the key on this line.
    is_seen: bool = False

    @property
    def identity(self) -> object:
        if self.key is None:
            return self.raw.strip()
        return self.key, self.port, self.value if self.key in _REPEATING else None


def parse(text: str) -> list[ConfLine]:
    return list(map(_parse_line, (text[:-1] if text.endswith("\n") else text).split("\n"))) if text else []


# Half of a file's lines are the same on every host.
@lru_cache(maxsize=2048)
def _parse_line(raw: str) -> ConfLine:
    name, sign, value = raw.lstrip(BYTE_ORDER_MARK).partition("=")
    match = _KEY.fullmatch(name.strip())
    if not sign or not match or name.lstrip().startswith("#"):
        return ConfLine(raw)
    key, port = _SPELLINGS.get(match.group(1).lower(), match.group(1)), int(match.group(2))
    return ConfLine(raw, key, port, value.strip(), raw.startswith(f"{key}_{port}="))


def _join(lines: list[ConfLine]) -> str:
    return "".join(line.raw + "\n" for line in lines)


def _policy_entry(line: ConfLine) -> tuple[Name, str] | None:
    """Returns the setting and entry that a rule or route adds to its port's own table."""
    match = _POLICY[line.key].fullmatch(line.value) if line.key in _POLICY else None
    if not match or line.port is None or int(match.group(3)) != policy_table(line.port):
        return None
    if line.key == "ip_route":
        return "policy_routes", f"{match.group(1)} via {match.group(2)}"
    return ("policy_sources", match.group(2)) if match.group(1) == "from" else None


def stored_values(text: str) -> dict[int, PortValues]:
    """Returns what each port gets back at boot. A value that the tool would refuse is left out."""
    ports: dict[int, PortValues] = {}
    seen = set()
    for line in parse(text):
        if not line.is_seen or line.port is None or line.identity in seen:
            continue
        seen.add(line.identity)
        values = ports.setdefault(line.port, {})
        entry = _policy_entry(line)
        if entry:
            bisect.insort(values.setdefault(entry[0], []), entry[1])
        elif line.key in settings.BY_KEY:
            with suppress(ValueError):
                setting = settings.BY_KEY[line.key]
                values[setting.name] = setting.decode(line.raw.partition("=")[2])
        elif line.key in ("udhcpc_enable", "udhcpc_ipv6_enable"):
            values["dhcp"] = True
    return ports


def meant_settings(text: str) -> dict[int, set[Name]]:
    """Returns the settings that the file tries to give each port, well written or not."""
    ports: dict[int, set[Name]] = {}
    for line in parse(text):
        if line.port is not None and line.key in settings.BY_KEY:
            ports.setdefault(line.port, set()).add(settings.BY_KEY[line.key].name)
        elif line.port is not None and _policy_entry(line):
            ports.setdefault(line.port, set()).update(settings.POLICY_NAMES)
    return ports


@dataclass(frozen=True)
class Flaw:
    line: int
    cause: str
    # Whether the tool misreads the file now, as opposed to at its next write or not at all.
    misread: bool = True


def flaws(text: str) -> list[Flaw]:
    if "\0" in text:
        return [Flaw(text[: text.index("\0")].count("\n") + 1, "holds NUL bytes, as a UTF-16 file does")]
    lines = parse(text)
    found = []
    first: dict[object, tuple[int, ConfLine]] = {}
    for number, line in enumerate(lines, 1):
        found += [Flaw(number, cause, misread) for cause, misread in _line_flaws(line)]
        if line.is_seen and line.key not in _REPEATING:
            first_number, earlier = first.setdefault(line.identity, (number, line))
            if earlier.value != line.value:
                found.append(Flaw(number, f"{line.key}_{line.port} is ignored, because line {first_number} sets it"))
    for number, line in first.values():
        for family in FAMILIES:
            address, mask = (settings.BY_NAME[name].key for name in (family.address, family.mask))
            if line.key == address and (mask, line.port, None) not in first:
                found.append(Flaw(number, f"{address}_{line.port} is ignored without {mask}_{line.port}"))
    if lines and not text.endswith("\n"):
        found.append(Flaw(len(lines), "has no final newline, so the next key that is set joins it", misread=False))
    return sorted(found, key=lambda flaw: flaw.line)


def _line_flaws(line: ConfLine) -> Iterator[tuple[str, bool]]:
    content = line.raw.lstrip(BYTE_ORDER_MARK).strip()
    if len(line.raw.encode("utf-8", "replace")) > _MAX_LINE_BYTES:
        yield f"is longer than {_MAX_LINE_BYTES} bytes, so the tool reads it as two lines", not content.startswith("#")
    elif not content or content.startswith("#"):
        # The tool searches whole lines for these two keys.
        if re.search(r"ip_r(ule|oute)_\d+=", content):
            yield "is a comment, but the tool still applies its rule or route at boot", False
    elif line.raw.startswith(BYTE_ORDER_MARK):
        yield "starts with a byte order mark, which hides its key", True
    elif line.raw.endswith("\r"):
        yield "ends in a carriage return (Windows line end), which becomes part of the value", True
    elif line.key is None:
        yield "is not KEY_ID=VALUE, so the tool ignores it", bool(re.search(r"(?i)(address|mask|gateway)_", content))
    elif not line.is_seen:
        yield f"does not start with exactly {line.key}_{line.port}=, so the tool ignores it", True
    elif line.key in _POLICY and not _POLICY[line.key].fullmatch(line.value):
        yield f"{line.key}_{line.port} is not in the form that the tool writes", True
    elif line.key in settings.BY_KEY:
        value = line.raw.partition("=")[2]
        try:
            settings.BY_KEY[line.key].decode(value)
        except ValueError as error:
            yield f"{line.key}_{line.port}: {value[:60]!r} {error}", True


def render(text: str, wanted: Mapping[int, PortValues]) -> str:
    """Returns the file with these values, and with every other line kept. None removes a setting."""
    lines = parse("\n".join(raw.rstrip("\r") for raw in text.lstrip(BYTE_ORDER_MARK).split("\n")))
    for port, values in sorted(wanted.items()):
        own = [(_setting_of(line), line) for line in lines if line.port == port]
        for name in filter(values.__contains__, settings.NAMES):
            old, new = [line for setting, line in own if setting == name], _spell(port, name, values[name])
            if sorted(line.raw for line in old) != sorted(new):
                at = lines.index(old[0]) if old else len(lines)
                lines = [line for line in lines if line not in old]
                lines[at:at] = map(_parse_line, new)
        lines = [line for line in lines if line.port != port or not _is_stranded_route(line, values)]
    return _join(lines)


def _setting_of(line: ConfLine) -> Name | None:
    if line.key in settings.BY_KEY:
        return settings.BY_KEY[line.key].name
    entry = _policy_entry(line)
    return entry[0] if entry else None


def _spell(port: int, name: Name, value: object) -> list[str]:
    table = policy_table(port)
    if value is None:
        return []
    if name == "policy_sources" and isinstance(value, list):
        return [f"ip_rule_{port}=add from {source} table {table}" for source in value]
    if name == "policy_routes" and isinstance(value, list):
        return [f"ip_route_{port}=add {route} dev eth{port} table {table}" for route in value]
    setting = settings.BY_NAME[name]
    return [f"{setting.key}_{port}={setting.encode(value)}"]


def _next_hop(line: ConfLine) -> str | None:
    """Returns the next hop if the line is a route of any table."""
    if line.key == "ip_route":
        match = _POLICY["ip_route"].fullmatch(line.value)
        return match.group(2) if match else None
    for key, label in _MAIN_ROUTES.items():
        if (line.key or "").startswith(key) and line.value.startswith(label):
            with suppress(ValueError):
                return str(settings.parsed_address(line.value[len(label) :]))
    return None


def _is_stranded_route(line: ConfLine, values: PortValues) -> bool:
    """Returns whether the line's next hop is outside the port's subnet. The tool drops such a route."""
    via = _next_hop(line)
    if via is None:
        return False
    family = settings.IPV6 if ":" in via else settings.IPV4
    return bool(values.get(family.address) and values.get(family.mask)) and not family.reaches(values, via)


def routes_of(text: str, port: int) -> str:
    return _join([line for line in parse(render(text, {})) if line.port == port and line.is_seen and _next_hop(line)])


def arp_entries(text: str, port: int) -> list[tuple[str, ...]]:
    """Returns the interface, address and MAC address of each static entry."""
    lines = (line for line in parse(text) if line.is_seen and (line.key, line.port) == ("arp", port))
    return [match.groups() for match in (_ARP.fullmatch(line.value) for line in lines) if match]


def merge(saved: str, current: str, ignore_ports: Collection[int] = ()) -> str:
    """Returns every line of an earlier copy, brought up to date with what was written since."""
    # Without its newline, the last line is the stump of a write that was cut short.
    complete = [line for line in parse(current[: current.rfind("\n") + 1]) if line.port not in ignore_ports]
    newer = {line.identity: line for line in reversed(complete)}
    merged = []
    known = set()
    for line in parse(saved):
        merged.append(line if line.identity in known else newer.get(line.identity, line))
        known.add(line.identity)
    return _join(merged + [line for line in complete if line.identity not in known])
