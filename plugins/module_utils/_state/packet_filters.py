"""Saved iptables and nftables rules, as far as they concern a new TCP connection from a peer.

A condition that is not understood counts in the host's favour: such a rule may accept, and never drops.
"""

from __future__ import annotations

import ipaddress
import re
from typing import Iterable, Iterator, NamedTuple, Sequence

_EVERY_PORT = ((1, 65535),)
_VERDICTS = {"accept": True, "drop": False, "reject": False}


class FilterRule(NamedTuple):
    accepts: bool
    ports: Sequence[tuple[int, int]] = _EVERY_PORT
    # Without any, it is for all. An interface that ends in * is a prefix.
    interfaces: Sequence[str] = ()
    sources: Sequence[str] = ()


def port_ranges(text: str | None) -> Sequence[tuple[int, int]]:
    """Returns the ranges in the text. A variable or a named set may hold any port, and a service's name has none."""
    if text is None or text.startswith(("$", "@")):
        return _EVERY_PORT
    found = re.findall(r"(?<![\w-])(\d{1,5})(?:([-:])(\d{0,5}))?", text)
    return [(int(first), int(last or (65535 if dash else first))) for first, dash, last in found]


def _is_for_peers(rule: FilterRule, interface: str, subnets: list[str]) -> bool:
    def covers(source: str) -> bool:
        try:
            network = ipaddress.ip_network(source, False)
        except ValueError:
            return rule.accepts
        own = [ipaddress.ip_network(subnet) for subnet in subnets]
        if rule.accepts:
            return not own or any(network.version == 4 and network.overlaps(one) for one in own)
        return any(one[0] in network and one[-1] in network for one in own)

    names = (interface.startswith(name[:-1]) if name.endswith("*") else interface == name for name in rule.interfaces)
    return (not rule.interfaces or any(names)) and (not rule.sources or any(map(covers, rule.sources)))


def closed_ports(rules: Iterable[FilterRule], interface: str, subnets: list[str]) -> list[list[int]]:
    """Returns the ranges of closed ports. The first rule that has a port decides it."""
    spans = [(*span, rule.accepts) for rule in rules if _is_for_peers(rule, interface, subnets) for span in rule.ports]
    edges = sorted({edge for first, last, __ in spans for edge in (first, last + 1)})
    closed: list[list[int]] = []
    for start, end in zip(edges, edges[1:]):
        if not next((accepts for first, last, accepts in spans if first <= start <= last), True):
            closed.append([closed.pop()[0] if closed and closed[-1][1] == start - 1 else start, end - 1])
    return closed


def iptables(text: str, chains: Sequence[str]) -> list[FilterRule]:
    """Returns the rules of these chains in turn, followed by their policies."""
    table = "\n".join(re.findall(r"(?ms)^\*filter\b.*?(?:^COMMIT|\Z)", text))
    lines: dict[str, list[str]] = {}
    for chain, line in re.findall(r"(?m)^[ \t]*-A (\S+)(.*)", table):
        lines.setdefault(chain, []).append(re.sub(r'--comment (?:"(?:\\.|[^"\\])*"|\S+)', "", line))
    policies = [FilterRule(False) for chain in chains if re.search(rf"(?m)^:{chain} DROP\b", table)]
    return [*(rule for chain in chains for rule in _iptables_chain(lines, chain)), *policies]


def _iptables_chain(lines: dict[str, list[str]], chain: str) -> Iterator[FilterRule]:
    has_returned = False
    # Taking the lines out ends a loop of jumps, and a second visit would decide nothing new.
    for line in lines.pop(chain, ()):
        options = dict(re.findall(r"(?<!\S)(-[\w-]+)(?:[ \t]+([^-!\s]\S*))?", line))
        target = options.pop("-j", None) or options.pop("-g", "")
        protocol, state = options.pop("-p", "tcp"), options.pop("--ctstate", None) or options.pop("--state", "NEW")
        is_negated = "!" in line.split()
        if not is_negated and (protocol not in ("tcp", "6", "all") or "NEW" not in state):
            continue
        ports = port_ranges(options.pop("--dport", None) or options.pop("--dports", None))
        interfaces, sources = options.pop("-i", "").replace("+", "*").split(), options.pop("-s", "").split()
        own = FilterRule(True) if is_negated else FilterRule(True, ports, interfaces, sources)
        is_understood = not is_negated and set(options) <= {"-m", "--reject-with", "--syn"}
        has_returned |= target == "RETURN"
        verdict = _VERDICTS.get(target.lower())
        inner_rules = _iptables_chain(lines, target) if verdict is None else [FilterRule(verdict)]
        for inner in inner_rules:
            if inner.accepts or (is_understood and not has_returned):
                yield _within(own, inner)


def _within(outer: FilterRule, inner: FilterRule) -> FilterRule:
    both = ((max(one[0], other[0]), min(one[1], other[1])) for one in outer.ports for other in inner.ports)
    ports = [(first, last) for first, last in both if first <= last]
    return FilterRule(inner.accepts, ports, inner.interfaces or outer.interfaces, inner.sources or outer.sources)


def nftables(text: str) -> Iterator[list[FilterRule]]:
    """Yields the rules of each input chain, since a packet must pass them all."""
    text = re.sub(r'comment[ \t]+"[^"\n]*"|#.*', "", text)
    # Sets may span lines.
    text = re.sub(r"(?:port|saddr|iif|iifname|state)\s+\{[^{}]*\}", lambda match: " ".join(match[0].split()), text)
    for table in re.split(r"(?m)^\s*table\s+", text):
        if table.startswith(("ip6", "arp", "bridge")):
            continue
        for chain in re.findall(r"\bchain\s+\S+\s*\{((?:[^{}]|\{[^{}]*\})*)\}", table):
            if re.search(r"\bhook\s+input\b", chain):
                lines = (line for line in re.split(r"[;\n]", chain) if not re.match(r"\s*(type|policy)\b", line))
                rules = [rule for rule in map(_nftables_rule, lines) if rule]
                yield [*rules, FilterRule(not re.search(r"\bpolicy\s+drop\b", chain))]


def _nftables_rule(line: str) -> FilterRule | None:
    value = r"\s+(\{[^}]*\}|\S+)"
    parts = re.compile(rf"\b(tcp dport|th dport|ip saddr|iifname|iif|ct state|ip protocol|meta l4proto){value}")
    found = {key.split()[-1].replace("iifname", "iif"): text for key, text in parts.findall(line)}
    rest = re.sub(
        r"\b(?:counter(?: packets \d+ bytes \d+)?|log(?: prefix \"[^\"]*\")?|with .*)", "", parts.sub("", line)
    )
    words = rest.split()
    if "vmap" in found.values():
        # The usual map of states has no entry for new connections.
        return None if found.get("state") == "vmap" and "new" not in words else FilterRule(True)
    if "!=" in found.values():
        return FilterRule(True) if "accept" in words else None
    protocol = found.get("protocol") or found.get("l4proto") or "tcp"
    is_other = {"udp", "icmp", "icmpv6", "ip6", "igmp"} & set(words) or "tcp" not in protocol
    accepts = bool({"accept", "jump", "goto"} & set(words))
    if is_other or "new" not in found.get("state", "new") or not (accepts or words in (["drop"], ["reject"])):
        return None
    if not accepts and re.search("[$@]", line):
        return None
    interfaces, sources = (re.findall(r'[^\s,{}"]+', found.get(key, "")) for key in ("iif", "saddr"))
    interfaces = ["*" if name[0] in "$@" else name for name in interfaces]
    return FilterRule(accepts, port_ranges(found.get("dport")), interfaces, sources)
