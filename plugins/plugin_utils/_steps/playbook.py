"""The start of each playbook. It runs on one host, also where none matches."""

from __future__ import annotations

from ...module_utils._host.errors import Refusal
from .._fleet.play import Play
from .._repair.report import write_unfinished
from .._repair.subject import QUARANTINE, RELEASE, REPAIR
from . import diagnose, gate
from .changes import CHANGES
from .step import Result, fleet_step

_REPAIRS = (QUARANTINE, RELEASE, REPAIR)
_ALWAYS_GATE = ("gate", "publish", *_REPAIRS)
_GATE_UNLESS_CHECK = ("converge", "install", "burn_in")


@fleet_step
def start(play: Play, *, playbook: str) -> Result:
    """Replaces earlier reports, which may say pass, with failed ones until this run has its own."""
    CHANGES.clear()
    if playbook in _REPAIRS:
        write_unfinished(play.read(gate.ReportPlace)["npufleet_report_dir"], playbook, play.is_check)
    if playbook in _ALWAYS_GATE or (playbook in _GATE_UNLESS_CHECK and not play.is_check):
        return {"ansible_stats": gate.report_no_hosts(play)["ansible_stats"]}
    return diagnose.forget(play) if playbook == "diagnose" else {}


@fleet_step
def require_work(play: Play, *, playbook: str, pattern: str | list[str], wrong_tags: str) -> Result:
    """Ansible exits with 0 when a play matches no host or no tag, which must never pass for success."""
    if wrong_tags:
        raise Refusal(wrong_tags)
    # Collected logs need no inventory. The playbook's own check asks for one of the two.
    if playbook == "diagnose" and pattern == "all" and not play.inventory:
        return {}
    if not (play.inventory and set(play.hosts).intersection(play.hosts_matching(pattern))):
        raise Refusal("No host matches. Check the inventory, npufleet_hosts and --limit.")
    return {}
