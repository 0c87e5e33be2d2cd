"""The gate's rules, as they apply before a host's turn and after it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime, timezone
from typing import Literal

from ...module_utils._host.errors import excerpt
from .._fleet.host import Host
from .._fleet.text import printable
from .._incidents.ledger import Ledger
from .._incidents.proof import View
from .._incidents.review import Review
from .._rules.catalogue import RULES
from .._rules.engine import FAIL, Hit, Rule
from .._rules.judgement import Judgement
from .._rules.site import site_rules

_LINK_READINGS: tuple[Literal["optics", "link_history", "counters"], ...] = ("optics", "link_history", "counters")
LINK_READERS = [rule for rule in RULES if {f"npu.devices.port.{name}" for name in _LINK_READINGS} & set(rule.reads)]


def _reviewed(hosts: Sequence[Host], rules: Iterable[Rule], inventory: Collection[str]) -> Review:
    """Judges hosts and reviews their incidents. One that needs peers outside the wave is left to the fleet's gate."""
    view = View(Judgement(hosts, rules), inventory, datetime.now(timezone.utc))
    return Review(view, counts=lambda rule: not rule.needs_peers)


def _blocking(review: Review, counts: Callable[[Host, Rule, Hit], bool]) -> dict[str, str]:
    """Returns the gravest finding that blocks each host, of those that `counts` accepts."""
    causes: dict[str, str] = {}
    for host, rule, hit in sorted(review.view.judgement.blocks, key=lambda block: block[2].severity != FAIL):
        if counts(host, rule, hit):
            causes.setdefault(host.name, printable(f"{rule.id}: {hit.message} ({excerpt(hit.evidence, 300)})"))
    return causes


def before(hosts: Sequence[Host], work: Mapping[str, Collection[str]]) -> dict[str, str]:
    """Returns, by host, a fault that its planned work cannot fix and that so keeps it out of the roll."""

    def counts(host: Host, rule: Rule, hit: Hit) -> bool:
        own, fixed_by = work[host.name], rule.fixed_by if hit.fixed_by is None else hit.fixed_by
        # Without a driver, nothing can be said of the NPUs, nor of what converge will have to do.
        is_blind = "driver" in own and not host.npu["installed_driver_version"]
        if is_blind and (fixed_by or not rule.reads or any(path.startswith("npu") for path in rule.reads)):
            return False
        return set(own).isdisjoint(fixed_by)

    rules = (rule for rule in RULES if not (rule.compares_peers or rule.needs_idle))
    return _blocking(_reviewed(hosts, rules, {host.name for host in hosts}), counts)


def forget_sound_links(host: Host) -> None:
    """Drops the links' readings if no rule objects to them. They are a third of the facts, and no plan needs them."""
    if host.failure or any(port["link"] != "UP" for port in host.ports.values()):
        return
    if not Judgement([host], LINK_READERS).findings:
        for port, name in itertools.product(host.ports.values(), _LINK_READINGS):
            port.pop(name, None)


def after(
    hosts: Sequence[Host], peers: Sequence[Host], is_in_service: bool, ledger: Ledger, inventory: Collection[str]
) -> dict[str, str]:
    """Returns what blocks each host after its change. It opens incidents, so that a later roll cannot overlook them."""
    names = {host.name for host in hosts}
    rules = (rule for rule in (*RULES, *site_rules(hosts)) if not (is_in_service and rule.needs_idle))
    ledger.recall(hosts, inventory)
    review = _reviewed([*peers, *hosts], rules, inventory)
    for host in hosts:
        ledger.note(host, review.incidents[host.name].values())
    return _blocking(review, lambda host, _rule, _hit: host.name in names)
