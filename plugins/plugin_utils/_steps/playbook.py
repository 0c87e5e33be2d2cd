"""The start of each playbook, which runs on one host also where none matches, and its rescue."""

from __future__ import annotations

import re
from contextlib import suppress

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal, excerpt
from .._fleet.host import plain
from .._fleet.play import Play
from .._fleet.store import Slot
from .._fleet.text import printable
from .._repair.report import write_unfinished
from .._repair.subject import QUARANTINE, RELEASE, REPAIR
from . import alerts, diagnose, ending, gate, reports
from .changes import CHANGES
from .step import Result, fleet_step

PLAYBOOK = Slot[str]("playbook")
NO_MATCH = "No host matches. Check the inventory, npufleet_hosts and --limit."

_REPAIRS = (QUARANTINE, RELEASE, REPAIR)
_ALWAYS_GATE = ("gate", "publish", *_REPAIRS)
_GATE_UNLESS_CHECK = ("converge", "install", "burn_in")
_UNFINISHED = "The run has not finished. Read its output"
# A message may quote a variable, and a URL may have a token anywhere after its scheme.
_URL = re.compile(r"(?<=://)\S+")


def _own_artifact(playbook: str, is_check: bool, summary: list[str]) -> Untyped:
    """Returns the artifact of a playbook that has no outcome. A plan without hosts or waves approves nothing."""
    repair = {"verdict": "fail", "hosts": {}, "tickets": {}, "bundles": {}}
    roll = {"verdict": "stopped", "counts": {}, "failed_hosts": [], "deferred_hosts": []}
    found: dict[str, tuple[str, Untyped]] = {
        **dict.fromkeys(_REPAIRS, ("npufleet_repair_plan" if is_check else "npufleet_repair", repair)),
        "rollout_plan": ("npufleet_rollout_plan", {"digest": "none", "waves": []}),
        "diagnose": ("npufleet_diagnosis", {"class": None, "culprits": [], "suspects": [], "url": ""}),
        "fleet_report": ("npufleet_fleet_report", {"url": ""}),
        **({} if is_check else {"rollout": ("npufleet_rollout", roll)}),
    }
    return {found[playbook][0]: {**found[playbook][1], "summary": summary}} if playbook in found else {}


def _report_failure(play: Play, cause: str, artifacts: Untyped) -> None:
    """Writes the reports that the run has yet to write. Their artifacts are there even if that fails."""
    playbook = PLAYBOOK.get()
    artifacts.update(_own_artifact(playbook, play.is_check, [cause]))
    has_gate = playbook in _ALWAYS_GATE or (playbook in _GATE_UNLESS_CHECK and not play.is_check)
    if has_gate and gate.BLOCKED.find() is None:
        # Nobody watches a nightly gate. A person who mistypes another playbook's variable reads the error.
        gate.report_no_verdict(play, None if cause == NO_MATCH else cause, artifacts, is_news=playbook == "gate")
    if playbook in _REPAIRS:
        write_unfinished(play.read(gate.ReportPlace)["npufleet_report_dir"], playbook, play.is_check, cause)


@fleet_step
def start(play: Play, *, playbook: str) -> Result:
    """Replaces earlier reports, which may say pass, with failed ones until this run has its own."""
    for slot in (CHANGES, ending.VERDICT, gate.BLOCKED):
        slot.clear()
    PLAYBOOK.put(playbook)
    if playbook == "diagnose":
        diagnose.forget(play)
    if playbook in (*_ALWAYS_GATE, *_GATE_UNLESS_CHECK):
        reports.note_lost_history(play)
    artifacts: Untyped = {}
    _report_failure(play, _UNFINISHED, artifacts)
    return gate.artifact(**artifacts)


@fleet_step
def require_work(play: Play, *, playbook: str, pattern: str | list[str], wrong_tags: str) -> Result:
    """Ansible exits with 0 when a play matches no host or no tag, which must never pass for success."""
    if wrong_tags:
        raise Refusal(wrong_tags)
    # Collected logs and the history need no inventory. Each playbook's own check asks for what it needs.
    if playbook in ("diagnose", "fleet_report") and pattern == "all" and not play.inventory:
        return {}
    if not (play.inventory and set(play.hosts).intersection(play.hosts_matching(pattern))):
        raise Refusal(NO_MATCH)
    return {}


def _failure_of(variables: Untyped) -> tuple[str, bool]:
    """Returns the message of a host's rescued task, and whether that was for this host alone."""
    message = plain(variables.get("ansible_failed_result", {}).get("msg", "A task has failed"))
    is_own = variables.get("ansible_failed_task", {"run_once": True})["run_once"] is not True
    return printable(excerpt(_URL.sub("...", str(message)), 2000)), is_own


@fleet_step
def rescue(play: Play) -> Result:
    """Reports why a task has failed. Unless that was a host's own task, the run ends."""
    cause, is_own = _failure_of(play.variables)
    cause = f"{play.host_name}: {cause}" if is_own else cause
    artifacts: Untyped = {"npufleet_failure": f"{PLAYBOOK.get()}: {cause}"}
    # The cause may be that the reports cannot be written.
    with suppress(Refusal):
        _report_failure(play, cause, artifacts)
    if is_own:
        return {"fails": False, **gate.artifact(**artifacts)}
    # Hosts that were waiting for this rescue have now failed without a trace.
    waiting = {name: own[0] for name in play.hosts if (own := _failure_of(play.raw_variables(name)))[1]}
    ending.VERDICT.put({"fails": True, "headline": cause, "hosts": {**waiting, **ending.blamed(play)}})
    return {"fails": True, "headline": cause, **gate.artifact(**artifacts), **alerts.after_stop(play)}
