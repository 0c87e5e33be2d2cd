"""iptables and nftables rules, as far as they concern a new TCP connection over IPv4.

A condition that is not understood may hold or not. A port is closed only if no way through the rules accepts it.
"""

from __future__ import annotations

import ipaddress
import re
from functools import lru_cache
from typing import Callable, Iterator, NamedTuple, Sequence

ACCEPT, DROP, RETURN = "ACCEPT", "DROP", "RETURN"
EVERY_PORT = ((1, 65535),)
# A set of ports is a number with one bit for each.
_ALL = (1 << 65536) - 2
# A program decides about what is queued.
_VERDICTS = {"accept": ACCEPT, "queue": ACCEPT, "nfqueue": ACCEPT, "drop": DROP, "reject": DROP, "return": RETURN}
_NFT_VALUE = r"\s+(\{[^}]*\}|[^\s!<>=&]\S*)"
_NFT_MATCH = re.compile(rf"\b(?:tcp|th|ip|ct|meta)\s+(dport|saddr|state|protocol|l4proto){_NFT_VALUE}")
_NFT_INTERFACE = re.compile(rf"\b(?:meta\s+)?iif(?:name)?{_NFT_VALUE}")
_NFT_NEUTRAL = re.compile(r"\b(?:counter(?: packets \d+ bytes \d+)?|log(?: prefix)?|meta nfproto ipv4)")
_NFT_OTHER = re.compile(r"(?<!\S)(?:udp|sctp|dccp|icmp|icmpv6|igmp|ip6|nfproto ipv6|status dnat)(?!\S)")


class FilterRule(NamedTuple):
    # A verdict, or a chain.
    target: str
    ports: Sequence[tuple[int, int]] = EVERY_PORT
    # Without any, it is for all. An interface that ends in * is a prefix.
    interfaces: Sequence[str] = ()
    sources: Sequence[str] = ()
    is_understood: bool = True
    # What the target does not decide leaves this chain too.
    is_goto: bool = False


class Filter(NamedTuple):
    rules: Sequence[FilterRule]
    # It parses a chain on demand, since most of a Kubernetes node's chains are never reached.
    chain: Callable[[str], Sequence[FilterRule]] = lambda _name: ()


def port_ranges(text: str | None) -> Sequence[tuple[int, int]]:
    """Returns the ranges in the text. A variable or a named set may hold any port, and a service's name has none."""
    if text is None or re.search("[$@]", text):
        return EVERY_PORT
    found = re.findall(r"(?<![\w-])(\d{1,5})(?:([-:])(\d{0,5}))?", text)
    return [(int(first), int(last or (65535 if dash else first))) for first, dash, last in found]


def _applies(rule: FilterRule, interface: str, own: list[ipaddress.IPv4Network]) -> bool | None:
    """Returns whether the rule is for the interface's subnets, and None if it may be, or is for a part of them."""
    names = (interface.startswith(name[:-1]) if name.endswith("*") else interface == name for name in rule.interfaces)
    if rule.interfaces and not any(names):
        return False
    try:
        sources = [ipaddress.IPv4Network(source, False) for source in rule.sources if ":" not in source]
    except ValueError:
        return None
    if not rule.sources or any(one.subnet_of(source) for one in own for source in sources):
        return rule.is_understood or None
    return None if not own or any(source.overlaps(one) for one in own for source in sources) else False


def closed_ports(packet_filter: Filter, interface: str, subnets: list[str]) -> list[list[int]]:
    """Returns the ranges of ports that are closed to the subnets on this interface."""
    own = list(map(ipaddress.IPv4Network, subnets))
    fates = {ACCEPT: (_ALL, 0), DROP: (0, 0), RETURN: (0, _ALL)}

    def fate(rules: Sequence[FilterRule]) -> tuple[int, int]:
        """Returns the ports that the rules may accept, and those that they may leave undecided."""
        accepted, returned, going_on = 0, 0, _ALL
        for rule in rules:
            applies = _applies(rule, interface, own)
            if applies is False:
                continue
            if rule.target not in fates:
                # The first value ends a loop of jumps.
                fates[rule.target] = fates[ACCEPT]
                fates[rule.target] = fate(packet_filter.chain(rule.target))
            ports, (taken, undecided) = going_on & _port_set(rule.ports), fates[rule.target]
            accepted |= ports & taken
            if rule.is_goto or rule.target == RETURN:
                returned, undecided = returned | ports & undecided, 0
            if applies:
                going_on &= ~ports | undecided
        return accepted, returned | going_on

    accepted, undecided = fate(packet_filter.rules)
    bits = f"{_ALL & ~(accepted | undecided):b}"[::-1]
    return [[run.start(), run.end() - 1] for run in re.finditer("1+", bits)]


def _port_set(ranges: Sequence[tuple[int, int]]) -> int:
    ports = 0
    for first, last in ranges:
        ports |= (2 << last) - (1 << first) if first <= last else 0
    return ports


def iptables(text: str, chains: Sequence[str]) -> Filter:
    """Returns a filter that runs these chains in turn, and then their policies."""
    table = "\n".join(re.findall(r"(?ms)^\*filter\b.*?(?:^COMMIT|\Z)", text))
    lines: dict[str, list[str]] = {}
    for chain, line in re.findall(r"(?m)^[ \t]*(?:\[\d+:\d+\] )?-A (\S+)(.*)", table):
        lines.setdefault(chain, []).append(line)
    policies = [FilterRule(DROP) for chain in chains if re.search(rf"(?m)^:{chain} DROP\b", table)]

    # A target such as LOG decides nothing, like an empty chain.
    @lru_cache(maxsize=None)
    def rules_of(chain: str) -> list[FilterRule]:
        return [rule for line in lines.get(chain, ()) for rule in _iptables_rule(line)]

    return Filter([*map(FilterRule, chains), *policies], rules_of)


