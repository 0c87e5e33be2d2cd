"""What the gate can say about the error code of a job that died."""

from __future__ import annotations

from collections.abc import Sequence

from .._fleet.host import Host
from .._fleet.text import listed
from .._rules.engine import UNKNOWN, WAIVED, probed
from .._rules.judgement import Judgement


def explanation(code: str, hosts: Sequence[Host], judgement: Judgement) -> str:
    found = [item for item in judgement.findings if code in item["codes"]]
    if found:
        rules = (item["rule"] + " (waived)" * (item["severity"] == WAIVED) for item in found)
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
