"""Runs each rule on the hosts that have the facts which it reads."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from .._fleet.host import Host
from .citations import with_citations
from .engine import FleetOutcome, Hit, LeftOut, Rule, probed
from .readings import Lack, lack_of_earlier, lacks_of

# The facts of this many hosts, and what was parsed from them, stay in the caches from one rule to the next.
_HOSTS_AT_ONCE = 16


def outcomes(hosts: Sequence[Host], rules: Sequence[Rule]) -> Iterator[tuple[Rule, Host, Hit | LeftOut]]:
    """Yields each hit and each left-out check, in the order of the rules."""
    # By path, the hosts that lack the fact.
    lacks: dict[str, dict[str, Lack]] = {path: {} for rule in rules for path in rule.reads}
    ready: list[list[tuple[Host, Hit | LeftOut]]] = [[] for __ in rules]
    for start in range(0, len(hosts), _HOSTS_AT_ONCE):
        some = hosts[start : start + _HOSTS_AT_ONCE]
        for host in probed(some):
            for path, lack in lacks_of(host, lacks).items():
                lacks[path][host.name] = lack
        for rule, found in zip(rules, ready):
            if rule.is_per_host:
                found.extend(_of_rule(rule, some, lacks))
    for rule, found in zip(rules, ready):
        for host, outcome in found if rule.is_per_host else _of_rule(rule, hosts, lacks):
            yield rule, host, outcome


def _of_rule(rule: Rule, hosts: Sequence[Host], lacks: Mapping[str, Mapping[str, Lack]]) -> FleetOutcome:
    """Runs the rule, and lists it as left out where a host lacks one of its facts or an earlier reading."""
    able, lacking = [], [lacks[path] for path in rule.reads if lacks[path]]
    for host in hosts:
        can_run = True
        for by_host in lacking:
            lack = by_host.get(host.name)
            if lack:
                can_run &= not lack.is_absent
                if rule.about(host):
                    yield host, lack.outcome
        if can_run and rule.needs_earlier and not host.failure:
            outcome = lack_of_earlier(host, rule.reads) if rule.about(host) else None
            if outcome:
                yield host, outcome
            can_run = host.has_earlier
        if can_run:
            able.append(host)
    yield from with_citations(rule, rule.check(able))
