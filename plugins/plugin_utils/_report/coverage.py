"""What a gate has proven of each host, for the labels and the nodes' reasons, which hold only the ids of rules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import TypedDict

from ...module_utils._facts.repair import Incident
from ...module_utils._labels.standing import FULL_GATE, UNRECORDED
from ...module_utils._repair.records import is_open
from .._fleet.host import Host
from .._incidents.review import Review, is_blocking
from .._rules.engine import Hit
from .._rules.fences import is_fenced
from .narrowing import RULE_CHOICES, narrowed_once


class Group(TypedDict):
    """Lists the hosts that the same rules block, and that this run has cleared of the same rules."""

    hosts: list[str]
    blocked_by: Sequence[str]
    cleared: Sequence[str]
    closed: dict[str, str]


def _cleared(review: Review, host: Host, extra_variables: Collection[str]) -> list[str]:
    cleared = [] if host.failure else review.cleared(host)
    if not host.failure and set(RULE_CHOICES).isdisjoint(narrowed_once(host.settings, extra_variables)):
        cleared += [FULL_GATE, "rule-unchecked"]
        if "fabric-ping" in cleared or not host.ports:
            cleared.append(UNRECORDED)
    return [*cleared, *host.settings.get("node_labels_forget", ())]


def _is_behind_fence(host: Host, incident: Incident) -> bool:
    return not host.failure and is_fenced(incident["rule"], host, Hit("", "", devices=tuple(incident["chips"])))


def groups(review: Review, hosts: Iterable[Host], extra_variables: Collection[str]) -> list[Group]:
    judgement, members = review.view.judgement, defaultdict(list)
    for host in hosts:
        incidents = review.incidents[host.name].values()
        unproven = {it["rule"] for it in incidents if is_blocking(it)}
        ends = sorted(
            (it["rule"], it["closed"]["time"]) for it in incidents if it["closed"] and it["rule"] not in unproven
        )
        exposed = {it["rule"] for it in incidents if is_blocking(it) and not _is_behind_fence(host, it)}
        # A waiver does not give the label pass to a host that is out.
        blocked_by = tuple(sorted(judgement.blocked_by[host.name].union(exposed if is_open(host.hold) else ())))
        cleared = (*_cleared(review, host, extra_variables), *sorted(unproven - exposed))
        members[blocked_by, cleared, tuple(ends)].append(host.name)
    return [
        {"hosts": names, "blocked_by": blocked_by, "cleared": cleared, "closed": dict(ends)}
        for (blocked_by, cleared, ends), names in members.items()
    ]
