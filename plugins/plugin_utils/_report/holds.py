"""Who is out of service or fenced, as the ledger knows it, also while a host is off or outside the run."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import TypedDict

from ...module_utils._facts.repair import Fence, Incident, Quarantine
from ...module_utils._repair.records import BY_REQUEST, GRES, TICKET, is_open
from .._fleet.commands import command
from .._fleet.text import listed, printable
from .._incidents.ledger import Ledger, LedgerEntry
from .._incidents.proof import PROVEN
from .._incidents.review import is_blocking
from .._rules.catalogue import NEEDING_LOAD
from .._rules.engine import BLOCKING
from .incidents import Shown

_FIRST_STEPS = {TICKET: "Follow its ticket.", GRES: "Lower its Gres in Slurm."}


class ShownHold(TypedDict):
    host: str
    # The physical id of a fenced chip, or null for the whole host.
    npu: int | None
    # `out`, `ticket` or `fenced`.
    state: str
    since: str
    why: list[str]
    way_back: str
    # In the order in which they are needed.
    commands: list[str]


def _way_back(name: str, waits_for: Collection[str], needs_name: bool, tests: Sequence[Shown]) -> tuple[str, list[str]]:
    """Returns the words and the commands. `release` itself decides; this tells what it will ask for."""
    burn_ins = list(dict.fromkeys(it["command"] for it in tests if it["command"] and it["rule"] in waits_for))
    proof = "a burn-in and its gate have" if burn_ins else "the gate has"
    words = f"once {proof} cleared it of {listed(waits_for, 4)}" if waits_for else "now, since no fault is open"
    if needs_name:
        by_name = command("release", repair_hosts=name, repair_reason="It is fit for jobs")
        return f"A person can put it back by name {words}.", [*burn_ins, by_name]
    return f"The playbook release puts it back {words}.", [*burn_ins, command("release")]


def _lacks_proof(incidents: Sequence[Incident], since: str) -> bool:
    return any(it["closed"] and it["closed"]["how"] != PROVEN and it["closed"]["time"] >= since for it in incidents)


def _host(name: str, hold: Quarantine, entry: LedgerEntry, tests: Sequence[Shown]) -> ShownHold:
    fenced = {fence["physical_id"] for fence in entry.get("fences", ())}
    incidents = [it for it in entry.get("incidents", ()) if it["basis"]["part"] not in fenced]
    unproven = {it["rule"] for it in incidents if is_blocking(it)}
    found = entry["verdict"]["findings"] if "verdict" in entry else ()
    blocking = {rule for rule, severity in found if severity in BLOCKING}
    grounds = {hold["state"], *(cause["rule"] for cause in hold["causes"])}
    # A waiver passes a host, but does not put it back.
    needs_name = bool(grounds & {TICKET, BY_REQUEST} or unproven - blocking) or _lacks_proof(incidents, hold["since"])
    words, commands = _way_back(name, sorted(unproven | blocking), needs_name, tests)
    return {
        "host": name,
        "npu": None,
        "state": hold["state"],
        "since": hold["since"],
        "why": [printable(f"{cause['rule']}: {cause['message']}") for cause in hold["causes"]],
        "way_back": " ".join([*(step for ground, step in _FIRST_STEPS.items() if ground in grounds), words]),
        "commands": commands,
    }


def _chip(name: str, fence: Fence, entry: LedgerEntry, tests: Sequence[Shown]) -> ShownHold:
    own = [it for it in entry.get("incidents", ()) if it["basis"]["part"] == fence["physical_id"]]
    has_returned = any(it["basis"]["earlier"] for it in own)
    needs_name = BY_REQUEST in fence["rules"] or has_returned or _lacks_proof(own, fence["since"])
    words, commands = _way_back(name, sorted({it["rule"] for it in own if is_blocking(it)}), needs_name, tests)
    return {
        "host": name,
        "npu": fence["physical_id"],
        "state": "fenced",
        "since": fence["since"],
        "why": [printable(fence["reason"])],
        "way_back": words,
        "commands": commands,
    }


def shown(ledger: Ledger, inventory: Collection[str], incidents: Sequence[Shown]) -> Iterator[ShownHold]:
    loaded = [it for it in incidents if it["rule"] in NEEDING_LOAD and it["state"] == "open"]
    for name in inventory:
        entry = ledger.hosts.get(name, {})
        if is_open(entry.get("hold")) or entry.get("fences"):
            tests = [it for it in loaded if it["host"] == name]
            if is_open(entry.get("hold")):
                yield _host(name, entry["hold"], entry, tests)
            yield from (_chip(name, fence, entry, tests) for fence in entry.get("fences", ()))
