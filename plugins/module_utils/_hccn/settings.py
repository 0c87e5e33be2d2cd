"""The settings of a RoCE port, and how hccn.conf spells each."""

from __future__ import annotations

import ipaddress
import re
import socket
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Callable, Dict, Mapping

from .._facts.npu import Port

if TYPE_CHECKING:
    from typing_extensions import Literal

    AddressName = Literal["address", "ipv6_address"]
    MaskName = Literal["netmask", "ipv6_prefix_length"]
    GatewayName = Literal["gateway", "ipv6_gateway"]
    NetdetectName = Literal["netdetect", "ipv6_netdetect"]
    PolicyName = Literal["policy_sources", "policy_routes"]
    # The settings, under their keys in the facts.
    Name = Literal[AddressName, MaskName, GatewayName, NetdetectName, PolicyName, "mtu", "tls", "pfc", "dscp_to_tc"]
    # Beside them: whether hccn.conf gives the port DHCP, and whether a table's other routes stay.
    Key = Literal[Name, "dhcp", "keeps_routes"]
else:
    Name = Key = str

# Some settings of one port, with the values that `Port` declares. They are mostly handled by a name in a variable.
PortValues = Dict[Key, Any]

MTU_RANGE = range(68, 9703)
MIN_IPV6_MTU = 1280
# The vendor's deployer uses the same tables, so its hosts need no change.
_FIRST_POLICY_TABLE = 100


@lru_cache(maxsize=1024)
def parsed_address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """Parses an address and caches it, since ipaddress is slow and the gate meets each address many times."""
    try:
        return ipaddress.IPv4Address(socket.inet_pton(socket.AF_INET, text))
    except OSError:
        return ipaddress.ip_address(text)


@lru_cache(maxsize=1024)
def subnet(text: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    return ipaddress.ip_network(text, strict=False)


@dataclass(frozen=True)
class Family:
    """The names of one IP version's settings."""

    version: int
    address: AddressName
    mask: MaskName
    gateway: GatewayName
    netdetect: NetdetectName

    def interface(self, values: Mapping[Any, Any]) -> ipaddress.IPv4Interface | ipaddress.IPv6Interface | None:
        address, mask = values.get(self.address), values.get(self.mask)
        return None if address is None or mask is None else ipaddress.ip_interface(f"{address}/{mask}")

    def reaches(self, values: Mapping[Any, Any], target: str) -> bool:
        address, mask = values.get(self.address), values.get(self.mask)
        if address is None or mask is None or parsed_address(target).version != self.version:
            return False
        return parsed_address(address) in subnet(f"{target}/{mask}")


IPV4 = Family(4, "address", "netmask", "gateway", "netdetect")
IPV6 = Family(6, "ipv6_address", "ipv6_prefix_length", "ipv6_gateway", "ipv6_netdetect")
FAMILIES = (IPV4, IPV6)


def policy_table(port_id: int) -> int:
    return _FIRST_POLICY_TABLE + port_id


def _address(text: str, family: socket.AddressFamily, version: int) -> str:
    # inet_pton is what hccn_tool calls; old Pythons' ipaddress accepts leading zeros that it refuses.
    try:
        packed = socket.inet_pton(family, text)
        return socket.inet_ntoa(packed) if version == 4 else str(ipaddress.ip_address(packed))
    except (OSError, ValueError):
        raise ValueError(f"is not an IPv{version} address") from None


@lru_cache(maxsize=1024)
def ipv4(text: str) -> str:
    return _address(text, socket.AF_INET, 4)


def ipv6(text: str) -> str:
    return _address(text, socket.AF_INET6, 6)


@lru_cache(maxsize=64)
def netmask(text: str) -> str:
    host_bits = ~int(ipaddress.ip_address(ipv4(text))) & 0xFFFFFFFF
    if host_bits & (host_bits + 1):
        raise ValueError("is not a contiguous netmask")
    return text


def _within(allowed: range) -> Callable[[str], int]:
    def decode(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) not in allowed:
            raise ValueError(f"is not a number from {allowed[0]} to {allowed[-1]}")
        return int(text)

    return decode


def priorities(text: str) -> list[int]:
    if not re.fullmatch(r"[01](,[01]){7}", text):
        raise ValueError("is not eight 0 or 1 values with commas between")
    return [priority for priority, flag in enumerate(text.split(",")) if flag == "1"]


def bitmap(enabled: list[int]) -> str:
    return ",".join(str(int(priority in enabled)) for priority in range(8))


def dscp_map(text: str) -> dict[str, int]:
    pairs = [re.fullmatch(r"([1-5]?[0-9]|6[0-3]):([0-3])", item) for item in text.rstrip(",").split(",")]
    if not all(pairs):
        raise ValueError("is not a list of DSCP:TC pairs, with DSCP 0 to 63 and TC 0 to 3")
    return {pair.group(1): int(pair.group(2)) for pair in pairs if pair}


@dataclass(frozen=True)
class Setting:
    name: Name
    key: str
    decode: Callable[[str], Any]
    encode: Callable[[Any], str] = str


SETTINGS = (
    Setting("address", "address", ipv4),
    Setting("netmask", "netmask", netmask),
    Setting("gateway", "gateway", ipv4),
    Setting("netdetect", "netdetect", ipv4),
    Setting("ipv6_address", "IPv6address", ipv6),
    Setting("ipv6_prefix_length", "IPv6netmask", _within(range(129))),
    Setting("ipv6_gateway", "IPv6gateway", ipv6),
    Setting("ipv6_netdetect", "IPv6netdetect", ipv6),
    Setting("mtu", "mtu", _within(MTU_RANGE)),
    Setting("tls", "tls_enable", lambda text: bool(_within(range(2))(text)), lambda on: str(int(on))),
    Setting("pfc", "bitmap", priorities, bitmap),
    Setting("dscp_to_tc", "dscp_tc", dscp_map, lambda pairs: "".join(f"{dscp}:{tc}," for dscp, tc in pairs.items())),
)
BY_KEY = {setting.key: setting for setting in SETTINGS}
BY_NAME: dict[str, Setting] = {setting.name: setting for setting in SETTINGS}
# Source addresses and "NETWORK via ADDRESS" entries of the port's own routing table.
POLICY_NAMES: tuple[Name, ...] = ("policy_sources", "policy_routes")
NAMES: tuple[Name, ...] = (*(setting.name for setting in SETTINGS), *POLICY_NAMES)


def satisfies(name: Key, have: Any, want: Any) -> bool:
    if name == "dscp_to_tc" and have is not None:
        # A DSCP value that nobody mapped goes to class 0.
        return all(have.get(dscp, 0) == traffic_class for dscp, traffic_class in want.items())
    return bool(have == want or (name in POLICY_NAMES and not have and not want))


def live_values(port: Port) -> PortValues:
    """Returns the settings that were read from the device. None among them means not set."""
    return {name: port[name] for name in NAMES if name in port and name not in port["unread"]}


def shown(value: Any) -> str:
    if value is None:
        return "unset"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, dict):
        value = [f"{dscp}:{traffic_class}" for dscp, traffic_class in value.items()]
    return (", ".join(map(str, value)) or "none") if isinstance(value, list) else str(value)
