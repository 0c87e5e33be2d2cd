"""How a run has seen less than the inventory, and what is still known of the rest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from .._fleet.host import Host
from .._fleet.settings import Settings
from .._fleet.text import counted
from .._incidents.ledger import LastVerdict, Ledger
from .._incidents.review import Review, is_blocking
from .._rules.engine import BLOCKING

RULE_CHOICES = ("gate_rules", "gate_skip_rules")


def narrowed_once(settings: Settings, extra_variables: Collection[str]) -> list[str]:
    """Returns the extra variables that leave out checks in this run. In the inventory they are the site's policy."""
    narrows = {name: settings.get(name) for name in RULE_CHOICES} | {"probe_health": not settings.get("probe_health")}
    return [name for name, does in narrows.items() if does and settings and name in extra_variables]


def _narrowing(host: Host, extra_variables: Collection[str]) -> set[str]:
    names = set(narrowed_once(host.settings, extra_variables))
    return names | {"gate_rules"} if host.settings.get("gate_rules") else names


def reasons(hosts: Sequence[Host], inventory: Collection[str], extra_variables: Collection[str]) -> Iterator[str]:
    if outside := len(set(inventory).difference(host.name for host in hosts)):
        yield f"it leaves out {outside} of the inventory's {counted(len(inventory), 'host')}"
    if unprobed := sum(bool(host.failure) for host in hosts):
        yield f"it could not probe {counted(unprobed, 'host')}"
    for name in sorted({name for host in hosts for name in _narrowing(host, extra_variables)}):
        yield f"{name} leaves out checks"


def last_verdicts(
    ledger: Ledger, review: Review, extra_variables: Collection[str], oldest: str
) -> dict[str, LastVerdict]:
    """Returns the latest verdict of each host of the inventory. What this run has not checked stays as it was."""
    judgement, now = review.view.judgement, review.view.now.isoformat()
    found: Mapping[str, set[tuple[str, str]]] = defaultdict(set)
    for finding in judgement.findings:
        for name in finding["hosts"]:
            found[name].add((finding["rule"], finding["severity"]))
    for host in judgement.hosts:
        entry = ledger.hosts.setdefault(host.name, {})
        unproven = {it["rule"]: it["severity"] for it in review.incidents[host.name].values() if is_blocking(it)}
        before = entry.get("verdict") or {"time": now, "findings": list(unproven.items())}
        is_narrow = bool(_narrowing(host, extra_variables))
        for rule, severity in before["findings"]:
            may_warn = severity not in BLOCKING and (rule, host.name) in judgement.raw
            if host.failure or (is_narrow and (rule in unproven or may_warn)):
                found[host.name].add((rule, severity))
        time = before["time"] if narrowed_once(host.settings, extra_variables) else now
        entry["verdict"] = {"time": time, "findings": sorted(found[host.name])}
    names = {*review.view.inventory, *(host.name for host in judgement.hosts)}
    return {
        name: entry["verdict"]
        for name, entry in ledger.hosts.items()
        if name in names and "verdict" in entry
        if entry["verdict"]["time"] >= oldest or name in found or any(map(is_blocking, entry.get("incidents", ())))
    }
