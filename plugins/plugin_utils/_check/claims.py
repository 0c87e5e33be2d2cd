"""Keeps one cause from draining the fleet, also when all nodes find it in the same instant.

A node writes its claim into its Slurm comment, and only then counts the claims of the others. Of the nodes that go
out, the last to count has seen them all, so none needs to wait or to hold a lock.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ...module_utils._slurm.reasons import SCRIPT_ERRORS, checks_words
from .._fleet.text import amount

_CLAIM = re.compile(r" ?\[npufleet-check ([\w,-]+) ([0-9]{1,12})\]")
# A node that is still blocked renews its claim with each check.
_CLAIM_SECONDS = 3600


class Row(NamedTuple):
    """A node, as sinfo shows it."""

    gres: str
    is_out: bool
    reason: str
    comment: str

    def rules(self, now: float) -> set[str]:
        """Returns the rules whose budget it uses. A node that someone else has taken out uses none."""
        claim, words = _CLAIM.search(self.comment), checks_words(self.reason)
        claimed = set(claim[1].split(",")) if claim else set()
        if not self.is_out:
            return claimed if claim and abs(now - int(claim[2])) < _CLAIM_SECONDS else set()
        if words:
            return claimed.union(words.partition(": ")[0].split(", "))
        return claimed if self.reason in SCRIPT_ERRORS else set()


def without_claim(comment: str) -> str:
    return _CLAIM.sub("", comment)


def with_claim(comment: str, rules: Iterable[str], now: float) -> str:
    return " ".join(filter(None, (without_claim(comment), f"[npufleet-check {','.join(rules)} {now:.0f}]")))


def objection(own: Row, rows: Iterable[Row], rules: Collection[str], limit: object, now: float) -> str | None:
    """Returns why the node must stay in service. `rows` are the other nodes, as read after its claim was written."""
    claims = [row.rules(now) for row in rows if row.gres == own.gres]
    size = len(claims) + 1
    # As with the breaker of repair, a share lets a small fleet lose two nodes, but not all.
    budget = amount("node_check_max_drained", limit, size, 1 if size < 3 else 2)
    count, rule = min((1 + sum(rule in claim for claim in claims), rule) for rule in rules)
    if count <= budget:
        return None
    return f"{rule} blocks {count} of {size} like nodes, and node_check_max_drained allows {budget}"
