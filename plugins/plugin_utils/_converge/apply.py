"""Carries out the roles' plans through the modules, whose check mode and diffs are then the roles' own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from ...module_utils._facts.typed import Untyped
from ...module_utils._hccn import conf
from ...module_utils._host.errors import Refusal
from .._cdi import mark
from .._cdi.plan import runtime_advice
from .._check_file.plan import is_installed
from .._fleet.host import Host, plain
from .._plan.plan import Call, Plan
from .._rules import hccn
from .._rules.judgement import Judgement
from .._transport import plan as transport
from .pending import PLANS


@dataclass
class Applier:
    """Changes one host, and sums up what it has done. It keeps the host's facts up to date for the next plan."""

    host: Host
    call: Callable[[str, Untyped], Untyped]
    is_check: bool = False
    changed: bool = False
    parts: list[str] = field(default_factory=list)
    diff: list[dict[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # What to tell the operator.
    notes: list[str] = field(default_factory=list)

    def run(self, module: str, options: Untyped) -> Untyped:
        answer = self.call(module, {"root": self.host.settings["npufleet_root"], **options})
        if answer["changed"]:
            self.changed = True
            self.parts += _parts(module, answer)
        self.diff += answer.get("diff", ())
        self.warnings += answer.get("warnings", ())
        return answer

    def apply(self, plan: Plan) -> None:
        if plan.problems:
            raise Refusal("; ".join(plan.problems))
        self.notes += plan.notes
        if not plan.changes:
            return
        calls = [Call("_host_files", {"files": plan.files}), *plan.calls] if plan.files else plan.calls
        moved = "would be moved" if self.is_check else "was moved"
        for module, arguments in calls:
            answer = self.run(module, arguments)
            note_change(self.host, answer)
            self.notes += (f"{path} {moved} to {target}" for path, target in answer.get("moved", {}).items())
        mark.note_written(self.host, plan)

    def apply_role(self, role: str, advance: bool = False) -> None:
        """With `advance`, the role transport draws the paths of the next epoch."""
        plan = transport.plan(self.host, advance) if role == "transport" else PLANS[role](self.host)
        self.apply(plan)
        when = "After a real run: " if self.is_check and plan.changes else ""
        self.notes += (when + line for line in (*plan.effects, *advice(self.host, role, plan)))

    def apply_roles(self) -> None:
        """Applies the host's npufleet_converge_roles, and stops at the first refusal."""
        roles = self.host.settings["npufleet_converge_roles"]
        for role in filter(roles.__contains__, PLANS):
            self.apply_role(role)
        if "node_check" not in roles:
            self.renew_check()

    def renew_check(self) -> None:
        """Renews an installed node check, whose old values would drain the host for what we have just changed."""
        if is_installed(self.host) and self.host.settings["node_check_state"] != "absent":
            self.apply_role("node_check")

    def result(self) -> dict[str, object]:
        """Returns what it has done, as a task's result."""
        return {
            "changed": self.changed,
            "changed_parts": self.parts,
            "diff": self.diff,
            "warnings": self.warnings,
            "notes": self.notes,
        }


def note_change(host: Host, result: Untyped) -> None:
    """Updates the facts with a module's result, so that later plans in check mode match those of a real run."""
    for entry in plain(result.get("addresses", ())):
        if port := host.ports.get(entry.pop("physical_id")):
            port.update(entry)
    if "conf_present" in result:
        host.npu["hccn_conf"]["present"] = result["conf_present"]
    if host.npu["ranktable"]["path"] in result.get("moved", ()):
        host.npu["ranktable"].update({"present": False, "text": None, "defect": None})
    for status in result.get("runtimes", ()):
        for runtime in host.system["runtimes"]:
            if runtime["name"] == status["name"]:
                runtime.update(status)


def _parts(module: str, answer: Untyped) -> list[str]:
    """Returns the changed parts, by the names of their diffs if there are any, so that the console shows each once."""
    written = answer.get("changed_paths") or [diff["after_header"] for diff in answer.get("diff", ())]
    if not written and module == "hccn":
        written = ["device ports" if answer["changes"] else conf.PATH]
    if module == "_cdi_runtimes" and "diff" not in answer:
        written = ["CDI in the container runtimes"]
    return [*written, *(f"{name} (restart)" for name in answer.get("restarted", ()))]


def advice(host: Host, role: str, plan: Plan) -> list[str]:
    """Returns what a role has to say of the host as it has left it."""
    if role == "hccn" and not plan.calls:
        findings = Judgement([host], hccn.RULES.rules).findings
        return [f"{found['message']}: {line}" for found in findings for line in found["evidence"][host.name][:4]]
    return list(runtime_advice(host)) if role == "cdi" else []
