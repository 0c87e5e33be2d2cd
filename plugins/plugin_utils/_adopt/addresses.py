"""Declares each host's addresses: by rails where a pattern fits, by host where none does, and not at all in doubt."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...module_utils._hccn.declared import DeclaredPort
from ...module_utils._hccn.settings import FAMILIES, Family, live_values
from .._fleet.host import Host
from .._hccn.plan import plan
from .._rules.judgement import Finding
from .._rules.links import is_addressed
from .majority import QUORUM, grouped, is_batch
from .numbering import index_of
from .patterns import Addressed, Pattern, PatternSearch, addressed
from .wishes import Remarks, Wish, declaring, hosts_of, worse_off

ADDRESS_RULES = ("hccn-duplicate-address", "hccn-file-live", "hccn-gateway", "link-address", "peer-subnet")
# What these only warn of may fail once the ports are declared.
FILE_RULES = ("hccn-file-live", "hccn-gateway", "hccn-syntax")
_OF_ROUTES = ("policy_routes", "routed_networks", "subnet_route")


def site_has_addresses(host: Host) -> bool:
    given = {"hccn_ports", "hccn_rails", "hccn_index_rule"}.intersection(host.settings["given"])
    return bool(given or host.settings["deployer"] or host.settings["old_deployer"])


def _plain(port: DeclaredPort, family: Family) -> str:
    return str(port[family.address]).partition("/")[0]


def _exact_ports(one: Addressed) -> list[DeclaredPort] | None:
    """Returns the declaration with which converge would change nothing, if there is one."""
    defaults: dict[str, Any] = dict(one.host.settings["hccn_defaults"] or {})
    of_routes = {key: defaults.get(key) for key in _OF_ROUTES}
    for extra in ({}, {"policy_routes": False}) if of_routes["policy_routes"] is None else ({},):
        ports = [{**port.declared, **extra} for port in one.ports.values()]
        found = plan(declaring(one.host, hccn_ports=ports, hccn_defaults=of_routes), findings_only=True)
        if ports and not (found.changes or found.problems):
            return ports
    return None


class AddressWishes:
    """`findings` are those of a gate without the adopted source."""

    def __init__(self, hosts: Sequence[Host], findings: Sequence[Finding], doubts: Remarks) -> None:
        self._faulty, self._twice = hosts_of(findings, *ADDRESS_RULES), hosts_of(findings, ADDRESS_RULES[0])
        self._holders: dict[object, set[str]] = defaultdict(set)
        for host in hosts:
            for values in (*map(live_values, host.ports.values()), *host.stored_ports.values()):
                for family in FAMILIES:
                    self._holders[values.get(family.address)].add(host.name)
        self.wishes: dict[str, Wish] = {}
        self._claims: dict[str, list[str]] = {}
        self._exact: dict[str, list[DeclaredPort] | None] = {}
        free = [host for host in hosts if host.ports and not site_has_addresses(host)]
        with_flaws = hosts_of(findings, *FILE_RULES)
        flawed = [host for host in free if host.name in with_flaws]
        spared = worse_off(flawed, [declaring(host, hccn_mend_file=True) for host in flawed], FILE_RULES)
        # converge takes one family for a generation.
        for generation in grouped(
            (host for host in free if host.name not in spared), lambda host: host.npu["generation"]
        ):
            ports = [port for host in generation for port in host.ports.values()]
            family = max(FAMILIES, key=lambda family: sum(bool(port.get(family.address)) for port in ports))
            for kind in grouped(generation, lambda host: host.build):
                self._settle([addressed(host, family) for host in kind], family)
        while rivals := self._rivals():
            for name in rivals:
                del self.wishes[name], self._claims[name]
        left = (host for host in free if host.name not in self.wishes and any(map(is_addressed, host.ports.values())))
        doubts.add("no addresses are declared, because they are faulty or not fully read. Adopt again later", left)

    def _rivals(self) -> list[str]:
        """Returns the hosts with an address that another is declared too, or keeps. Converge would refuse the fleet."""
        uses = Counter(address for own in self._claims.values() for address in own)
        kept = {address for address, names in self._holders.items() if not names <= self._claims.keys()}
        return [name for name, own in self._claims.items() if any(uses[it] > 1 or it in kept for it in own)]

    def _settle(self, kind: list[Addressed], family: Family) -> None:
        self._exact.update((one.host.name, _exact_ports(one)) for one in kind)
        voters = [one for one in kind if self._exact[one.host.name] and one.host.name not in self._twice]
        search = PatternSearch(kind, family)
        sound = [one for one in voters if one.host.name not in self._faulty]
        patterns = search.by_names(voters) or search.by_indexes(sound)
        unrouted = sum("policy_routes" in (self._exact[one.host.name] or [{}])[0] for one in voters)
        if 2 * unrouted >= len(voters) or is_batch(unrouted, len(voters) - unrouted):
            for rail in (rail for pattern in patterns for rail in pattern.rails):
                rail["policy_routes"] = False
        followers = {name for pattern in patterns for name in pattern.followers}
        others = Counter(bool(one.ports) for one in kind if one.host.name not in followers)
        for one in kind:
            is_rare = not is_batch(others[bool(one.ports)], len(followers))
            name, exact = one.host.name, self._exact[one.host.name]
            if any(self._put_on(pattern, one, index) for pattern, index in self._places(one, patterns, is_rare)):
                continue
            if exact and name not in self._faulty:
                self.wishes[name] = Wish("by_host", own={"hccn_ports": exact})
                self._claims[name] = [_plain(port, family) for port in exact]

    def _places(self, one: Addressed, patterns: list[Pattern], is_rare: bool) -> Iterator[tuple[Pattern, int | None]]:
        """Yields where the host may belong, the likeliest first."""
        host, size = one.host, len(one.host.ports)
        named = [(pattern, index_of(host, pattern.rule)) for pattern in patterns]
        yield from (place for place in named if host.name in place[0].followers and place[1] is not None)
        yield from (place for place in named if 2 * len(place[0].matching(one, place[1])) >= size)
        for pattern in patterns if size > 1 and host.settings["hccn_host_index"] is None else ():
            index = pattern.shown_index(one)
            own = [key for key in pattern.matching(one, index) if self._is_free(one.ports[key].declared, pattern, host)]
            if 2 * len(own) > size:
                yield pattern, index
        # With one port, nothing but the other hosts can tell a stray address from a chosen one.
        is_outvoted = is_rare and (not one.ports or (size == 1 and any(len(it.followers) >= QUORUM for it in patterns)))
        if is_outvoted or (is_rare and host.name in self._faulty):
            yield from named if len(named) == 1 else ()

    def _is_free(self, port: DeclaredPort, pattern: Pattern, host: Host) -> bool:
        return self._holders[_plain(port, pattern.family)] <= {host.name}

    def _put_on(self, pattern: Pattern, one: Addressed, index: int | None) -> bool:
        """Declares the rails for the host, unless converge might then do harm."""
        host, planned = one.host, pattern.planned(index)
        if not set(host.ports) <= set(planned) or any(port.get("dhcp") for port in host.stored_ports.values()):
            return False
        moving = set(host.ports).difference(pattern.matching(one, index))
        if host.errors("listing", "port") if moving else not self._exact[host.name]:
            return False
        if not all(self._is_free(planned[key], pattern, host) for key in moving):
            return False
        wish = Wish(
            "rails", {"hccn_rails": pattern.rails, **({"hccn_index_rule": pattern.rule} if pattern.rule else {})}
        )
        is_ruled = index == index_of(host, pattern.rule)
        self.wishes[host.name] = wish if is_ruled else replace(wish, own={"hccn_host_index": index})
        self._claims[host.name] = [_plain(planned[key], pattern.family) for key in host.ports]
        return True
