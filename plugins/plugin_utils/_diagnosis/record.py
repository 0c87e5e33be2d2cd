"""Keeps a diagnosis's culprits in the ledger, and opens an incident for each part that is at fault."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path

from ...module_utils._host.errors import excerpt
from .._fleet.host import Host
from .._fleet.text import printable
from .._history.blame import BlameRecord, part_among
from .._history.history import parts_at
from .._history.parts import Known, is_replaced
from .._incidents.ledger import Ledger
from .._incidents.opening import bare_incident, cause_of, key_of, renewed
from .._incidents.sight import declared, label
from .._rules.culprits import OF_HARDWARE, OF_LINK
from .._rules.engine import Hit, Rule
from .document import HARDWARE, NETWORK, JobAttempt, Party

_MAX_BLAMES, _MAX_CHARACTERS = 64, 300
_SAME_FAILURE = timedelta(minutes=2)


@dataclass
class Recorder:
    ledger: Ledger
    folder: Path
    attempt: JobAttempt
    kind: str
    job: str | None
    now: datetime

    @property
    def _failed_at(self) -> datetime:
        """A time in the future comes from a wrong clock or zone."""
        time = self.attempt["failed_at"]
        return min(datetime.fromisoformat(time).astimezone(timezone.utc), self.now) if time else self.now

    def keep(self, host: Host, culprit: Party) -> tuple[bool, str]:
        """Returns whether an incident has opened, and words for it or for why not. These are empty if none is due."""
        part = culprit["hca"] or culprit["device"]
        rule = OF_LINK if self.kind == NETWORK or culprit["hca"] else OF_HARDWARE
        present, then = self._fitted(host, part, rule)
        who = (self.job and f"job {self.job}", culprit["rank"] is not None and f"rank {culprit['rank']}", label(part))
        blame: BlameRecord = {
            "attempt": self.attempt["id"],
            "time": self._failed_at.isoformat(),
            "noted": self.now.isoformat(),
            "kind": self.kind,
            "cause": culprit["cause"],
            "story": printable(excerpt(f"{', '.join(it for it in who if it)}: {culprit['why']}", _MAX_CHARACTERS)),
            "part": part,
            "place": then.place if then else "",
            "serials": then.serials if then else [],
        }
        entry = self.ledger.hosts.setdefault(host.name, {})
        before = entry.get("culprits", [])
        # An attempt's id depends on the logs that were read, but its time hardly does.
        if self.attempt["failed_at"]:
            near = (it for it in before if abs(datetime.fromisoformat(it["time"]) - self._failed_at) <= _SAME_FAILURE)
            blame["attempt"] = next((it["attempt"] for it in near), blame["attempt"])
        named = [it["part"] for it in before if (it["attempt"], it["kind"]) == (blame["attempt"], self.kind)]
        is_known = any(part in (it, None) for it in named)
        entry["culprits"] = before if is_known else [*before, blame][-_MAX_BLAMES:]
        if self.kind not in (HARDWARE, NETWORK):
            return False, ""
        proved_at = entry.get("proofs", {}).get(f"{rule.id}/{part}", "")
        obstacles = {
            "the logs do not tell which end of the link is at fault": culprit["cause"] == "dead-pair",
            "this attempt was diagnosed before": is_known,
            "it has been replaced since": present and is_replaced(present.serials, blame["serials"]),
            "a burn-in has passed it since": blame["time"] < proved_at <= blame["noted"],
        }
        if why := next((why for why, holds in obstacles.items() if holds), None):
            return False, f"{label(part)} of {host.name}: {why}"
        self._open(host, rule, blame)
        return True, f"{rule.id} on {label(part)} of {host.name}"

    def _fitted(self, host: Host, part: int | str | None, rule: Rule) -> tuple[Known | None, Known | None]:
        """Returns the part that the host has now, and the one that it had when the job died."""
        is_link = rule is OF_LINK
        last, then = (
            part_among(parts_at(self.folder, host.name, it), part, is_link) for it in (self.now, self._failed_at)
        )
        present: Known | None = last if host.failure else part_among(host.parts, part, is_link)
        # No board is changed while its host runs, so the new one was there before the job.
        uptime = host.system["machine"].get("uptime_seconds") if "machine" in host.system else None
        has_run_since = (uptime or 0) > (self.now - self._failed_at).total_seconds()
        is_outdated = has_run_since and present and then and is_replaced(present.serials[:1], then.serials)
        return present, present if is_outdated or not then else then

    def _open(self, host: Host, rule: Rule, blame: BlameRecord) -> None:
        part, what = blame["part"], "link" if rule is OF_LINK else "hardware"
        cause = cause_of(rule, Hit(f"A fault of its {what} has killed a job", blame["story"]))
        new = bare_incident({**cause, "remedy": None if part is None else rule.remedy}, part, blame["time"])
        old = next((it for it in self.ledger.hosts[host.name].get("incidents", ()) if key_of(it) == key_of(new)), None)
        basis = new["basis"]
        basis["is_bare"], basis["serials"] = False, list(blame["serials"])
        basis["seen"] = max(blame["time"], old["basis"]["seen"] if old else "")
        basis["declared"] = declared(rule, host, part) if host.settings else {}
        basis["asks"] = {"probe_health": "true"} if host.settings.get("probe_health") else {}
        self.ledger.put(host.name, [renewed(old, new)])
