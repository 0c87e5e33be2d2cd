"""Reads the live state of the chips' own network ports."""

from __future__ import annotations

from functools import partial
from typing import Callable, Collection, TypeVar

from .._facts.npu import Port, Ub
from .._host.errors import Gaps, Refusal, UnsupportedError
from .._host.tools import Runner, UnresponsiveError
from .._npu.generations import ROCE, Generation
from .._npu.install import Install
from .._npu.inventory import Inventory
from . import conf, output
from .read_only import without_writing
from .settings import IPV4, ipv6, policy_table
from .tool import HccnTool

Value = TypeVar("Value")

QUIET_NET_HEALTH = ("Success", "Init")
_TLS_LEFT_OUT = "the query would write tls_enable_N to /etc/hccn.conf; set probe_query_tls: true to allow it"


class PortReader:
    """Fills one RoCE port's facts. A name in `unread` is null for lack of a reading, not because it is unset."""

    def __init__(self, tool: HccnTool, port_id: int, gaps: Gaps) -> None:
        self._tool, self._id, self._gaps = tool, port_id, gaps
        self.stuck = False
        self.exists = True
        self.port: Port = {
            "address": None,
            "netmask": None,
            "gateway": None,
            "mtu": None,
            "link": None,
            "speed_mbps": None,
            "net_health": None,
            "tls": None,
            "lldp": None,
            "unread": [],
        }

    def _read(self, names: str, parse: Callable[[str], Value], query: str) -> Value | None:
        """Runs one query. `names` are the keys that its answer fills, with spaces between."""
        what = f"port {self._id} {names.split()[0]}"
        try:
            if not self.stuck:
                return self._tool.query(parse, "-i", self._id, *query.split())
        except UnsupportedError as error:
            if "address" in names.split():
                self.exists, self.stuck = False, True
            else:
                self._gaps.skip("port", what, error)
        except UnresponsiveError as error:
            self.stuck = True
            self._gaps.error("port", f"{what} and its later settings", error)
        except Refusal as error:
            self._gaps.error("port", what, error)
        self.port["unread"] += names.split()
        return None

    def _read_address(self, generation: Generation, may_have_both: bool) -> None:
        port, read = self.port, self._read
        port["address"], port["netmask"] = read("address netmask", output.parse_ip, "-ip -g") or (None, None)
        if generation.ipv6 and (port["address"] is None or may_have_both):
            found = read("ipv6_address ipv6_prefix_length", output.parse_ipv6, "-ip -inet6 -g")
            port["ipv6_address"], port["ipv6_prefix_length"] = found or (None, None)

    def read_briefly(self, generation: Generation, net_health: str | None) -> None:
        """Reads only the address and the link, which a port can lose at any time. Each query takes about 200 ms."""
        port = self.port
        self._read_address(generation, may_have_both=False)
        port["link"], port["net_health"] = self._read("link", output.parse_link, "-link -g"), net_health
        if net_health not in (None, *QUIET_NET_HEALTH):
            self._read_netdetect(bool(port["address"]), bool(port.get("ipv6_address")))
        port["unread"] += ["gateway", "mtu", "speed_mbps", "tls", "lldp", *([] if net_health else ["net_health"])]
        port["is_brief"] = True

    def read_settings(self, generation: Generation, extra: Collection[str]) -> None:
        """Reads address, gateway and MTU, and those of the other settings that `extra` names."""
        port, read = self.port, self._read
        self._read_address(generation, any(name.startswith("ipv6") for name in extra))
        port["gateway"] = read("gateway", output.parse_gateway, "-gateway -g")
        port["mtu"] = read("mtu", output.parse_mtu, "-mtu -g")
        if port.get("ipv6_address") or "ipv6_gateway" in extra:
            port["ipv6_gateway"] = read(
                "ipv6_gateway", partial(output.parse_gateway, decode=ipv6), "-gateway -inet6 -g"
            )
        self._read_netdetect("netdetect" in extra, "ipv6_netdetect" in extra)
        if "tls" in extra:
            port["tls"], port["certificates"] = read("tls", output.parse_tls_state, "-tls -g") or (None, None)
        else:
            port["unread"].append("tls")
        if "pfc" in extra:
            port["pfc"] = read("pfc", output.parse_pfc, "-pfc -g")
        if "dscp_to_tc" in extra:
            port["dscp_to_tc"] = read("dscp_to_tc", output.parse_dscp, "-dscp_to_tc -g")
        if "policy_sources" in extra:
            table = policy_table(self._id)
            port["policy_sources"] = read("policy_sources", partial(output.parse_rules, table=table), "-ip_rule -g")
            port["policy_routes"] = read("policy_routes", output.parse_routes, f"-ip_route -g table {table}")

    def _read_netdetect(self, of_ipv4: bool, of_ipv6: bool) -> None:
        if of_ipv4 and "netdetect" not in self.port:
            self.port["netdetect"] = self._read("netdetect", output.parse_netdetect, "-netdetect -g")
        if of_ipv6 and "ipv6_netdetect" not in self.port:
            parse = partial(output.parse_netdetect, decode=ipv6)
            self.port["ipv6_netdetect"] = self._read("ipv6_netdetect", parse, "-netdetect -inet6 -g")

    def read_link(self, net_health: str | None) -> None:
        port, read = self.port, self._read
        port["link"] = read("link", output.parse_link, "-link -g")
        port["net_health"] = net_health or read("net_health", output.parse_net_health, "-net_health -g")
        if port["net_health"] not in (None, *QUIET_NET_HEALTH):
            # A failed check means something only where it has a target.
            self._read_netdetect(bool(port["address"]), bool(port.get("ipv6_address")))
        if port["link"] == "UP":
            port["speed_mbps"] = read("speed_mbps", output.parse_speed, "-speed -g")
            port["lldp"] = read("lldp", output.parse_lldp, "-lldp -g")


