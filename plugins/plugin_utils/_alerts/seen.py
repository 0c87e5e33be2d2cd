"""What the run's gates leave in the store for its message."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from .._fleet.play import Play
from .._fleet.store import Slot
from .._incidents.ledger import Ledger
from .._report.document import Report
from .._rules.engine import BLOCKING
from .._rules.judgement import Finding


@dataclass
class Seen:
    hosts: dict[str, str]
    is_narrow: bool
    # Those that block, without their evidence.
    findings: list[Finding]
    # By rule, the hosts on which it has found something or was left out.
    not_clean: dict[str, list[str]]

    @cached_property
    def _doubts(self) -> set[tuple[str, str]]:
        return {(name, rule) for rule, names in self.not_clean.items() for name in names}

    def clears(self, name: str, rule: str) -> bool:
        return name in self.hosts and self._doubts.isdisjoint({(name, rule), (name, "host-unprobed")})


# The latest gate, until its message has been sent.
SEEN = Slot[Seen]("gate for the message", lambda saved: Seen(**saved))
# In check mode, and where the history cannot be used, the file does not have this run.
UNKEPT = Slot[Ledger]("ledger that was not written", lambda saved: Ledger(**saved))
# A host for each value of gate_notify.
LISTENERS = Slot[list[str]]("hosts with gate_notify")


def seen_in(report: Report) -> Seen:
    not_clean: dict[str, list[str]] = {}
    for rule, names in [(it["rule"], it["hosts"]) for it in (*report["findings"], *report["left_out"])]:
        not_clean.setdefault(rule, []).extend(names)
    grave = (it for it in report["findings"] if it["severity"] in BLOCKING or it["rule"] == "history-unusable")
    return Seen(report["hosts"], bool(report["narrowed"]), [{**it, "evidence": {}} for it in grave], not_clean)


def note_listener(play: Play, found: dict[str, object]) -> None:
    """Adds the current host if no other has its value. Most share one object, so nothing is decrypted."""
    if "gate_notify" in play.variables and play.variables["gate_notify"] not in found.values():
        found[play.host_name] = play.variables["gate_notify"]


def listeners(play: Play) -> list[str]:
    return LISTENERS.find() or ([play.host_name] if "gate_notify" in play.variables else [])


def hand_over(play: Play, ledger: Ledger | None, report: Report | None = None) -> None:
    if not listeners(play):
        return
    if report:
        SEEN.put(seen_in(report))
    if ledger and (ledger.troubles or not ledger.is_kept):
        UNKEPT.put(ledger)
    else:
        UNKEPT.drop("")
