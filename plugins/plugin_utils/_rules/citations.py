"""Adds what a host's own logs say to a finding that names no cause."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from ...module_utils._facts.testimony import Statement
from ...module_utils._testimony.statements import KINDS
from .._fleet.host import Host
from .engine import FleetOutcome, Hit, Rule

SAYS = " says: "
# Of each source.
_MAX_QUOTES = 4


def quoted(statement: Statement) -> str:
    times = f" ({statement['count']} times)" if statement["count"] > 1 else ""
    return f"{statement['source']}{SAYS}{statement['text']}{times}"


def _weight(statement: Statement) -> tuple[int, bool]:
    return KINDS.index(statement["kind"]), statement["part"] == "pcie"


def _quotes(host: Host, parts: Collection[str]) -> Iterator[str]:
    """Yields the weightiest and latest statements of each source."""
    testimony = host.system.get("testimony")
    if not testimony:
        return
    chosen: list[Statement] = []
    for statements in (testimony["installer"], testimony["kernel"], testimony["counters"], testimony["units"]):
        own = [one for one in statements or () if one["part"] in parts]
        # A unit's lines have no time, and start with the cause.
        own.sort(key=lambda one: -(one["second"] or 0))
        chosen += sorted(own, key=_weight)[:_MAX_QUOTES]
    yield from map(quoted, sorted(chosen, key=_weight))


def with_citations(rule: Rule, outcomes: FleetOutcome) -> FleetOutcome:
    """Follows a host's first hit of each message with one for each quote. They become one finding."""
    cited = set()
    for host, outcome in outcomes:
        yield host, outcome
        if isinstance(outcome, Hit) and (host.name, outcome.message) not in cited:
            cited.add((host.name, outcome.message))
            parts = rule.cites if outcome.cites is None else outcome.cites
            if parts:
                yield from ((host, replace(outcome, evidence=quote)) for quote in _quotes(host, parts))
