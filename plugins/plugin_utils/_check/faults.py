"""The faults that one run has found, and whether it proves an earlier one gone."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._facts.node_check import Symptom
from ...module_utils._facts.repair import Incident, Part
from .._check_file.plan import values_of
from .._fleet.host import Host
from .._incidents.opening import Key, incidents_in
from .._incidents.proof import View, decide
from .._incidents.sight import part_of
from .._rules.catalogue import RULES
from .._rules.judgement import Judgement
from .sight import Sight

_OF_CODES = "npu-health"


def _alone(host: Host, rule_ids: set[str]) -> View:
    return View(Judgement([host], (rule for rule in RULES if rule.id in rule_ids)), [host.name], host.read_at)


def _fault(rule: str, part: Part, cause: str | None, incident: Incident | None = None) -> Symptom:
    serial = next(iter(incident["basis"]["serials"]), None) if incident else None
    return {"rule": rule, "part": part, "serial": serial, "code": None, "cause": cause, "incident": incident}


def faults_in(sight: Sight) -> Iterator[Symptom]:
    """Yields what blocks the host, and the chips' error codes. Other warnings would stand for months."""
    host = sight.host
    incidents: dict[Key, Incident] = incidents_in(_alone(host, {it["rule"] for it in sight.blocking}))[host.name]
    for (rule, part), incident in incidents.items():
        # The check does not hold the variables that steer one run, so it says nothing about them.
        held, basis = values_of(host), incident["basis"]
        basis["declared"] = {name: it for name, it in basis["declared"].items() if name.partition(".")[0] in held}
        yield _fault(rule, part, f"{incident['message']}: {incident['evidence'][0]}", incident)
    momentary = (it for it in reversed(sight.blocking) if it["rule"] not in dict(incidents.keys()))
    for finding in {it["rule"]: it for it in momentary}.values():
        for device in finding.get("devices", {}).get(host.name, [None]):
            cause = f"{finding['message']}: {finding['evidence'][host.name][0]}"
            yield _fault(finding["rule"], part_of(device), cause)
    warnings = (it for it in sight.findings if it["rule"] == _OF_CODES and it["severity"] == "warn")
    warned = {device: it["message"] for it in warnings for device in it.get("devices", {}).get(host.name, ())}
    for key, chip in ({} if host.failure else host.chips).items():
        for code in dict.fromkeys(chip["error_codes"] or ()):
            yield {**_fault(_OF_CODES, key, warned.get(key)), "serial": chip.get("serial"), "code": code}


def is_gone(sight: Sight, fault: Symptom) -> bool:
    """Returns whether a run that has not found the fault could have done so."""
    host = sight.host
    if host.failure:
        return False
    if fault["code"]:
        return any(key == fault["part"] and chip["error_codes"] is not None for key, chip in host.chips.items())
    if not fault["incident"]:
        return all(it["rule"] != fault["rule"] for it in sight.left_out)
    view = _alone(host, {fault["rule"]})
    return all(decide(fault["incident"], rule, host, view).closes for rule in view.judgement.rules)
