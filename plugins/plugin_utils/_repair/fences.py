"""Which chips are fenced, and when a fence is lifted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...module_utils._facts.repair import Cause, Fence
from ...module_utils._host.errors import Refusal
from .._cdi import plan as cdi
from .._cdi.npu import PATH, wants_spec
from .._cdi.specs import specs_of
from .._fleet.host import Host
from .._fleet.text import listed
from .._plan.plan import Plan
from .._rules.fences import can_fence
from .subject import Subject, chips_of, reason_of, rules_of


def spec_plan(host: Host, fences: Sequence[Fence]) -> Plan:
    """Rewrites our CDI spec, if the host has one, and leaves the runtimes to converge."""
    spec = specs_of(host).get(PATH)
    if not (spec and spec.is_ours and wants_spec(host)):
        return Plan()
    return replace(cdi.plan(replace(host, system={**host.system, "fences": list(fences)})), calls=[])


def with_fence(host: Host, chips: Sequence[int], causes: Sequence[Cause], now: str) -> list[Fence]:
    """Refuses what the host cannot do without."""
    if unknown := set(chips) - set(host.chips):
        raise Refusal(f"it has no NPU {listed(sorted(unknown))}; its physical ids are {listed(host.chips)}")
    if not set(host.serving) - set(chips):
        raise Refusal("no NPU would be left")
    added: list[Fence] = [
        {
            "physical_id": key,
            "serial": host.chips[key].get("serial"),
            "rules": rules_of(causes),
            "reason": reason_of(causes),
            "since": now,
        }
        for key in sorted(set(chips) - set(host.fences))
    ]
    fences = [*host.fences.values(), *added]
    for problem in spec_plan(host, fences).problems:
        raise Refusal(problem)
    return fences


def sole_culprit(one: Subject) -> list[int]:
    """The one chip that all causes are about. A host with a second sick chip goes out whole."""
    chips = chips_of(one.causes)
    is_local = all(can_fence(cause["rule"], cause["chips"]) and cause["severity"] == "fail" for cause in one.causes)
    return chips if is_local and len(chips) == 1 and not one.host.fences else []


def why_kept(one: Subject, fence: Fence) -> str | None:
    causes = [cause for cause in one.charges["fenced"] if fence["physical_id"] in cause["chips"]]
    if causes:
        return reason_of(causes)
    if fence["physical_id"] not in one.host.chips:
        return "the driver does not list it"
    unchecked = one.unchecked(fence["rules"])
    return f"this run did not check {listed(unchecked)}" if unchecked else None
