"""Checks the device network plan of a whole fleet, before any host is touched."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from ...module_utils._hccn.declared import ports_to_settings
from ...module_utils._hccn.settings import FAMILIES, PortValues
from ...module_utils._host.errors import Refusal
from .._fleet.host import Host
from .._fleet.settings import Settings
from .._fleet.text import listed
from . import splits
from .declaration import Declaration, declare, merged_ports, refusal

_OUTSIDE_HINT = ". A host outside this run needs its own hccn_host_index or, if it has no ports, hccn_rails: []"
_SPLIT_HINT = (
    ". Jobs could not span the two parts. Clear the cause, or set hccn_allow_split: true for the hosts that move"
)
_NOT_IN_RUN = "not part of this run"
_UNKNOWN = (
    "not read in this run, and no device address is declared or remembered, so an address that is given out now may be"
    " in use there. Run the gate on the whole inventory"
)
_NOT_CHOSEN = "npufleet_converge_roles leaves out hccn"


def check_plan(
    hosts: list[Host],
    others: Mapping[str, Settings],
    *,
    unreadable: Mapping[str, str] | None = None,
    failed: Collection[str] = (),
    in_other_batches: Collection[str] = (),
    without_role: Collection[str] = (),
    drains: bool = False,
    remembered: Mapping[str, Collection[str]] | None = None,
) -> tuple[list[str], list[str]]:
    """Returns the problems and the notes.

    `others` holds the settings of the inventory's hosts that have no facts, and `unreadable` says why some have none.
    Of these hosts, the run has lost the `failed` ones, and changes those `in_other_batches` at another time.
    It never changes those `without_role`, whether they have facts or not.
    `remembered` has the device addresses that each host had when a gate last read them.
    """
    declarations = {host.name: declare(host) for host in hosts}
    chosen = [host for host in hosts if host.name not in without_role]
    problems = [f"{host.name}: {problem}" for host in chosen for problem in declarations[host.name].problems]
    noted: dict[str, list[str]] = defaultdict(list)
    for host in chosen:
        for note in declarations[host.name].notes:
            noted[note].append(host.name)

    wanted = {name: found.wanted for name, found in declarations.items() if not found.obstacle}
    unmatched = {host.name: host.settings for host in hosts if declarations[host.name].obstacle}
    causes = {name: [cause] for name, cause in (unreadable or {}).items()}
    for name, settings in {**others, **unmatched}.items():
        try:
            wanted[name], causes[name] = ports_to_settings(merged_ports(name, settings, None), None)
        except Refusal as error:
            causes[name] = [str(error)]
    spared = {name: found.problems for name, found in declarations.items() if name in without_role}
    for name, lines in {**spared, **causes}.items():
        if lines:
            noted[f"not compared in full, because {lines[0]}"].append(name)

    matched = [host for host in hosts if host.name not in unmatched]
    changing = [host for host in matched if _is_readdressed(host, wanted[host.name])]
    unchanged = dict.fromkeys(spared, _NOT_CHOSEN)
    held = {**_refusals(changing, wanted, drains=False), **unchanged}
    problems += _duplicates(hosts, {host.name for host in chosen}, wanted, held)
    problems += _mixed_families(chosen, declarations)

    given = {key: place for host in chosen for key, place in _new_addresses(host, wanted.get(host.name, {})).items()}
    unread = {*causes, *(host.name for host in hosts if host.errors("listing", "port"))}
    last_seen = {name: own for name, own in (remembered or {}).items() if name in unread}
    problems += _taken_earlier(given, last_seen, hosts)
    unknown = sorted(name for name in causes if name not in last_seen and not _has_address(wanted.get(name, {})))
    warnings = [f"WARN {listed(unknown, 4)}: {_UNKNOWN}"] if given and unknown else []

    reasons = {name: declarations[name].obstacle for name in unmatched}
    reasons.update(dict.fromkeys(failed, "unreachable, or its probe failed"))
    reasons.update(dict.fromkeys(without_role, _NOT_CHOSEN))
    unseen = {
        name: splits.Unseen(reasons.get(name) or _NOT_IN_RUN, None if causes[name] else wanted[name])
        for name in causes
        if name in without_role or name not in in_other_batches
    }
    consenting = {host.name for host in hosts if host.settings["hccn_allow_split"]}
    behind = {**_refusals(changing, wanted, drains), **unchanged} if drains else held
    for split in splits.find(matched, wanted, behind, unseen):
        if lacking := [name for name in split.movers if name not in consenting]:
            problems.append(f"{listed(lacking, 4)} {split.text}{_SPLIT_HINT}")
        else:
            noted[f"hccn_allow_split allows a change that {split.text}"] += split.movers
    return problems, [*warnings, *(f"{listed(names, 4)}: {note}" for note, names in noted.items())]


def _is_readdressed(host: Host, wanted: dict[int, PortValues]) -> bool:
    return any(
        family.address in values and values[family.address] != splits.live(host, port_id).get(family.address)
        for port_id, values in wanted.items()
        for family in FAMILIES
    )


def _has_address(ports: dict[int, PortValues]) -> bool:
    return any(family.address in values for values in ports.values() for family in FAMILIES)


def _live_addresses(host: Host) -> set[object]:
    return {port.get(family.address) for port in host.ports.values() for family in FAMILIES}


def _new_addresses(host: Host, wanted: dict[int, PortValues]) -> dict[str, tuple[str, int]]:
    """Returns the addresses that the host is about to get, each with the host's name and the port."""
    live = _live_addresses(host)
    declared = ((values.get(family.address), key) for key, values in wanted.items() for family in FAMILIES)
    return {address: (host.name, key) for address, key in declared if address and address not in live}


