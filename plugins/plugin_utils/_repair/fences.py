"""Which chips are fenced."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...module_utils._facts.repair import Cause, Fence
from ...module_utils._host.errors import Refusal
from .._cdi import plan as cdi
from .._cdi.npu import spec_in_use
from .._fleet.host import Host
from .._fleet.text import listed
from .._plan.plan import Plan
from .._rules.fences import can_fence, way_round_fence
from .subject import Subject, chips_of, reason_of, rules_of


def spec_plan(host: Host, fences: Sequence[Fence]) -> Plan:
    """Plans our CDI spec with these fences, if the host has one. It leaves the runtimes to converge."""
    if not spec_in_use(host):
        return Plan()
    return replace(cdi.plan(replace(host, system={**host.system, "fences": list(fences)})), calls=[])


def misnamed(host: Host, chips: Sequence[int]) -> str | None:
    if unknown := set(chips) - set(host.chips):
        return f"it has no NPU {listed(sorted(unknown))}; its physical ids are {listed(host.chips)}"
    return None if set(host.serving) - set(chips) else "no NPU would be left"


def with_fence(one: Subject, chips: Sequence[int], causes: Sequence[Cause], now: str) -> list[Fence]:
    """Returns the host's fences with these chips added. Refuses the last chip, and a fence that nothing honours."""
    host, is_scheduled = one.host, bool(one.node and one.node.npus)
    if problem := misnamed(host, chips) or (None if is_scheduled else way_round_fence(host)):
        raise Refusal(problem)
    added: list[Fence] = [
        {
            "physical_id": key,
            "serial": host.chips[key].get("serial"),
            "rules": rules_of(causes),
            "reason": reason_of(causes),
            "since": now,
            "incidents": [it for it in one.incidents if it["basis"]["part"] == key and not it["closed"]],
            "needs_spec": not is_scheduled,
        }
        for key in sorted(set(chips) - set(host.fences))
    ]
    fences = [*host.fences.values(), *added]
    if problems := spec_plan(host, fences).problems:
        raise Refusal(problems[0])
    return fences


def sole_culprit(one: Subject) -> list[int]:
    """Returns the one chip that all causes are about, and refuses any other case."""
    chips = chips_of(one.blocks)
    if not all(can_fence(cause["rule"], cause["chips"]) and cause["severity"] == "fail" for cause in one.blocks):
        raise Refusal("the fault is not that of a single chip")
    if len(chips) > 1 or one.host.fences:
        raise Refusal("more than one chip is sick")
    return chips
