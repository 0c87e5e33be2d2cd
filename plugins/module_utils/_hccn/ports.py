"""Reads the live state of the chips' own network ports."""

from __future__ import annotations

from functools import partial
from typing import Callable, Collection

from .._host.errors import Facts, Gaps, HostError
from .._host.tools import Runner, UnresponsiveError
from .._npu.generations import ROCE, Generation
from .._npu.install import Install
from .._npu.inventory import Inventory
from . import conf, output
from .settings import IPV4, IPV6, policy_table
from .tool import HccnTool, UnsupportedError

QUIET_NET_HEALTH = ("Success", "Init")
_TLS_LEFT_OUT = "the query would write tls_enable_N to /etc/hccn.conf; set probe_query_tls: true to allow it"


class PortReader:
    """Fills one RoCE port's facts. A name in `unread` is null for lack of a reading, not because it is unset."""

    def __init__(self, tool: HccnTool, port_id: int, gaps: Gaps) -> None:
        self._tool, self._id, self._gaps = tool, port_id, gaps
        self._stuck = False
        self.port: Facts = {"unread": []}
        self.exists = True

    def _read(self, names: tuple[str, ...], parse: Callable[[str], Facts], *arguments: object) -> None:
        self.port.update(dict.fromkeys(names))
        what = f"port {self._id} {names[0]}"
        try:
            if not self._stuck:
                self.port.update(self._tool.query(parse, "-i", self._id, *arguments) or {})
                return
        except UnsupportedError as error:
            if IPV4.address in names:
                self.exists, self._stuck = False, True
            else:
                self._gaps.skip("port", what, error)
        except UnresponsiveError as error:
            self._stuck = True
            self._gaps.error("port", f"{what} and its later settings", error)
        except HostError as error:
            self._gaps.error("port", what, error)
        self.port["unread"] += names

    def read_settings(self, generation: Generation, extra: Collection[str]) -> None:
        """Address, gateway and MTU, and those of the other settings that `extra` names."""
        self._read(("address", "netmask"), output.parse_ip, "-ip", "-g")
        self._read(("gateway",), output.parse_gateway, "-gateway", "-g")
        self._read(("mtu",), output.parse_mtu, "-mtu", "-g")
        if generation.ipv6 and (self.port["address"] is None or any(name.startswith("ipv6") for name in extra)):
            self._read((IPV6.address, IPV6.mask), output.parse_ipv6, "-ip", "-inet6", "-g")
        if self.port.get(IPV6.address) or IPV6.gateway in extra:
            self._read((IPV6.gateway,), partial(output.parse_gateway, name=IPV6.gateway), "-gateway", "-inet6", "-g")
        self._read_netdetect(extra)
        if "tls" in extra:
            self._read(("tls",), output.parse_tls, "-tls", "-g")
        if "pfc" in extra:
            self._read(("pfc",), output.parse_pfc, "-pfc", "-g")
        if "dscp_to_tc" in extra:
            self._read(("dscp_to_tc",), output.parse_dscp, "-dscp_to_tc", "-g")
        if "policy_sources" in extra:
            table = policy_table(self._id)
            self._read(("policy_sources",), partial(output.parse_rules, table=table), "-ip_rule", "-g")
            self._read(("policy_routes",), output.parse_routes, "-ip_route", "-g", "table", table)

    def _read_netdetect(self, names: Collection[str]) -> None:
        for name, flags in ((IPV4.netdetect, ()), (IPV6.netdetect, ("-inet6",))):
            if name in names and name not in self.port:
                self._read((name,), partial(output.parse_netdetect, name=name), "-netdetect", *flags, "-g")

    def read_link(self, net_health: str | None) -> None:
        self._read(("link",), output.parse_link, "-link", "-g")
        self.port["net_health"] = net_health
        if net_health is None:
            self._read(("net_health",), output.parse_net_health, "-net_health", "-g")
        if self.port["net_health"] not in (None, *QUIET_NET_HEALTH):
            # A failed check means something only where it has a target.
            self._read_netdetect([family.netdetect for family in (IPV4, IPV6) if self.port.get(family.address)])
        self.port.update(lldp=None, speed_mbps=None)
        if self.port["link"] == "UP":
            self._read(("speed_mbps",), output.parse_speed, "-speed", "-g")
            self._read(("lldp",), output.parse_lldp, "-lldp", "-g")


def disown_shared_gateways(ports: dict[int, Facts], generation: Generation) -> None:
    """Where ports share one default route, each reports the gateway that was set last on any of them."""
    size = generation.ports_per_gateway
    for port_id, port in ports.items():
        siblings = [other for other_id, other in ports.items() if other_id // size == port_id // size]
        gateway = port["gateway"]
        if gateway and not IPV4.reaches(port, gateway) and any(IPV4.reaches(other, gateway) for other in siblings):
            port["gateway"] = None
            port["unread"].append("gateway")


def add_ports(
    runner: Runner, install: Install, inventory: Inventory, conf_text: str, query_tls: bool, gaps: Gaps
) -> None:
    """Set `port` on each chip that has a RoCE port, and `ub` on each that has UB ports.

    A chip gets one query at a time, since it may answer a second with "busy".
    """
    generation = inventory.generation
    if generation is None or generation.fabric is None:
        return
    by_id = {chip[generation.node_id]: chip for chip in inventory.chips if chip[generation.node_id] is not None}
    if not by_id:
        return
    try:
        tool = HccnTool(runner, install)
    except HostError as error:
        gaps.error("port", "all ports", error)
        return
    meant = conf.meant_settings(conf_text)
    tls_keys = {line.port for line in conf.parse(conf_text) if line.is_seen and line.key == "tls_enable"}

    def read_roce(port_id: int) -> Facts | None:
        reader = PortReader(tool, port_id, gaps)
        extra = meant.get(port_id, set()) - {"tls"}
        reader.read_settings(generation, extra | {"tls"} if query_tls or port_id in tls_keys else extra)
        reader.read_link(inventory.net_health.get(port_id))
        if not reader.exists:
            return None
        if "tls" not in reader.port:
            reader.port["tls"] = None
            reader.port["unread"].append("tls")
            gaps.skip("tls", f"port {port_id} tls", _TLS_LEFT_OUT)
        return reader.port

    def read_ub(port_id: int) -> Facts | None:
        def ask(what: str, parse: Callable[[str], Facts]) -> Facts | None:
            try:
                return tool.query(parse, "-g", f"-{what}", "-i", port_id)
            except HostError as error:
                (gaps.skip if isinstance(error, UnsupportedError) else gaps.error)(
                    "port", f"NPU {port_id} {what}", error
                )
                return None

        info = ask("dev_info", output.parse_dev_info)
        if info and not query_tls:
            gaps.skip("tls", f"NPU {port_id} tls", _TLS_LEFT_OUT)
        return info and {"tls": None, **info, **((query_tls and ask("tls", output.parse_tls)) or {})}

    is_roce = generation.fabric == ROCE
    found = dict(zip(by_id, runner.each(read_roce if is_roce else read_ub, by_id)))
    if is_roce:
        disown_shared_gateways({port_id: port for port_id, port in found.items() if port}, generation)
    for port_id, chip in by_id.items():
        chip["port" if is_roce else "ub"] = found[port_id]
