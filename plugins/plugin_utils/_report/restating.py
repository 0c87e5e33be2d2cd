"""Brings a gate's report up to date with what quarantine, release or repair has done since. The verdicts stay."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from .._fleet.host import Host
from .._fleet.text import printable
from .._incidents.ledger import Ledger
from .._incidents.onsets import OWN_WORK
from .._incidents.opening import key_of
from .._rules import fences
from .._rules.engine import BLOCKING
from .._rules.judgement import Finding, Judgement
from .._rules.policy import Policy
from . import holds
from .document import Report


def _is_restated(rule_id: str, severity: str) -> bool:
    """Where the site makes these rules block, they are part of a verdict."""
    return rule_id in OWN_WORK and severity not in BLOCKING


def _as_held(host: Host, ledger: Ledger) -> Host:
    entry = ledger.hosts.get(host.name, {})
    return replace(host, hold=entry.get("hold"), system={**host.system, "fences": entry.get("fences", [])})


def _merge(findings: list[Finding], names: Collection[str], news: Sequence[Finding]) -> list[Finding]:
    """Returns the findings, in which `news` replace what the rules of our own work had said of these hosts."""
    merged = {(it["message"], it["severity"], it["fix"]): it for it in news}
    for old in (it for it in findings if _is_restated(it["rule"], it["severity"])):
        for name in (name for name in old["hosts"] if name not in names):
            key = (old["message"], old["severity"], old["fix"])
            same = merged.setdefault(key, {**old, "hosts": [], "evidence": {}, "devices": {}})
            same["hosts"].append(name)
            same["evidence"][name] = old["evidence"][name]
            if name in old.get("devices", ()):
                same.setdefault("devices", {})[name] = old["devices"][name]
    return [*(it for it in findings if not _is_restated(it["rule"], it["severity"])), *merged.values()]


def restate(report: Report, ledger: Ledger, acted_on: Sequence[Host], inventory: Collection[str]) -> None:
    """Also corrects these hosts' last verdicts in the ledger, from which the metrics count."""
    hosts = [_as_held(host, ledger) for host in acted_on if not host.failure]
    judged = Judgement(hosts, fences.RULES.rules, Policy(hosts, inventory=inventory)).findings
    news = [it for it in judged if _is_restated(it["rule"], it["severity"])]
    for host in hosts:
        if verdict := ledger.hosts.get(host.name, {}).get("verdict"):
            own = {(it["rule"], it["severity"]) for it in news if host.name in it["evidence"]}
            verdict["findings"] = sorted(own.union((a, b) for a, b in verdict["findings"] if not _is_restated(a, b)))
    report["findings"] = _merge(report["findings"], {host.name for host in hosts}, news)
    for shown in (it for it in report["incidents"] if it["state"] == "open"):
        for incident in ledger.hosts.get(shown["host"], {}).get("incidents", ()):
            if key_of(incident) == (shown["rule"], shown["part"]) and (end := incident["closed"]):
                shown.update({"state": end["how"], "why": printable(end["why"]), "command": None})
    report["out"] = list(holds.shown(ledger, inventory, report["incidents"]))
