"""Parsers for hccn_tool. Each raises ValueError for text that it does not know."""

from __future__ import annotations

import calendar
import ipaddress
import re
import time
from datetime import datetime
from typing import Callable

from .._facts.link import Certificate
from .._facts.npu import LldpPeer, Ub, UbPort
from .._npu.smi_output import table_rows, whole_number
from . import settings

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
DATE = r"\w{3} +\w{3} +\d\d? +\d\d:\d\d:\d\d +\d{4}"


def value_of(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.MULTILINE)
    if not match:
        raise ValueError(f"nothing matches {pattern}")
    return match.group(1).strip()


def time_fields(text: str) -> time.struct_time:
    """Parses a date as C prints it. strptime would expect the months in the login's language."""
    __, month, day, hour, minute, second, year = re.split("[ :]+", value_of(f"({DATE})", text))
    return datetime(int(year), _MONTHS.index(month) + 1, int(day), int(hour), int(minute), int(second)).timetuple()


def parse_ip(text: str) -> tuple[str, str]:
    """Returns the address and its netmask."""
    return settings.ipv4(value_of(r"ipaddr\s*:\s*(\S+)", text)), settings.netmask(
        value_of(r"netmask\s*:\s*(\S+)", text)
    )


def parse_ipv6(text: str) -> tuple[str, int]:
    length = settings.BY_NAME["ipv6_prefix_length"].decode(value_of(r"prefix_length\s*:\s*(\d+)", text))
    return settings.ipv6(value_of(r"ipv6_address\s*:\s*(\S+)", text)), length


def _target(address: str) -> str | None:
    return None if address in ("0.0.0.0", "::") else address


def parse_gateway(text: str, decode: Callable[[str], str] = settings.ipv4) -> str | None:
    return _target(decode(value_of(r"gateway\s*:\s*([^\s,]+)", text)))


def parse_netdetect(text: str, decode: Callable[[str], str] = settings.ipv4) -> str | None:
    return _target(decode(value_of(r"netdetect addr(?:ess)?\s*:\s*(\S+)", text)))


def parse_link(text: str) -> str:
    return value_of(r"link status\s*:\s*(UP|DOWN)\b", text)


def parse_net_health(text: str) -> str:
    return value_of(r"net health status\s*:\s*(\S.*)$", text)


def parse_speed(text: str) -> int | None:
    return whole_number(value_of(r"Speed\s*:\s*(\d+|Unknown)", text))


def parse_ping(text: str) -> tuple[int, int]:
    """Returns the packets sent and received."""
    summary = re.search(r"\b(\d+) packets transmitted, (\d+) received", text)
    if summary:
        return int(summary.group(1)), int(summary.group(2))
    value_of(r"(?i)(unreachable|time out)", text)
    return 1, 0


def parse_mtu(text: str) -> int:
    return int(value_of(r"mtu\s*:\s*(\d+)", text))


def parse_tls(text: str) -> bool:
    return value_of(r"tls switch\[([01])\]", text) == "1"


def parse_certificates(text: str) -> list[Certificate]:
    """Returns the certificates in the answer to the TLS query."""
    head, *parts = re.split(r"(?m)^dev_id:\d+, \[([\w ]+)\] info:", text)

    def seconds(name: str, part: str) -> int:
        return calendar.timegm(time_fields(value_of(rf"^[ \t]*{name}_time\[(.*)", part)))

    return [
        {
            "name": name,
            "start": seconds("start", part),
            "end": seconds("end", part),
            "alarm_days": int(value_of(r"alarm time threshold\[(\d+)\]", head)),
        }
        for name, part in zip(parts[::2], parts[1::2])
    ]


def parse_tls_state(text: str) -> tuple[bool, list[Certificate] | None]:
    """Returns the TLS switch and the certificates, which are None if their dates are in an unknown form."""
    switch = parse_tls(text)
    try:
        return switch, parse_certificates(text)
    except ValueError:
        return switch, None


def parse_pfc(text: str) -> list[int]:
    return settings.priorities(",".join(value_of(r"^[ \t]*enabled(.*)$", text).split()))


def parse_dscp(text: str) -> dict[str, int]:
    pairs = re.findall(r"^[ \t]*(\d+)[ \t]+(\d+)[ \t\r]*$", text, re.MULTILINE)
    if not pairs:
        raise ValueError("there is no dscp and tc table")
    return {dscp: int(traffic_class) for dscp, traffic_class in pairs if int(traffic_class)}


def parse_rules(text: str, table: int) -> list[str]:
    value_of(r"(ip rule table:)", text)
    sources = re.findall(rf"from ([\d.]+)(?:/32)? lookup {table}\b", text)
    return sorted(set(map(settings.ipv4, sources)))


def parse_routes(text: str) -> list[str]:
    value_of(r"(ip route table:)", text)
    routes = []
    for target, via in re.findall(r"^[ \t]*(default|[\d./]+) via ([\d.]+)", text, re.MULTILINE):
        network = "0.0.0.0/0" if target == "default" else target if "/" in target else f"{target}/32"
        routes.append(f"{ipaddress.IPv4Network(network)} via {settings.ipv4(via)}")
    return sorted(routes)


def parse_lldp(text: str) -> LldpPeer | None:
    """Returns the peer in the switch's own words, or None if the switch says nothing."""

    def field(title: str, labelled: bool) -> str | None:
        label = r"(?:[A-Za-z][A-Za-z ]*: )?" if labelled else ""
        match = re.search(rf"^[ \t]*{title} TLV\s*\n[ \t]+{label}(\S.*)$", text, re.MULTILINE)
        return match.group(1).strip() if match else None

    peer: LldpPeer = {
        "chassis": field("Chassis ID", labelled=True),
        "port": field("Port ID", labelled=True),
        "system": field("System Name", labelled=False),
    }
    return peer if any(peer.values()) else None


def parse_dev_info(text: str) -> Ub:
    """Parses the three tables of `hccn_tool -g -dev_info` on A5."""
    info: Ub = {"ports": [], "interfaces": [], "eids": [], "tls": None, "certificates": None}
    header: list[str] = []
    has_ports = False
    for cells in filter(None, table_rows(text)):
        if {"Port ID", "Interface Name", "EID"} & set(cells):
            header = cells
            has_ports |= "Port ID" in cells
            continue
        if len(cells) != len(header):
            raise ValueError("a row does not fit its header")
        row = dict(zip(header, cells))
        if "Port ID" in row:
            info["ports"].append(_ub_port(row))
        elif "EID" in row:
            info["eids"] += [row["EID"].replace(":", "").lower()] if ":" in row["EID"] else []
        else:
            if row["Interface Name"] or not info["interfaces"]:
                info["interfaces"].append({"name": row["Interface Name"], "addresses": []})
            if row.get("IP Address") not in (None, "", "NA"):
                info["interfaces"][-1]["addresses"].append(row["IP Address"])
    if not has_ports:
        raise ValueError("there is no table of ports")
    return info


def _ub_port(row: dict[str, str]) -> UbPort:
    if row.get("Link Status") not in ("UP", "DOWN"):
        raise ValueError("a port is neither UP nor DOWN")
    return {
        "die": int(row.get("UDie ID", "")),
        "port": int(row["Port ID"]),
        "speed_gbps": next((whole_number(cell) for label, cell in row.items() if label.startswith("Speed")), None),
        "type": row.get("Port Type"),
        "link": row["Link Status"],
        "media": row.get("Media Type"),
    }
