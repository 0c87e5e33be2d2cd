"""When a gate first reported each finding of a host. Incidents cannot tell it, since most warnings open none."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TypedDict

from ...module_utils._facts.repair import Part
from .._fleet.host import Host
from .._rules import fences
from .._rules.engine import BLOCKING
from .._rules.judgement import Finding
from .opening import RECURRENCE
from .proof import View
from .sight import part_of

# These report our own work, which is no news.
OWN_WORK = {rule.id for rule in fences.RULES.rules}


class Onset(TypedDict, total=False):
    # By the time of the facts.
    found: str
    # No gate had judged the host before, so the finding may be much older.
    is_first: bool
    # It had ended within the week before.
    has_returned: bool
    # Since when it blocks. Absent while it only warns.
    blocks: str
    ended: str


def parts_in(finding: Finding, name: str) -> list[Part]:
    return [*map(part_of, finding.get("devices", {}).get(name) or [None])]


def key_of(rule_id: str, part: Part) -> str:
    return f"{rule_id}/{'' if part is None else part}"


class Onsets:
    def __init__(self, view: View) -> None:
        self._view, self._rules = view, {rule.id: rule for rule in view.judgement.rules}
        # By host and key, whether the finding blocks.
        self._found: dict[str, dict[str, bool]] = defaultdict(dict)
        for finding in view.judgement.findings:
            for name in () if finding["rule"] in OWN_WORK else finding["hosts"]:
                for key in (key_of(finding["rule"], part) for part in parts_in(finding, name)):
                    self._found[name][key] = self._found[name].get(key, False) or finding["severity"] in BLOCKING

    def after(self, host: Host, before: Mapping[str, Onset], is_first: bool) -> dict[str, Onset]:
        """Returns the host's onsets after this run, with those that have ended within a week."""
        if not (before or host.name in self._found):
            return {}
        time, onsets = min(host.read_at, self._view.now).isoformat(), dict(self._without_finding(host, before))
        for key, blocks in self._found[host.name].items():
            onset: Onset = {"found": time, "is_first": True} if is_first else {"found": time}
            if key in before and "ended" not in before[key]:
                onset = before[key].copy()
            elif key in onsets:
                onset["has_returned"] = True
            began = onset.pop("blocks", time)
            onsets[key] = {**onset, "blocks": began} if blocks else onset
        return onsets

    def _without_finding(self, host: Host, before: Mapping[str, Onset]) -> Iterator[tuple[str, Onset]]:
        """Yields the onsets as they are if nothing is found. What this run has not checked has not ended."""
        time, oldest = host.read_at.isoformat(), (host.read_at - RECURRENCE).isoformat()
        for key, onset in before.items():
            rule = self._rules.get(key.partition("/")[0])
            lacks_peers = rule and rule.needs_peers and len(self._view.judgement.hosts) < len(self._view.inventory)
            is_unchecked = lacks_peers or (rule and self._view.judgement.is_unchecked(rule, host)) or host.failure
            if "ended" not in onset:
                yield key, onset if is_unchecked or time < onset["found"] else {**onset, "ended": time}
            elif onset["ended"] >= oldest:
                yield key, onset