def _iptables_rule(line: str) -> Iterator[FilterRule]:
    line = re.sub(r'--(?:comment|log-prefix) (?:"(?:\\.|[^"\\])*"|\S+)', "", line)
    line, negations = re.subn(r"(?<!\S)![ \t]+-[\w-]+|-[\w-]+[ \t]+![ \t]+(?!-)", "", line)
    options = dict(re.findall(r"(?<!\S)(-[\w-]+)(?:[ \t]+([^-\s]\S*))?", line))
    is_goto, target = "-g" in options, options.pop("-j", None) or options.pop("-g", "")
    protocol, state = options.pop("-p", "tcp"), options.pop("--ctstate", None) or options.pop("--state", "NEW")
    if protocol.lower() in ("tcp", "6", "all") and "NEW" in state:
        ports = port_ranges(options.pop("--dport", None) or options.pop("--dports", None))
        interfaces = options.pop("-i", "").replace("+", "*").split()
        sources = options.pop("-s", "").replace(",", " ").split()
        is_understood = not negations and set(options) <= {"-m", "--reject-with", "--syn"}
        verdict = _VERDICTS.get(target.lower(), target) if target.isupper() else target
        yield FilterRule(verdict, ports, interfaces, sources, is_understood, is_goto)


def nftables_tables(text: str) -> list[str]:
    """Returns the tables that can filter IPv4 on its way in or through."""
    tables = re.split(r"(?m)^[ \t]*(?=table\s)", text)
    idle = re.compile(r"table\s+(?:ip6|arp|bridge)\s|[^{]*\{\s*flags dormant")
    return [table for table in tables if re.search(r"hook\s+(?:input|forward)\b", table) and not idle.match(table)]


def nftables(text: str, hook: str) -> Iterator[Filter]:
    """Yields a filter for each chain on the hook, since a packet must pass them all."""
    for table in nftables_tables(text):
        bare = re.sub(r'comment[ \t]+"[^"\n]*"|(?<=prefix )"[^"\n]*"', "", table)
        bodies = dict(re.findall(r"\bchain\s+(\S+)\s*\{([^{}]*(?:\{[^{}]*\}[^{}]*)*)\}", bare))
        rules_of = _nftables_chains(bodies)
        for name, body in bodies.items():
            if re.search(rf"hook\s+{hook}\b", body):
                policy = DROP if re.search(r"\bpolicy\s+drop\b", body) else ACCEPT
                yield Filter([FilterRule(name), FilterRule(policy)], rules_of)


def _nftables_chains(bodies: dict[str, str]) -> Callable[[str], list[FilterRule]]:
    @lru_cache(maxsize=None)
    def rules_of(chain: str) -> list[FilterRule]:
        # A chain that was not found may accept anything. Sets may span lines.
        body = re.sub(r"\{[^{}]*\}", lambda match: re.sub(r"[;\s]+", " ", match[0]), bodies.get(chain, "accept"))
        lines = (line for line in re.split(r"[;\n]", body) if not re.match(r"\s*(type|policy)\b", line))
        return [rule for line in lines for one in _without_map(line) for rule in _nftables_rule(one)]

    return rules_of


def _without_map(line: str) -> list[str]:
    """Returns a rule for each entry of a verdict map. A named map or a chain without a name may accept anything."""
    entries = re.fullmatch(r"(.*)\bvmap \{(.*)\}.*", line)
    if entries:
        return [f"{entries[1]} {entry.replace(':', ' ')}" for entry in entries[2].split(",")]
    return ["accept"] if re.search(r"\bvmap\b|\b(?:jump|goto) \{", line) else [line]


def _nftables_rule(line: str) -> Iterator[FilterRule]:
    verdict = re.search(r"(?<!\S)(?:(jump|goto)\s+(\S+)|(accept|queue|drop|reject|return)(?!\S))", line)
    if not verdict:
        return
    # A concatenation is not understood, and neither is the value of a negation.
    rest = "?" if " . " in line else re.sub(rf"!={_NFT_VALUE}", "!=", line[: verdict.start()])
    found = dict(_NFT_MATCH.findall(rest))
    interfaces = re.findall(r'[^\s,{}"]+', " ".join(_NFT_INTERFACE.findall(rest)))
    is_open_ended = bool(re.search("[$@]", rest))
    rest = _NFT_NEUTRAL.sub("", _NFT_INTERFACE.sub("", _NFT_MATCH.sub("", rest)))
    is_tcp = re.search(r"tcp|\b6\b|[$@]", found.get("protocol") or found.get("l4proto") or "tcp")
    if is_tcp and re.search("new|[$@]", found.get("state", "new")) and not _NFT_OTHER.search(rest):
        yield FilterRule(
            verdict[2] or _VERDICTS[verdict[3]],
            port_ranges(found.get("dport")),
            ["*" if name[0] in "$@" else name for name in interfaces],
            re.findall(r"[^\s,{}]+", found.get("saddr", "")),
            not (is_open_ended or rest.strip()),
            verdict[1] == "goto",
        )
