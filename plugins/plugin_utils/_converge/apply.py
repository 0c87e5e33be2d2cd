"""Carries out a role's plan through the modules, whose check mode and diffs are then the role's."""

from __future__ import annotations

from collections.abc import Callable

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from .._cdi.plan import runtime_advice
from .._fleet.host import Host
from .._fleet.prediction import note_change
from .._plan.plan import Call, Plan
from .._rules import hccn
from .._rules.judgement import Judgement


def apply(host: Host, plan: Plan, run: Callable[[str, Untyped], Untyped], is_check: bool = False) -> list[str]:
    """Returns what to tell the operator, and brings the host's facts up to date for the next plan."""
    if plan.problems:
        raise Refusal("; ".join(plan.problems))
    notes, moved = list(plan.notes), "would be moved" if is_check else "was moved"
    calls = [Call("host_files", {"files": plan.files}), *plan.calls] if plan.files else plan.calls
    for module, arguments in calls if plan.changes else ():
        result = run(module, {"root": host.settings["npufleet_root"], **arguments})
        note_change(host, result)
        notes += (f"{path} {moved} to {target}" for path, target in result.get("moved", {}).items())
    return notes


def advice(host: Host, role: str, plan: Plan) -> list[str]:
    """What a role has to say of the host as it has left it."""
    if role == "hccn" and not plan.calls:
        findings = Judgement([host], hccn.RULES.rules).findings
        return [f"{found['message']}: {line}" for found in findings for line in found["evidence"][host.name][:4]]
    return list(runtime_advice(host)) if role == "cdi" else []
