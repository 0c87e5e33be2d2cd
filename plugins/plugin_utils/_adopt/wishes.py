"""What each part of an adoption gives to the inventory source."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, cast

from .._fleet.host import Host
from .._fleet.settings import Settings
from .._rules.catalogue import RULES
from .._rules.judgement import Finding, Judgement


@dataclass(frozen=True)
class Wish:
    """The variables for one host. An empty wish keeps those of other hosts away from it."""

    # The name of its group, without the prefix.
    stem: str = "undeclared"
    shared: dict[str, Any] = field(default_factory=dict)
    own: dict[str, Any] = field(default_factory=dict)
    remark: str = ""


class Remarks:
    """The hosts of each sentence for a person."""

    def __init__(self) -> None:
        self.hosts: dict[str, list[str]] = defaultdict(list)

    def add(self, text: str, hosts: Iterable[Host]) -> None:
        for host in hosts:
            self.hosts[text].append(host.name)


def declaring(host: Host, **variables: object) -> Host:
    """Returns the host with these settings. It keeps what has been parsed from the facts."""
    changed = copy(host)
    changed.settings = cast(Settings, {**host.settings, **variables})
    return changed


def judged(hosts: Sequence[Host], rule_ids: Collection[str]) -> list[Finding]:
    """Returns what the gate's own rules find."""
    return Judgement(hosts, (rule for rule in RULES if rule.id in rule_ids)).findings


def worse_off(before: Sequence[Host], after: Sequence[Host], rule_ids: Collection[str]) -> set[str]:
    """Returns the hosts that get a new or graver finding only because more is declared."""
    old, new = (
        {(name, it["message"], it["severity"]) for it in judged(hosts, rule_ids) for name in it["hosts"]}
        for hosts in (before, after)
    )
    return {name for name, *__ in new - old}


def hosts_of(findings: Iterable[Finding], *rule_ids: str) -> set[str]:
    return {name for finding in findings if finding["rule"] in rule_ids for name in finding["hosts"]}
