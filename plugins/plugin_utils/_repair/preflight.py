"""The checks of a run's variables."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._host.errors import Refusal
from .._fleet.settings import agreed
from .breaker import limits
from .settings import RepairSettings, SharedRepairSettings
from .subject import QUARANTINE


def run_settings(mode: str, declared: Mapping[str, RepairSettings]) -> RepairSettings:
    """Returns the variables of the whole run, from those of each host."""
    for name, own in declared.items():
        if own["repair_chips"] and not (mode == QUARANTINE and own["repair_hosts"]):
            raise Refusal(f"{name}: repair_chips needs the playbook quarantine, and repair_hosts")
    settings = agreed(declared, SharedRepairSettings)
    if settings["rollout_drain"] in (None, "tasks"):
        raise Refusal(
            f"The playbook {mode} needs rollout_drain: kubernetes, slurm, or none where nothing schedules jobs"
        )
    first = next(iter(declared.values()))
    limits(first, len(declared))
    return first
