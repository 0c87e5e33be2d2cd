"""What stays of an incident once the ledger has let it go, and of a warning that a part is getting worse."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...module_utils._facts.repair import Incident, Part
from ...module_utils._host.errors import excerpt
from .._fleet.host import Host
from .._history.parts import is_replaced
from .._rules.engine import BLOCKING, Hit
from .opening import key_of
from .sight import part_of
from .spells import Rows, seconds_of

WORSENING = "part-worsening"
_MAX_ENDED, _MAX_WORSENING, _MAX_EVIDENCE = 100, 16, 200


class PastIncident(NamedTuple):
    start: int
    end: int | None
    rule: str
    part: Part
    serials: Sequence[str | None]
    # As in `Closed`, or `returned` or `replaced` for one that a new incident has followed before a gate closed it.
    how: str | None

    @classmethod
    def of(cls, incident: Incident) -> PastIncident:
        basis, closed = incident["basis"], incident["closed"]
        end, how = (seconds_of(closed["time"]), closed["how"]) if closed else (None, None)
        return cls(seconds_of(basis["since"]), end, incident["rule"], basis["part"], basis["serials"], how)


class Worsening(NamedTuple):
    # When a gate first warned of it, and when last.
    start: int
    end: int
    # As the evidence begins, such as `NPU 3 port pcie_errors`.
    what: str
    serials: Sequence[str | None]
    evidence: str


def with_ended(rows: Rows, before: Iterable[Incident], after: Iterable[Incident]) -> Rows:
    """Adds a row for each incident that has blocked, and that has lapsed or made way for a new one."""
    ended, present = list(rows), {key_of(it): it["basis"] for it in after}
    for incident in before:
        basis, successor = incident["basis"], present.get(key_of(incident))
        if incident["severity"] not in BLOCKING or (successor and successor["since"] == basis["since"]):
            continue
        past = PastIncident.of(incident)
        if successor and not incident["closed"]:
            how = "replaced" if is_replaced(successor["serials"], basis["serials"]) else "returned"
            past = past._replace(end=seconds_of(basis["seen"]), how=how)
        if all(
            (it.start, it.rule, it.part) != (past.start, *key_of(incident)) for it in map(PastIncident._make, ended)
        ):
            ended.append(list(past))
    return ended[-_MAX_ENDED:]


def with_worsening(rows: Rows, host: Host, hits: Iterable[Hit]) -> Rows:
    time = int(host.read_at.timestamp())
    known = {(it.what, *it.serials): it for it in map(Worsening._make, rows)}
    for hit in hits:
        what, __, evidence = hit.evidence.partition(": ")
        named = (
            it for it in host.parts if it.device == part_of(hit.devices[0]) and f"{what} ".startswith(f"{it.name} ")
        )
        serials = max((it.serials for it in named), key=len, default=[])
        new = Worsening(time, time, what, list(serials), excerpt(evidence, _MAX_EVIDENCE))
        old = known.get((what, *serials), new)
        known[(what, *serials)] = old if time < old.end else new._replace(start=old.start)
    return [list(it) for it in sorted(known.values(), key=lambda it: it.end)[-_MAX_WORSENING:]]
