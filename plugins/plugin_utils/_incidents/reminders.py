"""What the gate says of an open incident that this run has not found again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from ...module_utils._facts.repair import Incident
from .._faults.remedies import Remedy
from .._fleet.commands import command
from .._rules.engine import Hit, Rule
from .proof import LINGERS, LOST, TOO_SOON, UNCHECKED, Ruling
from .sight import LOAD

_NOTES = {
    LINGERS: "not gone yet",
    TOO_SOON: "too recent to be over",
    UNCHECKED: "found earlier, and not rechecked",
    LOST: "found earlier, and cannot be rechecked",
}
# A command must fit into a finding's fix.
_MAX_NAMED = 12


def next_command(incident: Incident, rule: Rule, ruling: Ruling, hosts: Sequence[str]) -> str:
    """Returns the command that rechecks the incident on these hosts, or that closes it where nothing can."""
    few = hosts if len(hosts) <= _MAX_NAMED else ()
    if ruling.kind == LOST:
        names = ",".join(f"{name}/{rule.id}" for name in few or ["*"])
        return command("gate", gate_close=names, gate_close_reason="It is meant to be so")
    asks = {**{name: value for name, value in rule.asks_for if value}, **incident["basis"]["asks"]}
    if not rule.needs_load:
        return command("gate", **asks)
    sizes = {name: f"{abs(size):g}" for name, size in incident["basis"]["saw"].items() if name in LOAD}
    named = {"burn_in_hosts": ",".join(few)} if few else {}
    return command("burn_in", burn_in_consent="true", **named, **(asks | sizes))


def reminder(incident: Incident, ruling: Ruling, pasted: str) -> Hit:
    """Returns a hit for an open incident. It has the rule's own severity, so that this run's policy applies."""
    basis = incident["basis"]
    action = "If that is meant, close it" if ruling.kind == LOST else "Unless you end it with gate_close, recheck it"
    evidence = f"since {basis['since'][:16]} UTC: {''.join(incident['evidence'][:1]) or 'no evidence was kept'}"
    return Hit(
        f"{incident['message']} ({_NOTES[ruling.kind]})",
        f"{evidence}. Now {ruling.why}",
        basis["severity"],
        f"{incident['fix']} {action}: {pasted}".strip(),
        devices=() if basis["part"] is None else (basis["part"],),
        fixed_by=tuple(incident["fixed_by"]),
        remedy=cast(Remedy, incident.get("remedy")),
    )