def _taken_earlier(
    given: Mapping[str, tuple[str, int]], last_seen: Mapping[str, Collection[str]], hosts: list[Host]
) -> Iterator[str]:
    # An address that this run has seen on a port is judged by that.
    live = set().union(*map(_live_addresses, hosts))
    for holder, addresses in last_seen.items():
        for address in addresses:
            if address not in given or address in live:
                continue
            name, port_id = given[address]
            if name != holder:
                yield (
                    f"{address} is declared for {name} port {port_id}, but was last seen on {holder}, which this run"
                    f" has not read. If {holder} no longer has it, run the gate there, or take it out of the inventory"
                )


def _refusals(hosts: list[Host], wanted: dict[str, dict[int, PortValues]], drains: bool) -> dict[str, str]:
    found = {host.name: refusal(host, wanted[host.name], drains or host.settings["hccn_allow_busy"]) for host in hosts}
    return {name: reason for name, reason in found.items() if reason}


def _duplicates(
    hosts: list[Host], changing: set[str], wanted: dict[str, dict[int, PortValues]], held: dict[str, str]
) -> Iterator[str]:
    owners: dict[str, list[tuple[str, int]]] = defaultdict(list)
    gateways = set()
    for name, ports in wanted.items():
        for port_id, values in ports.items():
            for family in FAMILIES:
                gateways.add(values.get(family.gateway))
                if family.address in values:
                    owners[values[family.address]].append((name, port_id))
    probed = {host.name for host in hosts}
    for address, places in owners.items():
        if any(name in changing for name, __ in places):
            shown = listed((f"{name} port {port_id}" for name, port_id in places), 4, " and ")
            if len(places) > 1:
                hint = _OUTSIDE_HINT if any(name not in probed for name, __ in places) else ""
                yield f"{address} is declared twice: for {shown}{hint}"
            elif address in gateways:
                yield f"{address} is declared for {shown}, and is the gateway of other ports"

    for address, holder, place in _kept_addresses(hosts, wanted, held):
        for name, port_id in owners.get(address, ()):
            if name in changing and not (name == holder.name and name in held):
                hint = f", which may keep it: {held[holder.name]}" if holder.name in held else ""
                yield f"{address} is declared for {name} port {port_id}, but live on {holder.name} port {place}{hint}"


def _kept_addresses(
    hosts: list[Host], wanted: dict[str, dict[int, PortValues]], held: dict[str, str]
) -> Iterator[tuple[str, Host, int]]:
    """Yields the live addresses that this run may not replace, each with its host and port."""
    for host in hosts:
        replaced = {} if host.name in held else wanted.get(host.name, {})
        for port_id, port in host.ports.items():
            for family in FAMILIES:
                address = port.get(family.address)
                if address and family.address not in replaced.get(port_id, {}):
                    yield address, host, port_id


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