def disown_shared_gateways(ports: dict[int, Port], generation: Generation) -> None:
    """Marks a sibling's gateway as unread. Ports that share a default route all report the one that was set last."""
    size = generation.ports_per_gateway
    for port_id, port in ports.items():
        siblings = [other for other_id, other in ports.items() if other_id // size == port_id // size]
        gateway = port["gateway"]
        if gateway and not IPV4.reaches(port, gateway) and any(IPV4.reaches(other, gateway) for other in siblings):
            port["gateway"] = None
            port["unread"].append("gateway")


def add_ports(
    runner: Runner,
    install: Install,
    inventory: Inventory,
    conf_text: str,
    query_tls: bool,
    health: bool,
    gaps: Gaps,
    is_brief: bool = False,
) -> None:
    """Sets `port` on each chip that has a RoCE port, and `ub` on each that has UB ports.

    A chip gets one query at a time, since it may answer a second with "busy".
    """
    generation = inventory.generation
    if generation is None or generation.fabric is None:
        return
    ids = ((chip[generation.node_id], chip) for chip in inventory.chips)
    by_id = {port_id: chip for port_id, chip in ids if port_id is not None}
    if not by_id:
        return
    try:
        tool = HccnTool(runner, install)
    except Refusal as error:
        gaps.error("port", "all ports", error)
        return
    meant = conf.meant_settings(conf_text)
    tls_keys = {line.port for line in conf.parse(conf_text) if line.is_seen and line.key == "tls_enable"}
    add_tls = partial(_add_tls_unwritten, runner, tool, health, gaps)

    def read_roce_briefly(port_id: int) -> Port | None:
        reader = PortReader(tool, port_id, gaps)
        reader.read_briefly(generation, inventory.net_health.get(str(port_id)))
        return reader.port if reader.exists else None

    def read_roce(port_id: int) -> Port | None:
        reader = PortReader(tool, port_id, gaps)
        extra = meant.get(port_id, set()) - {"tls"}
        asks_tls = query_tls or port_id in tls_keys
        reader.read_settings(generation, extra | {"tls"} if asks_tls else extra)
        reader.read_link(inventory.net_health.get(str(port_id)))
        if reader.exists and not asks_tls and not reader.stuck:
            add_tls(reader.port, f"port {port_id}", f"-i {port_id} -tls -g")
            if reader.port["tls"] is not None:
                reader.port["unread"].remove("tls")
        reader.port.setdefault("certificates", None)
        if reader.stuck:
            stuck.append(port_id)
        return reader.port if reader.exists else None

    stuck: list[int] = []
    if generation.fabric == ROCE:
        for chip, port in zip(by_id.values(), runner.each(read_roce_briefly if is_brief else read_roce, by_id)):
            chip["port"] = port
        disown_shared_gateways({port_id: chip["port"] for port_id, chip in by_id.items() if chip["port"]}, generation)
    else:
        for chip, ub in zip(by_id.values(), runner.each(partial(_read_ub, tool, query_tls, add_tls, gaps), by_id)):
            chip["ub"] = ub
    if health:
        # A host compiles what it imports at each run.
        from .link_health import LinkReader

        readers = (LinkReader(tool, port_id, chip, gaps, port_id in stuck) for port_id, chip in by_id.items())
        runner.each(lambda reader: reader.read(generation, inventory.links), readers)


def _add_tls_unwritten(
    runner: Runner, tool: HccnTool, health: bool, gaps: Gaps, side: Port | Ub, part: str, query: str
) -> None:
    """Reads the switch where its query must not write. Nobody has asked for it, so a failure is no error."""
    if not health:
        gaps.skip("tls", f"{part} tls", _TLS_LEFT_OUT)
        return
    ask = partial(tool.query, output.parse_tls_state, *query.split())
    state = gaps.optional("tls", f"{part} tls", partial(without_writing, runner.files, ask))
    side["tls"], side["certificates"] = state or (None, None)


def _read_ub(
    tool: HccnTool, query_tls: bool, add_tls: Callable[[Ub, str, str], None], gaps: Gaps, chip_id: int
) -> Ub | None:
    def ask(what: str, parse: Callable[[str], Value]) -> Value | None:
        try:
            return tool.query(parse, "-g", f"-{what}", "-i", chip_id)
        except Refusal as error:
            report = gaps.skip if isinstance(error, UnsupportedError) else gaps.error
            report("port", f"NPU {chip_id} {what}", error)
            return None

    info = ask("dev_info", output.parse_dev_info)
    if info and query_tls:
        info["tls"], info["certificates"] = ask("tls", output.parse_tls_state) or (None, None)
    elif info:
        add_tls(info, f"NPU {chip_id}", f"-g -tls -i {chip_id}")
    return info
