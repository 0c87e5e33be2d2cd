"""The incidents as the reports show them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import TypedDict

from ...module_utils._facts.repair import Incident, Part
from .._fleet.folding import folded
from .._fleet.text import counted, listed, printable
from .._incidents.ledger import Ledger
from .._incidents.opening import key_of
from .._incidents.proof import PROVEN, UNCHECKED, Ruling
from .._incidents.reminders import next_command
from .._incidents.review import Review
from .._incidents.sight import label

_MAX_LINES, _MAX_RANGES = 3, 8


class Shown(TypedDict):
    host: str
    rule: str
    part: Part
    serial: str | None
    since: str
    # `open`, or how this run has closed it.
    state: str
    why: str
    command: str | None


def _shown(name: str, incident: Incident, ruling: Ruling, command: str | None) -> Shown:
    basis = incident["basis"]
    return {
        "host": name,
        "rule": incident["rule"],
        "part": basis["part"],
        "serial": next(iter(basis["serials"]), None),
        "since": basis["since"],
        "state": ruling.kind if ruling.closes else "open",
        "why": printable(ruling.why),
        "command": command,
    }


def shown(review: Review, ledger: Ledger) -> Iterator[Shown]:
    """Yields this run's incidents, and the open ones of the inventory's other hosts."""
    for host, incident, __, ruling in review.items:
        yield _shown(host.name, incident, ruling, review.commands.get((host.name, key_of(incident))))
    away = Ruling(UNCHECKED, "the host is outside this run")
    for name in review.view.unseen:
        for incident in ledger.hosts.get(name, {}).get("incidents", ()):
            if name not in review.incidents and not incident["closed"]:
                rule = review.rule(incident["rule"])
                yield _shown(name, incident, away, next_command(incident, rule, away, [name]) if rule else None)


def notes(incidents: Sequence[Shown], narrowed: Sequence[str], judged: Collection[str]) -> list[str]:
    """Returns lines for the console and the page on a narrow run, and on the incidents that have closed."""
    lines = []
    away = {it["host"] for it in incidents if it["host"] not in judged}
    if narrowed and judged:
        more = f". Incidents are open on {folded(away, _MAX_RANGES)}" if away else ""
        lines.append(f"This run is narrow: {'; '.join(narrowed)}{more}")
    if proven := [it for it in incidents if it["state"] == PROVEN]:
        where = folded({it["host"] for it in proven}, _MAX_RANGES)
        lines.append(f"Proven gone on {where}: {listed(dict.fromkeys(it['rule'] for it in proven), 4)}")
    others = [it for it in incidents if it["state"] not in ("open", PROVEN)]
    lines += [f"Closed {it['rule']} of {label(it['part'])} on {it['host']}: {it['why']}" for it in others[:_MAX_LINES]]
    if len(others) > _MAX_LINES:
        lines.append(f"Closed {counted(len(others) - _MAX_LINES, 'more incident')}")
    return lines
