"""The content of gate.json."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import TypedDict

from .._diagnosis.mentions import JobLog
from .._fleet.burn_in_record import BurnInRecord
from .._fleet.host import Host
from .._fleet.text import amount
from .._incidents.ledger import LastVerdict, Ledger
from .._incidents.onsets import Onsets
from .._incidents.proof import View
from .._incidents.review import Closing, Review
from .._rules.catalogue import RULES
from .._rules.engine import FAIL, UNKNOWN, WARN, Hit, Rule
from .._rules.judgement import Finding, Judgement, Omission, add_line
from .._rules.policy import Policy, check_policy
from .._rules.site import site_rules
from . import burn_in, coverage, holds, incidents, narrowing, news, tower
from .causes import Charges, charges_of
from .changes import BaselineChange, changes_since
from .codes import about_log, explanation, meanings
from .last_pass import ChangeSincePass, Passes
from .observation import observe

SCHEMA = 1
PASS = "pass"

# Findings about the run as a whole, with their message and fix. No tolerance covers them.
RUN_RULES = {
    "no-hosts": (
        "No host matches, so none was judged",
        "Check the inventory, npufleet_hosts and --limit.",
    ),
    "run-stopped": tower.STOPPED,
    "partial-fleet": (
        "This job is a slice, or its inventory is smaller than gate_fleet_size, so it cannot give the fleet's verdict",
        "Slice collect instead, and judge its snapshots in one unsliced gate.",
    ),
    "nothing-checked": (
        "No rule of gate_rules applies to any host of this run",
        "Correct gate_rules, or run the gate on hosts that have the hardware which these rules are about.",
    ),
    **burn_in.RUN_RULES,
}
# Warnings about the run as a whole. Their evidence is by variable.
RUN_WARNINGS = {
    "declared-unused": (
        "A waiver, a row of the cabling plan or an entry of gate_close has no effect",
        "Correct the name, or remove the entry.",
    ),
    "waiver-wide": ("A waiver covers more than one device", "Name the devices that it is meant for in its `devices`."),
    "baseline-missing": (
        "There is no snapshot at gate_baseline, so nothing was compared with it",
        "On the first run, do nothing. Otherwise correct the path, or check that collect still runs.",
    ),
    "history-unusable": (
        "A file of gate_history cannot be used, or the folder cannot be written",
        "Move the named file aside, check the controller's clock, and let its login read and write the folder.",
    ),
}


UNCHECKED = Rule(
    "rule-unchecked",
    "A rule of `gate_rules` was left out. Unknown where no other was checked on the host, and else a warning.",
    "Give the rule what it needs, as the list of left-out checks says, or take it out of gate_rules.",
    lambda __: (),
    is_momentary=True,
)
_MAX_RUN_EVIDENCE = 4096


@dataclass(frozen=True)
class GateRun:
    limit: str | None = None
    max_failed: object = 0
    codes: Sequence[str] = ()
    # Why this run sees only a part of the inventory.
    partial: str | None = None
    baseline_names: Collection[str] | None = None
    now: datetime = field(default_factory=lambda: datetime.now(timezone.utc))
    # Every host's name, also of those outside the run.
    inventory: Collection[str] = ()
    unused_rows: Sequence[str] = ()
    missing_baselines: Sequence[str] = ()
    history_troubles: Sequence[str] = ()
    log: JobLog | None = None
    burn_in: BurnInRecord | None = None
    ledger: Ledger = field(default_factory=Ledger)
    passes: Passes | None = None
    closing: Closing = field(default_factory=Closing)
    extra_variables: Collection[str] = ()


class Report(TypedDict):
    """This is the content of gate.json."""

    schema: int
    verdict: str
    created: str
    limit: str | None
    tolerated: int
    hosts: dict[str, str]
    good_hosts: list[str]
    explanations: list[str]
    meanings: dict[str, str]
    log: JobLog | None
    findings: list[Finding]
    left_out: list[Omission]
    changes: list[BaselineChange] | None
    since_last_pass: list[ChangeSincePass]
    narrowed: list[str]
    incidents: list[incidents.Shown]
    ages: list[news.Age]
    # Null in the report of a run that has not reached the gate.
    out: list[holds.ShownHold] | None
    # When quarantine, release or repair has last changed `out`.
    updated: str | None


def _run_finding(rule_id: str, detail: str | None = None, **evidence: Sequence[str]) -> Finding:
    message, fix = {**RUN_RULES, **RUN_WARNINGS}[rule_id]
    return {
        "rule": rule_id,
        "severity": FAIL if rule_id in RUN_RULES else WARN,
        "hosts": [],
        "message": f"{message} ({detail})" if detail else message,
        "evidence": {variable: _capped(lines) for variable, lines in evidence.items() if lines},
        "fix": fix,
        "remedy": None,
        "codes": [],
    }


def _capped(lines: Sequence[str]) -> list[str]:
    kept: list[str] = []
    for number, line in enumerate(lines, 1):
        add_line(kept, line, number, _MAX_RUN_EVIDENCE)
    return kept


def _distance(finding: Finding, codes: Collection[str], logged: set[str | None]) -> int:
    """Returns a sort key: findings that explain a code come first, and of these, those on a host in the log."""
    return 2 if set(codes).isdisjoint(finding["codes"]) else int(logged.isdisjoint(finding["hosts"]))


class Assessment:
    """Judges a fleet under the site's policy, and reviews its incidents."""

    def __init__(self, hosts: Sequence[Host], run: GateRun) -> None:
        self._hosts, self._run = hosts, run
        rules = [*RULES, *site_rules(hosts)]
        run.ledger.recall(hosts, run.inventory)
        remembered = {incident["rule"] for host in hosts for incident in host.incidents}
        check_policy(hosts, rules, bool(run.limit) or len(hosts) < len(run.inventory), remembered)
        self._policy = Policy(hosts, run.now.date(), run.inventory)
        self._judgement = Judgement(hosts, rules, self._policy)
        view = View(
            self._judgement, dict.fromkeys(run.inventory or (host.name for host in hosts)), run.now, run.burn_in
        )
        self._review = Review(view, run.closing)
        self._allowed = amount("gate_max_failed", run.max_failed, len(hosts))
        checked = [self._require_chosen_rules(host) for host in hosts]
        self._has_checked_any = any(checked)
        self._changes = run.passes.changes() if run.passes else []
        onsets, entries = Onsets(view), ((host, run.ledger.hosts.get(host.name, {})) for host in hosts)
        # A host has addresses in the ledger, if only an empty list, once a gate has probed it.
        self._onsets = {
            host.name: onsets.after(host, entry.get("onsets", {}), "addresses" not in entry) for host, entry in entries
        }

    def _require_chosen_rules(self, host: Host) -> bool:
        """Adds a hit for each rule of gate_rules that was left out. Returns whether anything was checked."""
        if host.failure or not host.settings["gate_rules"]:
            return True
        chosen = [rule for rule in self._judgement.rules if rule.id in host.settings["gate_rules"]]
        has_checked = any(self._judgement.has_checked(rule, host) for rule in chosen)
        if self._judgement.blocked_by[host.name]:
            return True
        for rule in chosen:
            if rule.about(host) and self._judgement.is_unchecked(rule, host):
                hit = Hit("A rule of gate_rules was left out", rule.id, WARN if has_checked else UNKNOWN)
                self._judgement.add(UNCHECKED, host, hit)
        return has_checked or bool(self._judgement.blocked_by[host.name])

    def _about_run(self) -> Iterator[Finding]:
        run, waivers = self._run, self._policy.waivers
        if run.partial:
            yield _run_finding("partial-fleet", run.partial)
        elif not self._has_checked_any:
            yield _run_finding("nothing-checked" if self._hosts else "no-hosts")
        if run.burn_in:
            for rule_id, evidence in burn_in.about_run(run.burn_in):
                yield _run_finding(rule_id, None, **evidence)
        troubles = (*run.ledger.troubles, *run.history_troubles, *(run.passes.troubles if run.passes else ()))
        warnings = (
            _run_finding(
                "declared-unused",
                gate_waivers=list(waivers.unused()),
                gate_cabling_plan=run.unused_rows,
                gate_close=run.closing.unused(),
            ),
            _run_finding("waiver-wide", gate_waivers=list(waivers.wide())),
            _run_finding("baseline-missing", gate_baseline=run.missing_baselines),
            _run_finding("history-unusable", gate_history=[*dict.fromkeys(troubles)]),
        )
        yield from (finding for finding in warnings if finding["evidence"])

    def report(self) -> Report:
        hosts, run, findings = self._hosts, self._run, self._judgement.findings
        verdicts = dict.fromkeys((host.name for host in hosts), PASS)
        for severity in (UNKNOWN, FAIL):
            for finding in findings:
                if finding["severity"] == severity:
                    verdicts.update(dict.fromkeys(finding["hosts"], severity))

        logged = {entry["host"] for entry in run.log["hosts"]} if run.log else set()
        codes = list(
            dict.fromkeys(code.strip().upper() for code in (*run.codes, *(run.log["codes"] if run.log else ())))
        )
        findings.sort(key=lambda finding: _distance(finding, codes, logged))
        about_run = list(self._about_run())
        good = [host for host in hosts if verdicts[host.name] == PASS]
        passes = len(hosts) - len(good) <= self._allowed and any(host.has_npus or host.hcas for host in good)
        shown = list(incidents.shown(self._review, run.ledger))
        return {
            "schema": SCHEMA,
            "verdict": PASS if passes and not any(item["severity"] == FAIL for item in about_run) else FAIL,
            "created": run.now.isoformat(timespec="seconds"),
            "limit": run.limit,
            "tolerated": self._allowed,
            "hosts": verdicts,
            "good_hosts": [host.name for host in good],
            "explanations": [
                *(explanation(code, hosts, self._judgement) for code in codes if hosts),
                *(about_log(run.log, verdicts, findings) if run.log else ()),
            ],
            "meanings": meanings(codes),
            "log": run.log,
            "findings": [*about_run, *findings],
            "left_out": self._judgement.left_out,
            "changes": None if run.baseline_names is None else changes_since(hosts, run.baseline_names),
            "since_last_pass": self._changes,
            "narrowed": list(narrowing.reasons(hosts, run.inventory, run.extra_variables)),
            "incidents": shown,
            "ages": list(news.ages(self._review, findings, self._onsets)),
            "out": list(holds.shown(run.ledger, self._review.view.inventory, shown)) if hosts else None,
            "updated": None,
        }

    def charges(self) -> dict[str, Charges]:
        return charges_of(self._review, self._changes)

    def coverage(self, without: Collection[str] = ()) -> list[coverage.Group]:
        hosts = (host for host in self._hosts if host.name not in without)
        return coverage.groups(self._review, hosts, self._run.extra_variables)

    def remember(self, oldest: datetime) -> dict[str, LastVerdict]:
        """Adds this run to the ledger, and returns the latest that is known of each host of the inventory."""
        run = self._run
        for host in self._hosts:
            run.ledger.note(host, self._review.incidents[host.name].values(), oldest.isoformat())
            if self._onsets[host.name] or "onsets" in run.ledger.hosts[host.name]:
                run.ledger.hosts[host.name]["onsets"] = self._onsets[host.name]
            if host.burn_in and not (host.failure or narrowing.narrowed_once(host.settings, run.extra_variables)):
                proofs = dict.fromkeys(self._review.proofs(host), (host.asked_at or host.read_at).isoformat())
                run.ledger.hosts[host.name].setdefault("proofs", {}).update(proofs)
        if run.passes and run.ledger.is_kept:
            passed = (host.name for host in self._hosts if not self._judgement.blocked_by[host.name])
            run.passes.keep(passed, set(run.inventory), oldest)
        known = narrowing.last_verdicts(run.ledger, self._review, run.extra_variables, oldest.isoformat())
        observe(run.ledger, self._review, run.extra_variables, oldest)
        return known
