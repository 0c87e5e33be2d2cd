"""Finds the hosts whose fingerprints differ from those of like hosts. Each distinct text is parsed only once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from ...module_utils._fingerprint.text import ABSENT, PRESENT, items_of
from .._fleet.host import Host
from .._fleet.text import listed
from .alike import SHARED_VARIABLES
from .engine import WARN, FleetOutcome, Hit, LeftOut, RuleSet, probed, runs_jobs

RULES = RuleSet(about=runs_jobs, compares_peers=True, needs_peers=True)

_LEAST_PEERS, _AGREEING_SHARE = 5, 0.8
# Two batches of hardware, or the two sides of a roll. More usual values than this follow racks or places.
_MAX_CAMPS = 2
# On hosts with NPUs, peer-software and peer-hccl have already said it.
_JUDGED_ELSEWHERE = {"kernel osrelease", *(f"variable {name}" for name in SHARED_VARIABLES)}


class Oddity(NamedTuple):
    item: str
    value: str
    # What the others have, in words.
    usual: str


def _small(peers: int) -> int:
    """Returns the most hosts that are a small minority. More are a batch of their own."""
    return min(peers // _LEAST_PEERS, max(peers // 20, 3))


def _model(host: Host) -> str | None:
    return items_of(host.system["fingerprint"].get("machine") or "").get("product_name")


@RULES.for_fleet(
    "odd-host",
    "Set these hosts up as their peers are. If the difference is meant, waive it.",
    reads=("system.fingerprint",),
)
def _odd_host(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns once of each small minority among five or more like hosts, and lists its settings that differ."""
    groups: dict[Hashable, list[Host]] = defaultdict(list)
    for host in filter(runs_jobs, probed(hosts)):
        groups[host.build, _model(host)].append(host)
    for peers in groups.values():
        if len(peers) >= _LEAST_PEERS:
            yield from _minorities(peers)
        else:
            yield from ((host, LeftOut(f"it needs {_LEAST_PEERS} like hosts in one run")) for host in peers)


def _minorities(peers: Sequence[Host]) -> FleetOutcome:
    by_name = {host.name: host for host in peers}
    # By the hosts that they single out, and then by host.
    minorities: dict[frozenset[str], dict[str, list[Oddity]]] = defaultdict(lambda: defaultdict(list))
    for section in sorted({section for host in peers for section in host.system["fingerprint"]}):
        for odd in _odd_items(section, peers):
            own = minorities[frozenset(odd)]
            for name, oddity in odd.items():
                own[name].append(oddity)
    for names, own in sorted(minorities.items(), key=lambda entry: len(entry[0])):
        items = [oddity.item for oddity in own[min(names)]]
        if peers[0].npu["devices"] and _JUDGED_ELSEWHERE.issuperset(items):
            continue
        message = f"A few hosts differ from like hosts in {listed(items, 3)}"
        for name, oddities in own.items():
            who = f"{name} alone has" if len(names) == 1 else f"{name}, as one of {len(names)} hosts, has"
            for item, value, usual in oddities:
                yield by_name[name], Hit(message, f"{who} {_worded(item, value)}; {usual}", WARN)


def _worded(item: str, value: str) -> str:
    return {ABSENT: f"no {item}", PRESENT: item}.get(value, f"{item}={value}")


def _odd_items(section: str, peers: Sequence[Host]) -> Iterator[dict[str, Oddity]]:
    """Yields, for each item that has a small minority, its hosts by name."""
    texts = defaultdict(list)
    for host in peers:
        text = host.system["fingerprint"].get(section, "")
        if text is not None:
            texts[text].append(host.name)
    read = [name for names in texts.values() for name in names]
    if len(texts) == 1 or len(read) < _LEAST_PEERS:
        return
    # By item and value, the hosts.
    holders: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for text, names in texts.items():
        for item, value in items_of(text).items():
            holders[item][value] += names
    yield from filter(None, (_judged(f"{section} {item}", values, read) for item, values in holders.items()))


def _judged(item: str, values: dict[str, list[str]], read: Sequence[str]) -> dict[str, Oddity]:
    total, counts = len(read), {value: len(names) for value, names in values.items()}
    counts[ABSENT] = total - sum(counts.values())
    usual = {value: count for value, count in counts.items() if count > _small(total)}
    if len(usual) > _MAX_CAMPS or not total * _AGREEING_SHARE <= sum(usual.values()) < total:
        return {}
    if ABSENT not in usual:
        present = {name for names in values.values() for name in names}
        values = {**values, ABSENT: [name for name in read if name not in present]}
    words = {ABSENT: "lack it", PRESENT: "have it"}
    others = " and ".join(f"{count} like hosts {words.get(value, f'have {value}')}" for value, count in usual.items())
    return {
        name: Oddity(item, value, others) for value, names in values.items() if value not in usual for name in names
    }
