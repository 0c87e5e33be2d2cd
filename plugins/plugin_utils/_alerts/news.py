"""What a target has not been told yet: the ledger and the run's gate, compared with the target's bookmark."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

from ...module_utils._facts.repair import Part
from ...module_utils._repair.records import TICKET, is_open
from .._incidents.ledger import Ledger
from .._incidents.proof import PROVEN
from .._report.document import UNCHECKED
from .._rules.catalogue import RULES
from .._rules.engine import BLOCKING
from .seen import Seen

# An incident, a blocking finding that opens none, and a finding about the whole run.
INCIDENT, FINDING, RUN = "incident", "finding", "run"
OUT, FENCED, BREAKER = "quarantine", "fence", "breaker"
_MOMENTARY = {rule.id: rule.fix for rule in (*RULES, UNCHECKED) if rule.is_momentary}


class Matter(NamedTuple):
    """Something that people are told of when it begins, and when it ends."""

    kind: str
    host: str = ""
    rule: str = ""
    part: Part = None
    # What tells it from an earlier one in the same place: its start, or the breaker's id.
    since: str = ""

    @property
    def place(self) -> Matter:
        return self._replace(since="")


class Bookmark(TypedDict):
    """What one target has been told."""

    open: list[Matter]
    # Those that had ended, for as long as the ledger has them.
    ended: list[Matter]
    # The places of a message that was not sent. The ledger keeps no trace of a host that was off for a night.
    owed: list[Matter]


@dataclass
class News:
    begun: list[Matter]
    ended: list[Matter]
    # They began and ended since the target's last message.
    passed: list[Matter]
    if_sent: Bookmark
    if_unsent: Bookmark


@dataclass
class Situation:
    ledger: Ledger
    inventory: Collection[str]
    seen: Seen | None = None
    # Each with its cause and its fix.
    open: dict[Matter, tuple[str, str]] = field(default_factory=dict)
    # Each with whether a check has proven its end.
    ended: dict[Matter, bool] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in filter(self.ledger.hosts.__contains__, self.inventory):
            self._add_faults(name)
            self._add_handling(name)
        for finding in self.seen.findings if self.seen else ():
            if not finding["hosts"]:
                self.open[Matter(RUN, rule=finding["rule"])] = finding["message"], finding["fix"]
            for name in finding["hosts"]:
                if (matter := Matter(FINDING, name, finding["rule"])) in self.open:
                    self.open[matter] = finding["message"], finding["fix"]

    def _add_faults(self, name: str) -> None:
        entry = self.ledger.hosts[name]
        for it in (it for it in entry.get("incidents", ()) if it["severity"] in BLOCKING):
            matter = Matter(INCIDENT, name, it["rule"], it["basis"]["part"], it["basis"]["since"])
            if it["closed"]:
                self.ended[matter] = it["closed"]["how"] == PROVEN
            else:
                self.open[matter] = it["message"], it["fix"]
        for rule, severity in entry["verdict"]["findings"] if "verdict" in entry else ():
            if rule in _MOMENTARY and severity in BLOCKING:
                self.open[Matter(FINDING, name, rule)] = "Its last gate has blocked it", _MOMENTARY[rule]

    def _add_handling(self, name: str) -> None:
        entry = self.ledger.hosts[name]
        if (hold := entry.get("hold")) and not is_open(hold):
            self.ended[Matter(OUT, name, since=hold["since"])] = True
        elif hold:
            kinds = (OUT, TICKET) if hold["state"] == TICKET else (OUT,)
            self.open.update({Matter(kind, name, since=hold["since"]): ("", "") for kind in kinds})
        for fence in entry.get("fences", ()):
            self.open[Matter(FENCED, name, "", fence["physical_id"], fence["since"])] = "", ""
        if breaker := entry.get("breaker"):
            fix = f"Fix the cause or raise the limit, and run again with repair_reset_breaker={breaker['id']}"
            self.open[Matter(BREAKER, since=breaker["id"])] = breaker["reason"], fix

    def _has_ended(self, told: Matter, ended_places: Collection[Matter]) -> bool:
        """Returns whether something that is not open now is known to be over, and not just out of this run's sight."""
        if told.kind == FINDING:
            return bool(self.seen and self.seen.clears(told.host, told.rule))
        if told.kind == RUN:
            return bool(self.seen and self.seen.hosts)
        if told.kind in (INCIDENT, OUT):
            return told.place in ended_places
        return not self.ledger.troubles and (not told.host or told.host in self.inventory)

    def _is_worth_telling(self, over: Matter) -> bool:
        """A plain gate proves nothing of a burn-in or a converge, and a narrow one only that the gate can run."""
        if over.kind == TICKET or (over.kind != INCIDENT and over.rule.startswith(("burn-in", "converge"))):
            return False
        return over.rule == "run-stopped" or not (over.kind == RUN and self.seen and self.seen.is_narrow)

    def news_for(self, bookmark: Bookmark | None) -> News:
        """A target without a bookmark is told what is open, and nothing of the past."""
        mark = bookmark or Bookmark(open=[], ended=list(self.ended), owed=[])
        told, known = set(mark["open"]), {*mark["open"], *mark["ended"]}
        places, ended_places = {it.place for it in self.open}, {it.place for it in self.ended}
        # Without its ledger, a gate gives each fault a new start.
        kept = {it.place: it for it in mark["open"] if self.ledger.troubles}
        present = [kept.get(it.place, it) for it in self.open]
        begun = [it for it in present if it not in told]
        absent = [it for it in mark["open"] if it.place not in places]
        over = dict.fromkeys(it for it in absent if self._has_ended(it, ended_places))
        missed = dict.fromkeys((*(it.place for it in self.ended if it not in known), *mark["owed"]))
        passed = dict.fromkeys(it for it in missed if it not in places and self._has_ended(it, ended_places))
        undecided = [it for it in mark["owed"] if it not in places and it not in passed]
        standing = [*present, *(it for it in absent if it not in over)]
        unseen = (it for it in mark["ended"] if self.ledger.troubles or it.host not in self.inventory)
        sent = Bookmark(open=standing, ended=list(dict.fromkeys((*self.ended, *unseen))), owed=undecided)
        owed = list(dict.fromkeys((*mark["owed"], *(it.place for it in begun if it.kind != TICKET))))
        return News(begun, list(filter(self._is_worth_telling, over)), list(passed), sent, {**mark, "owed": owed})
