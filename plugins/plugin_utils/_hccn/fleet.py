"""Checks the device network plan of a whole fleet, before any host is touched."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from ...module_utils._hccn.declared import ports_to_settings
from ...module_utils._hccn.settings import FAMILIES
from ...module_utils._host.errors import Facts, Refusal
from .._fleet.host import Host
from .._fleet.text import listed
from . import splits
from .declaration import Declaration, declare, merged_ports, refusal

_OUTSIDE_HINT = ". A host outside this run needs its own hccn_host_index or, if it has no ports, hccn_rails: []"
_SPLIT_HINT = (
    ". Jobs could not span the two parts. Clear the cause, or set hccn_allow_split: true for the hosts that move"
)
_NOT_IN_RUN = "not part of this run"


def check_plan(
    hosts: list[Host],
    others: Mapping[str, Facts],
    *,
    unreadable: Mapping[str, str] | None = None,
    failed: Collection[str] = (),
    in_other_batches: Collection[str] = (),
    drains: bool = False,
) -> tuple[list[str], list[str]]:
    """Problems and notes.

    `others` holds the settings of the inventory's hosts that have no facts, and `unreadable` says why some have none.
    Of these hosts, the run has lost the `failed` ones, and changes those `in_other_batches` at another time.
    """
    declarations = {host.name: declare(host) for host in hosts}
    problems = [f"{name}: {problem}" for name, found in declarations.items() for problem in found.problems]
    noted: dict[str, list[str]] = defaultdict(list)
    for name, found in declarations.items():
        for note in found.notes:
            noted[note].append(name)

    wanted = {name: found.wanted for name, found in declarations.items() if not found.obstacle}
    unmatched = {host.name: host.settings for host in hosts if declarations[host.name].obstacle}
    causes = {name: [cause] for name, cause in (unreadable or {}).items()}
    for name, settings in {**others, **unmatched}.items():
        try:
            wanted[name], causes[name] = ports_to_settings(merged_ports(name, settings, None), None)
        except Refusal as error:
            causes[name] = [str(error)]
    for name in filter(causes.get, causes):
        noted[f"not compared in full, because {causes[name][0]}"].append(name)

    matched = [host for host in hosts if host.name not in unmatched]
    changing = [host for host in matched if _is_readdressed(host, wanted[host.name])]
    held = _refusals(changing, wanted, drains=False)
    problems += _duplicates(hosts, wanted, held)
    problems += _mixed_families(hosts, declarations)

    reasons = {name: declarations[name].obstacle for name in unmatched}
    reasons.update(dict.fromkeys(failed, "unreachable, or its probe failed"))
    unseen = {
        name: splits.Unseen(reasons.get(name) or _NOT_IN_RUN, None if causes[name] else wanted[name])
        for name in causes.keys() - in_other_batches
    }
    consenting = {host.name for host in hosts if host.settings["hccn_allow_split"]}
    for split in splits.find(matched, wanted, _refusals(changing, wanted, drains) if drains else held, unseen):
        if lacking := [name for name in split.movers if name not in consenting]:
            problems.append(f"{listed(lacking, 4)} {split.text}{_SPLIT_HINT}")
        else:
            noted[f"hccn_allow_split allows a change that {split.text}"] += split.movers
    return problems, [f"{listed(names, 4)}: {note}" for note, names in noted.items()]


def _is_readdressed(host: Host, wanted: dict[int, Facts]) -> bool:
    return any(
        family.address in values and values[family.address] != host.ports.get(port_id, {}).get(family.address)
        for port_id, values in wanted.items()
        for family in FAMILIES
    )


def _refusals(hosts: list[Host], wanted: dict[str, dict[int, Facts]], drains: bool) -> dict[str, str]:
    found = {host.name: refusal(host, wanted[host.name], drains or host.settings["hccn_allow_busy"]) for host in hosts}
    return {name: reason for name, reason in found.items() if reason}


def _duplicates(hosts: list[Host], wanted: dict[str, dict[int, Facts]], held: dict[str, str]) -> Iterator[str]:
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

    for address, holder, place in _kept_addresses(hosts, wanted, held):
        for name, port_id in owners.get(address, ()):
            if name in changing and not (name == holder.name and name in held):
                hint = f", which may keep it: {held[holder.name]}" if holder.name in held else ""
                yield f"{address} is declared for {name} port {port_id}, but live on {holder.name} port {place}{hint}"


def _kept_addresses(
    hosts: list[Host], wanted: dict[str, dict[int, Facts]], held: dict[str, str]
) -> Iterator[tuple[str, Host, int]]:
    """The live addresses that this run may not replace, each with its host and port."""
    for host in hosts:
        replaced = {} if host.name in held else wanted.get(host.name, {})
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
