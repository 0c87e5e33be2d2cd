"""Brings one live port to its settings, with hccn_tool's setters and in the order that they need."""

from __future__ import annotations

from typing import Collection

from .._facts.npu import Port
from .._host.errors import Gaps, Refusal
from .._npu.generations import Generation
from . import conf
from .changes import differences
from .conf_file import ConfFile
from .ports import PortReader
from .settings import (
    FAMILIES,
    IPV4,
    IPV6,
    MIN_IPV6_MTU,
    Key,
    Name,
    PortValues,
    bitmap,
    live_values,
    policy_table,
    shown,
)
from .tool import HccnTool


class LivePort:
    def __init__(self, tool: HccnTool, port_id: int, generation: Generation, file: ConfFile) -> None:
        self._tool, self._id, self._generation, self._file = tool, port_id, generation, file

    def read(self, extra: Collection[str]) -> Port | None:
        """Returns the port's facts, or None if the product has no port. Anything unreadable is an error."""
        gaps = Gaps()
        reader = PortReader(self._tool, self._id, gaps)
        reader.read_settings(self._generation, extra)
        if gaps.errors:
            raise Refusal(gaps.errors[0]["why"])
        return reader.port if reader.exists else None

    def is_restoring(self) -> bool:
        return self._tool.prints("config status:START", "-i", self._id, "-cfg", "status")

    def _values(self, names: Collection[str]) -> PortValues:
        port = self.read(names)
        return live_values(port) if port else {}

    def _set(self, *arguments: object) -> None:
        self._tool.change("-i", self._id, *arguments)

    def apply(self, wanted: PortValues, live: PortValues, stored: PortValues) -> None:
        """Sets what differs, and then reads it back."""
        todo = differences(wanted, live, stored)
        # First, because an IPv6 address needs a large enough MTU.
        if "mtu" in todo:
            self._set("-mtu", "-s", "size", wanted["mtu"])
        readdressed = [family for family in FAMILIES if family.address in todo or family.mask in todo]
        for family in readdressed:
            self._file.put_back_routes(self._id)
            self._set_address(family.version, wanted[family.address], wanted[family.mask])
        if IPV4 in readdressed:
            self.put_back_arp_entries(wanted)
        if readdressed:
            # A new address drops or restores the gateway and routes, so look again.
            live = {**live, **self._values(set(wanted) - {"tls"})}
            todo = sorted({*todo, *differences(wanted, live, stored)})
        self._set_others({name: wanted[name] for name in todo if wanted[name] is not None}, live)

        after = self._values(wanted)
        if self._generation.ports_per_gateway > 1 and "gateway" not in todo:
            after.pop("gateway", None)
        for name in differences(wanted, after, wanted):
            if wanted[name] is not None:
                raise Refusal(f"{name} reads back as {shown(after[name])}, not {shown(wanted[name])}")

    def put_back_arp_entries(self, values: PortValues) -> None:
        """Adds the static ARP entries again. The chip forgets them with its address, until the next boot."""
        for interface, address, mac in conf.arp_entries(self._file.text, self._id):
            if IPV4.reaches(values, address):
                self._set("-arp", "-a", "dev", interface, "ip", address, "mac", mac)

    def restore(self, before: PortValues) -> list[Key]:
        """Puts the earlier values back, and returns the settings that keep their new value.

        No setter can clear a value, and a small MTU needs an answer at the tool's prompt.
        """
        now = self._values(before)
        lost = [name for name, value in before.items() if value is None and not name.startswith("policy")]
        lost += ["mtu"] if before.get("mtu", MIN_IPV6_MTU) < MIN_IPV6_MTU else []
        wanted = {name: value for name, value in before.items() if name not in lost}
        if "dscp_to_tc" in wanted:
            wanted["dscp_to_tc"] = {**dict.fromkeys(now.get("dscp_to_tc", ()), 0), **wanted["dscp_to_tc"]}
        if "policy_routes" in wanted:
            wanted["policy_routes"] = wanted["policy_routes"] or []
        self.apply(wanted, now, {})
        after = self._values(before)
        return [name for name in lost if after.get(name) != before[name]]

    def park(self, live: PortValues) -> PortValues:
        """Moves the port to link-local or unique-local addresses that nothing uses, to free the real ones."""
        if live.get(IPV4.address):
            self._set_address(4, f"169.254.254.{self._id + 1}", "255.255.255.0")
        if live.get(IPV6.address) and live.get("mtu", MIN_IPV6_MTU) >= MIN_IPV6_MTU:
            self._set_address(6, f"fd6e:7075::{self._id + 1:x}", 64)
        return self._values(live)

    def _set_address(self, version: int, address: str, mask: object) -> None:
        if version == 4:
            self._set("-ip", "-s", "address", address, "netmask", mask)
        else:
            self._set("-ip", "-inet6", "-s", "ipv6_address", address, "prefix_length", mask)

    def _set_others(self, todo: PortValues, live: PortValues) -> None:
        setters: tuple[tuple[Name, tuple[str, ...]], ...] = (
            ("gateway", ("-gateway", "-s", "gateway")),
            ("netdetect", ("-netdetect", "-s", "address")),
            ("ipv6_gateway", ("-gateway", "-inet6", "-s", "ipv6_gateway")),
            ("ipv6_netdetect", ("-netdetect", "-inet6", "-s", "ipv6_address")),
        )
        for name, arguments in setters:
            if name in todo:
                self._set(*arguments, todo[name])
        table = policy_table(self._id)
        stale, new = _entry_changes("policy_sources", todo, live)
        for source in stale:
            self._set("-ip_rule", "-d", "dir", "from", "ip", source)
        for source in new:
            self._set("-ip_rule", "-a", "dir", "from", "ip", source, "table", table)
        stale, new = _entry_changes("policy_routes", todo, live)
        for route in stale:
            self._set("-ip_route", "-d", *_route_target(route), "table", table)
        for route in new:
            via = route.rpartition(" ")[2]
            self._set("-ip_route", "-a", *_route_target(route), "via", via, "dev", f"eth{self._id}", "table", table)
        if "pfc" in todo:
            self._set("-pfc", "-s", "bitmap", bitmap(todo["pfc"]))
        for dscp, traffic_class in todo.get("dscp_to_tc", {}).items():
            if (live.get("dscp_to_tc") or {}).get(dscp, 0) != traffic_class:
                self._set("-dscp_to_tc", "-s", "dscp", dscp, "tc", traffic_class)
        if "tls" in todo:
            self._set("-tls", "-s", "enable", int(todo["tls"]))


def _entry_changes(name: Name, todo: PortValues, live: PortValues) -> tuple[list[str], list[str]]:
    have = set(live.get(name) or ())
    want = set(todo.get(name, have))
    # The subnet's route comes before the default route, whose next hop it makes reachable.
    return sorted(have - want), sorted(want - have, reverse=True)


def _route_target(route: str) -> tuple[str, ...]:
    address, __, prefix = route.partition(" ")[0].partition("/")
    return "ip", address, "ip_mask", prefix
