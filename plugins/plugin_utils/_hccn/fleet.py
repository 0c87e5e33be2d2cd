"""Checks the device network plan of a whole fleet, before any host is touched."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ...module_utils._hccn.declared import ports_to_settings
from ...module_utils._hccn.settings import FAMILIES
from ...module_utils._host.errors import Facts
from .._fleet.host import Host
from .._fleet.text import listed
from .declaration import Declaration, declare, merged_ports

_OUTSIDE_HINT = ". A host outside this run needs its own hccn_host_index or, if it has no ports, hccn_rails: []"


def check_plan(hosts: list[Host], others: dict[str, Facts]) -> tuple[list[str], list[str]]:
    """Problems and notes. `others` holds the settings of inventory hosts that have no facts."""
    declarations = {host.name: declare(host) for host in hosts}
    problems = [f"{name}: {problem}" for name, found in declarations.items() for problem in found.problems]
    noted: dict[str, list[str]] = defaultdict(list)
    for name, found in declarations.items():
        for note in found.notes:
            noted[note].append(name)

    wanted = {name: found.wanted for name, found in declarations.items() if not found.obstacle}
    unmatched = {host.name: host.settings for host in hosts if declarations[host.name].obstacle}
    for name, settings in {**others, **unmatched}.items():
        try:
            wanted[name], causes = ports_to_settings(merged_ports(name, settings, None), None)
        except ValueError as error:
            causes = [str(error)]
        for cause in causes[:1]:
            noted[f"not compared in full, because {cause}"].append(name)
    problems += _duplicates(hosts, wanted)
    problems += _mixed_families(hosts, declarations)
    return problems, [f"{listed(names, 4)}: {note}" for note, names in noted.items()]


def _duplicates(hosts: list[Host], wanted: dict[str, dict[int, Facts]]) -> Iterator[str]:
    owners: dict[str, list[tuple[str, int]]] = defaultdict(list)
    gateways = set()
    for name, ports in wanted.items():
        for port_id, values in ports.items():
            for family in FAMILIES:
                gateways.add(values.get(family.gateway))
                if family.address in values:
                    owners[values[family.address]].append((name, port_id))
    changing = {host.name for host in hosts}
    for address, places in owners.items():
        if any(name in changing for name, __ in places):
            shown = listed((f"{name} port {port_id}" for name, port_id in places), 4, " and ")
            if len(places) > 1:
                unprobed = any(name not in changing for name, __ in places)
                yield f"{address} is declared twice: for {shown}{_OUTSIDE_HINT * unprobed}"
            elif address in gateways:
                yield f"{address} is declared for {shown}, and is the gateway of other ports"

    for address, holder, place in _kept_addresses(hosts, wanted):
        for name, port_id in owners.get(address, ()):
            if name in changing and not (name == holder.name and _may_refuse(holder)):
                hint = ", whose host is busy and may keep it" if _may_refuse(holder) else ""
                yield f"{address} is declared for {name} port {port_id}, but live on {holder.name} port {place}{hint}"


def _may_refuse(host: Host) -> bool:
    return not host.settings["hccn_allow_busy"] and any(chip["pids"] != [] for chip in host.chips.values())


def _kept_addresses(hosts: list[Host], wanted: dict[str, dict[int, Facts]]) -> Iterator[tuple[str, Host, int]]:
    """The live addresses that this run may not replace, each with its host and port."""
    for host in hosts:
        replaced = {} if _may_refuse(host) else wanted.get(host.name, {})
        for port_id, port in host.ports.items():
            for family in FAMILIES:
                if port.get(family.address) and family.address not in replaced.get(port_id, {}):
                    yield port[family.address], host, port_id


def _mixed_families(hosts: list[Host], declarations: dict[str, Declaration]) -> Iterator[str]:
    only: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for host in hosts:
        ports = declarations[host.name].wanted.values()
        versions = [family.version for family in FAMILIES if any(family.address in values for values in ports)]
        if len(versions) == 1:
            only[host.npu["generation"]][versions[0]].append(host.name)
    for generation, names in only.items():
        if len(names) > 1:
            yield (
                f"{generation} hosts mix address families, which HCCL refuses with EI0001: IPv4 on"
                f" {listed(names[4], 4)} and IPv6 on {listed(names[6], 4)}. Converge separate fabrics with --limit"
            )
