"""Parsers for hccn_tool. Each raises ValueError for text that it does not know."""

from __future__ import annotations

import ipaddress
import re
from typing import Callable

from .._facts.npu import LldpPeer, Ub, UbPort
from .._npu.smi_output import table_rows, whole_number
from . import settings


def _value(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.MULTILINE)
    if not match:
        raise ValueError(f"nothing matches {pattern}")
    return match.group(1).strip()


def parse_ip(text: str) -> tuple[str, str]:
    """The address and its netmask."""
    return settings.ipv4(_value(r"ipaddr\s*:\s*(\S+)", text)), settings.netmask(_value(r"netmask\s*:\s*(\S+)", text))


def parse_ipv6(text: str) -> tuple[str, int]:
    length = settings.BY_NAME["ipv6_prefix_length"].decode(_value(r"prefix_length\s*:\s*(\d+)", text))
    return settings.ipv6(_value(r"ipv6_address\s*:\s*(\S+)", text)), length


def _target(address: str) -> str | None:
    return None if address in ("0.0.0.0", "::") else address


def parse_gateway(text: str, decode: Callable[[str], str] = settings.ipv4) -> str | None:
    return _target(decode(_value(r"gateway\s*:\s*([^\s,]+)", text)))


def parse_netdetect(text: str, decode: Callable[[str], str] = settings.ipv4) -> str | None:
    return _target(decode(_value(r"netdetect addr(?:ess)?\s*:\s*(\S+)", text)))


def parse_link(text: str) -> str:
    return _value(r"link status\s*:\s*(UP|DOWN)\b", text)


def parse_net_health(text: str) -> str:
    return _value(r"net health status\s*:\s*(\S.*)$", text)


def parse_speed(text: str) -> int | None:
    return whole_number(_value(r"Speed\s*:\s*(\d+|Unknown)", text))


def parse_ping(text: str) -> tuple[int, int]:
    """The packets sent and received."""
    summary = re.search(r"\b(\d+) packets transmitted, (\d+) received", text)
    if summary:
        return int(summary.group(1)), int(summary.group(2))
    _value(r"(?i)(unreachable|time out)", text)
    return 1, 0


def parse_mtu(text: str) -> int:
    return int(_value(r"mtu\s*:\s*(\d+)", text))


def parse_tls(text: str) -> bool:
    return _value(r"tls switch\[([01])\]", text) == "1"


def parse_pfc(text: str) -> list[int]:
    return settings.priorities(",".join(_value(r"^[ \t]*enabled(.*)$", text).split()))


def parse_dscp(text: str) -> dict[str, int]:
    pairs = re.findall(r"^[ \t]*(\d+)[ \t]+(\d+)[ \t\r]*$", text, re.MULTILINE)
    if not pairs:
        raise ValueError("there is no dscp and tc table")
    return {dscp: int(traffic_class) for dscp, traffic_class in pairs if int(traffic_class)}


def parse_rules(text: str, table: int) -> list[str]:
    _value(r"(ip rule table:)", text)
    sources = re.findall(rf"from ([\d.]+)(?:/32)? lookup {table}\b", text)
    return sorted(set(map(settings.ipv4, sources)))


def parse_routes(text: str) -> list[str]:
    _value(r"(ip route table:)", text)
    routes = []
    for target, via in re.findall(r"^[ \t]*(default|[\d./]+) via ([\d.]+)", text, re.MULTILINE):
        network = "0.0.0.0/0" if target == "default" else target if "/" in target else f"{target}/32"
        routes.append(f"{ipaddress.IPv4Network(network)} via {settings.ipv4(via)}")
    return sorted(routes)


def parse_lldp(text: str) -> LldpPeer | None:
    """A switch that says nothing gives no peer. The values are the switch's own text."""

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
    """The three tables of `hccn_tool -g -dev_info` on A5."""
    info: Ub = {"ports": [], "interfaces": [], "eids": [], "tls": None}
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
