"""Names the slow ports and switches, and says where the pairs cannot tell."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._fleet.burn_in_record import FabricKind, PortVerdict
from .evidence import WITNESSES, Evidence, LoadedPort, SpeedLimits, Trial

# With fewer hosts on it, a switch is no likelier a cause than they are.
_HOSTS_AGAINST_A_SWITCH = 3


class FabricFault(NamedTuple):
    kind: FabricKind
    switches: list[str]
    trials: list[Trial]


class Blame(NamedTuple):
    verdicts: list[PortVerdict]
    fabric: list[FabricFault]
    # Slow pairs of good ports, which no fault explains.
    unexplained: list[Trial]
    evidence: Evidence


def blame(ports: Sequence[LoadedPort], trials: Sequence[Trial], limits: SpeedLimits) -> Blame:
    known = Evidence(ports, trials, limits)
    fast_kinds = {ports[index].peers for index in known.good}
    # Where no port is fast, nothing points at one switch.
    doubted = [index for index in known.slow_with if ports[index].peers in fast_kinds]
    fabric = [*_slow_switches(known, doubted), *_slow_uplinks(known)]
    slow_switches = {fault.switches[0] for fault in fabric if fault.kind == "switch"}

    def verdict(index: int, port: LoadedPort) -> PortVerdict:
        if index in known.good:
            return "good"
        if index not in known.best:
            return "untested"
        if port.leaf in slow_switches:
            return "fabric"
        if known.is_slow_port(index):
            return "slow"
        is_one_of_many = len(known.slow_with[index]) >= WITNESSES and port.peers not in fast_kinds
        return "floor" if is_one_of_many and known.best[index] else "undecided"

    explained = {trial for fault in fabric for trial in fault.trials}
    unexplained = [it for it in known.slow if it not in explained and known.good.issuperset((it.one, it.other))]
    return Blame([verdict(*entry) for entry in enumerate(ports)], fabric, unexplained, known)


def _slow_switches(known: Evidence, doubted: list[int]) -> Iterator[FabricFault]:
    """Yields a fault for each switch that has several hosts and no fast port."""
    ports, hosts, trials = known.ports, defaultdict(set), defaultdict(list)
    for index in doubted:
        hosts[ports[index].leaf].add(ports[index].host)
    for trial in known.slow:
        for leaf in dict.fromkeys((ports[trial.one].leaf, ports[trial.other].leaf)):
            trials[leaf].append(trial)
    for leaf in sorted(filter(None, hosts.keys() - {ports[index].leaf for index in known.good})):
        if len(hosts[leaf]) >= _HOSTS_AGAINST_A_SWITCH:
            yield FabricFault("switch", [leaf], trials[leaf])


def _slow_uplinks(known: Evidence) -> Iterator[FabricFault]:
    crossings = {leaf: own for leaf, own in sorted(known.slow_crossings.items()) if leaf not in known.sound_leaves}
    named = [FabricFault("uplinks", [leaf], own) for leaf, own in crossings.items() if known.has_slow_uplinks(leaf)]
    yield from named
    explained = {trial for fault in named for trial in fault.trials}
    left = ([trial for trial in own if trial not in explained] for own in crossings.values())
    if trials := sorted({trial for own in left if len(own) >= WITNESSES for trial in own}):
        yield FabricFault("path", sorted({leaf for it in trials for leaf in known.crossed(it.one, it.other)}), trials)
