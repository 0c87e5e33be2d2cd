"""What this run's gate has checked on each host."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from ...module_utils._host.errors import Refusal
from ...module_utils._labels.standing import SITE_PREFIX, UNRECORDED, Coverage
from .._fleet.host import Host
from .._fleet.settings import Settings
from .._report.document import UNCHECKED, Assessment, Run
from .._report.document import Coverage as Group
from .._rules.catalogue import RULES

_REASONS = {UNRECORDED, UNCHECKED.id, *(rule.id for rule in RULES)}


def groups_by_host(groups: Sequence[Group], passed: Sequence[Host]) -> dict[str, Group]:
    """A pass that comes without its coverage, as in a roll, covers what the host's own facts show to be sound."""
    found = {name: group for group in groups for name in group["hosts"]}
    bare = [host for host in passed if host.name not in found]
    for group in Assessment(bare, Run(limit="the hosts that passed")).coverage() if bare else ():
        doubted: Group = {**group, "blocked_by": [], "unchecked": [*group["unchecked"], *group["blocked_by"]]}
        found.update(dict.fromkeys(group["hosts"], doubted))
    return found


def coverage_of(group: Group | None, settings: Settings, extra_variables: Collection[str], checks: object) -> Coverage:
    """A narrowing that comes from extra variables is for one run. `checks` is the host's gate_checks."""
    for reason in settings["node_labels_forget"]:
        if reason not in _REASONS and not reason.startswith(SITE_PREFIX):
            raise Refusal(f"node_labels_forget: {reason!r} is not a rule")
    group = group or {"hosts": [], "blocked_by": [], "unchecked": [], "narrowed": False}
    is_standing = settings["gate_rules"] and "gate_rules" not in extra_variables
    skips_once = settings["gate_skip_rules"] and "gate_skip_rules" in extra_variables
    has_run = isinstance(checks, list) and "site-tasks" not in group["blocked_by"]
    ran = [str(check.get("id")) for check in checks if isinstance(check, Mapping)] if isinstance(checks, list) else []
    return Coverage(
        group["blocked_by"],
        group["unchecked"],
        [*ran, "site-tasks"] if has_run else [],
        bool((group["narrowed"] and not is_standing) or skips_once),
        settings["node_labels_forget"],
    )
