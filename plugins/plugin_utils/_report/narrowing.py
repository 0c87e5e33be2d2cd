"""How a run has seen less than the inventory, and what is still known of the rest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from .._fleet.host import Host
from .._fleet.settings import Settings
from .._fleet.text import counted
from .._incidents.ledger import Ledger, Verdict
from .._incidents.review import Review, is_blocking
from .._rules.engine import BLOCKING

RULE_CHOICES = ("gate_rules", "gate_skip_rules")


def narrowed_once(settings: Settings, extra_variables: Collection[str]) -> list[str]:
    """In the inventory these are the site's policy. As extra variables they are for one run."""
    narrows = {name: settings.get(name) for name in RULE_CHOICES} | {"probe_health": not settings.get("probe_health")}
    return [name for name, does in narrows.items() if does and settings and name in extra_variables]


def _narrowing(host: Host, extra_variables: Collection[str]) -> set[str]:
    return {*narrowed_once(host.settings, extra_variables), *["gate_rules"] * bool(host.settings.get("gate_rules"))}


def reasons(hosts: Sequence[Host], inventory: Collection[str], extra_variables: Collection[str]) -> Iterator[str]:
    if outside := len(set(inventory).difference(host.name for host in hosts)):
        yield f"it leaves out {outside} of the inventory's {counted(len(inventory), 'host')}"
    if unprobed := sum(bool(host.failure) for host in hosts):
        yield f"it could not probe {counted(unprobed, 'host')}"
    for name in sorted({name for host in hosts for name in _narrowing(host, extra_variables)}):
        yield f"{name} leaves out checks"


def last_verdicts(ledger: Ledger, review: Review, extra_variables: Collection[str], oldest: str) -> dict[str, Verdict]:
    """Of the whole inventory. What this run has not looked at stays as the ledger has it."""
    judgement, now = review.view.judgement, review.view.now.isoformat()
    found: Mapping[str, set[tuple[str, str]]] = defaultdict(set)
    for finding in judgement.findings:
        for name in finding["hosts"]:
            found[name].add((finding["rule"], finding["severity"]))
    for host in judgement.hosts:
        entry = ledger.hosts.setdefault(host.name, {})
        unproven = {it["rule"]: it["severity"] for it in review.incidents[host.name].values() if is_blocking(it)}
        before = entry.get("verdict") or {"time": now, "findings": list(unproven.items())}
        for rule, severity in before["findings"] if host.failure or _narrowing(host, extra_variables) else ():
            may_warn = severity not in BLOCKING and (rule, host.name) in judgement.raw
            found[host.name].update([(rule, severity)] if host.failure or rule in unproven or may_warn else [])
        time = before["time"] if narrowed_once(host.settings, extra_variables) else now
        entry["verdict"] = {"time": time, "findings": sorted(found[host.name])}
    names = {*review.view.inventory, *(host.name for host in judgement.hosts)}
    return {
        name: entry["verdict"]
        for name, entry in ledger.hosts.items()
        if name in names and "verdict" in entry
        if entry["verdict"]["time"] >= oldest or name in found or any(map(is_blocking, entry.get("incidents", ())))
    }
