"""What the gate can say about the error codes and the log of a job that died."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from .._diagnosis.mentions import JobLog, LoggedHost
from .._fleet.host import Host
from .._fleet.text import listed, printable
from .._rules.codes import CODES
from .._rules.engine import UNKNOWN, WAIVED, probed
from .._rules.judgement import Finding, Judgement


def explanation(code: str, hosts: Sequence[Host], judgement: Judgement) -> str:
    found = [item for item in judgement.findings if code in item["codes"]]
    if found:
        rules = (f"{item['rule']} (waived)" if item["severity"] == WAIVED else item["rule"] for item in found)
        return f"{code} may be explained by {listed(dict.fromkeys(rules))}"
    known = [rule for rule in judgement.rules if code in rule.codes]
    if not known:
        return f"{code}: no rule knows this code"
    clean = [rule.id for rule in known if any(judgement.has_checked(rule, host) for host in probed(hosts))]
    left_out = {item["rule"] for item in judgement.left_out}
    parts = {
        "the hosts look clean for": clean,
        "of these, left out in part:": [rule_id for rule_id in clean if rule_id in left_out],
        "not checked:": [rule.id for rule in known if rule.id not in clean],
    }
    said = [f"{words} {listed(rule_ids)}" for words, rule_ids in parts.items() if rule_ids]
    if any(item["severity"] == UNKNOWN for item in judgement.findings):
        said.append("some hosts could not be read in full")
    return f"{code}: {'; '.join(said)}"


def meanings(codes: Iterable[str]) -> dict[str, str]:
    return {code: CODES[code].meaning for code in codes if code in CODES}


def _described(entry: LoggedHost) -> str:
    named = {"NPU": entry["npus"], "the job's device": entry["job_devices"]}
    details = [f"{kind} {listed(ids)}" for kind, ids in named.items() if ids]
    return printable(entry["host"] or "an unnamed host") + (f" ({'; '.join(details)})" if details else "")


def about_log(log: JobLog, judged: Collection[str], findings: Sequence[Finding]) -> Iterator[str]:
    if not log["codes"]:
        yield "gate_log holds no code that the gate knows"
    names = {entry["host"] for entry in log["hosts"] if entry["host"]}
    yield f"The errors in gate_log name {listed(map(_described, log['hosts']), 8) if log['hosts'] else 'no host'}"
    if log["culprit"]:
        yield f"By that log alone, the culprit is {log['culprit']}"
    if outside := sorted(names.difference(judged)):
        yield printable(f"Of these hosts, not in this run: {listed(outside, 8)}")
    if names.intersection(judged):
        own = ((item["rule"], sorted(names.intersection(item["hosts"]))) for item in findings)
        found = dict.fromkeys(f"{rule} on {listed(hosts, 4)}" for rule, hosts in own if hosts)
        yield printable(f"Findings on these hosts: {listed(found, 8, '; ')}")
