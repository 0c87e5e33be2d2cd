"""Rules about the node check."""

from __future__ import annotations

from .._check_file.plan import plan
from .._fleet.host import Host
from .drift import drift_of
from .engine import Outcome, RuleSet


def _is_meant(host: Host) -> object:
    return host.system.get("node_check") or host.settings["node_check_state"]


RULES = RuleSet(about=_is_meant)


@RULES.for_host(
    "node-check-drift",
    "Run converge.",
    remedy="converge",
    fixed_by=("node_check",),
    declared=("node_check_state",),
)
def _drift(host: Host) -> Outcome:
    """Warns of a node check that is from another release, has other expectations or another policy, has been changed,
    or is absent although `node_check_state` asks for it."""
    if "node_check" in host.system:
        yield from drift_of(plan(host))
