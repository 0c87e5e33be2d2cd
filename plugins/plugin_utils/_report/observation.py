"""What one gate adds to the long memory of each host, for fleet_report."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

from ...module_utils._facts.repair import Incident
from ...module_utils._repair.records import OUT
from ...module_utils._rollout.journal import RUNNING
from .._fleet.host import Host
from .._incidents import spells
from .._incidents.archive import WORSENING, PastIncident, with_worsening
from .._incidents.ledger import Ledger, LedgerEntry
from .._incidents.review import Review
from .._incidents.spells import ABSENT, BLOCKED, LONGEST_GAP, PLANNED, ROLL, SERVICE, UNOBSERVED, Spell
from .._rules.engine import BLOCKING, Hit, runs_jobs
from .narrowing import narrowed_once


def observe(ledger: Ledger, review: Review, extra_variables: Collection[str], oldest: datetime) -> None:
    """Call it once the ledger has this run's verdicts, which also hold what the run has not rechecked."""
    view, now = review.view, int(review.view.now.timestamp())
    is_first = not any("spells" in entry for entry in ledger.hosts.values())
    # If none of several hosts answers, the fault may as well be the controller's.
    is_cut_off = not view.hosts and len(view.judgement.hosts) > 1
    for host in view.judgement.hosts:
        entry, time = ledger.hosts[host.name], int(host.read_at.timestamp())
        rows = entry.setdefault("spells", [] if is_first else [list(Spell(time, time, ABSENT))])
        last = Spell(*rows[-1]) if rows else Spell(time, time, UNOBSERVED)
        seen = None if is_cut_off else _seen(host, entry, last, review)
        # A narrowed gate can begin an outage and end one, but does not show that the host has been sound.
        if seen and seen.state == SERVICE and narrowed_once(host.settings, extra_variables):
            seen = seen if last.state in spells.DOWN else None
        if seen:
            for spell in _since(last, time, review.incidents[host.name].values()):
                spells.extend(rows, spell, now)
            spells.extend(rows, spells.under(seen, entry.get("hold"), entry.get("fences", ())), now)
        if hits := [it for it in view.judgement.raw.get((WORSENING, host.name), ()) if isinstance(it, Hit)]:
            entry["worsening"] = with_worsening(entry.get("worsening", []), host, hits)
    for name in view.inventory:
        entry = ledger.hosts.setdefault(name, {})
        entry["spells"] = entry.get("spells") or [list(Spell(now, now, UNOBSERVED if is_first else ABSENT))]
    for name, entry in ledger.hosts.items():
        _age(entry, name in view.inventory, now, (oldest - spells.KEPT).timestamp())


def _seen(host: Host, entry: LedgerEntry, last: Spell, review: Review) -> Spell | None:
    """Returns what the gate has seen of the host, or None if that says nothing about its service."""
    time = int(host.read_at.timestamp())
    blocking = (review.rule(rule) for rule, severity in entry["verdict"]["findings"] if severity in BLOCKING)
    causes = {rule.id for rule in blocking if rule and not rule.is_momentary}
    if host.failure:
        is_rebooting = ROLL in last.causes and time - last.start <= LONGEST_GAP
        if not host.is_unreachable or is_rebooting or last.state == ABSENT:
            return None
        if last.state == OUT:
            return last.at(time, OUT, last.causes)
        return last.at(time, BLOCKED, causes) if causes else last.at(time, spells.UNREACHABLE, [spells.UNPROBED])
    if (roll := host.system.get("unfinished_roll")) and roll["state"]:
        state, causes = (PLANNED, {ROLL}) if roll["state"] == RUNNING else (OUT, {spells.FAILED_ROLL})
    else:
        state = BLOCKED if causes else SERVICE if runs_jobs(host) else ABSENT
    return last.at(time, state, causes).of(host)


def _since(last: Spell, time: int, incidents: Iterable[Incident]) -> Iterator[Spell]:
    """Yields the changes between two gates of which the node check or a diagnosis knows the time."""
    faults = (PastIncident.of(it) for it in incidents if it["severity"] in BLOCKING and last.state == SERVICE)
    new = [(it.start, it.end or time, it.rule) for it in faults if last.end < it.start]
    for moment in sorted({moment for start, end, __ in new for moment in (start, end) if moment < time}):
        causes = {rule for start, end, rule in new if start <= moment < end}
        yield last.at(moment, BLOCKED, causes) if causes else last.at(moment, SERVICE, last.causes)


def _age(entry: LedgerEntry, is_listed: bool, now: int, oldest: float) -> None:
    """Notes that a host has left the inventory, and drops old rows. The second field of each row is its end."""
    rows = entry.get("spells", [])
    # Not at once, since a run with a part of the inventory may use the same folder.
    if rows and not is_listed and (last := Spell(*rows[-1])).state != ABSENT and now - last.end > LONGEST_GAP:
        rows.append(list(last.at(last.end, ABSENT)))
    for kept in (rows, entry.get("ended", []), entry.get("worsening", [])):
        kept[:] = [row for row in kept if row[1] >= oldest]
    if not rows:
        entry.pop("spells", None)
