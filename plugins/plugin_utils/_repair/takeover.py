"""What repair must know of a node that the node check has had drained."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._facts.repair import Cause
from .._check.leftovers import judge_idle
from .._fleet.host import Host
from .._incidents.opening import bare_cause, cause_of
from .._rollout.drains.scheduler import Node
from .._rules.catalogue import BUSY, MEMORY

# From the check's failure to Slurm's drain. The two clocks may differ a little.
_SECONDS_TO_DRAIN = range(-10, 60)


def as_taken_over(node: Node | None, host: Host) -> Node | None:
    """Returns the node as ours, if the prolog or epilog for which Slurm has drained it was the check."""
    mark = host.system.get("check_mark")
    drained_at = node.script_failed_at if node else None
    if node and mark and drained_at and any(drained_at - time in _SECONDS_TO_DRAIN for time in mark["failed_at"]):
        return replace(node, is_ours=True, reason=mark["reason"])
    return node


def leftovers(host: Host, is_noted: bool) -> list[Cause]:
    """Returns what is still on the chips that an epilog has found in use. Other jobs may hold the other chips.

    `is_noted` says that the hold names a leftover. If the mark is lost then, all chips must be idle.
    """
    mark = host.system.get("check_mark")
    keys = (mark and mark["left_on"]) or (host.serving if is_noted and not host.failure else ())
    chips = [host.serving[key] for key in keys if key in host.serving]
    causes = [cause_of(rule, hit) for __, rule, hit in judge_idle(host, chips).blocks] if chips else []
    if any(chip["pids"] is None for chip in chips):
        causes.append(bare_cause(BUSY, "The processes of an NPU could not be read"))
    return [{**cause, "remedy": "reset"} if cause["rule"] == MEMORY else cause for cause in causes]
