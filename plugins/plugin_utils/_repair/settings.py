"""The variables of a quarantine, a release or a repair."""

from __future__ import annotations

from .._fleet.settings import Folders, NodeNames
from .._fleet.variables import RepairVariables
from .._rollout.drains.scheduler import SchedulerSettings
from .._rollout.locks import LockSettings


class SharedRepairSettings(SchedulerSettings, LockSettings, Folders):
    """The variables that have one value for the whole run."""

    repair_hosts: list[str]
    repair_max_unavailable: str | None
    repair_max_same_cause: str
    repair_reset_breaker: str | None
    repair_burn_in: str
    npufleet_bundle_mib: int


class RepairSettings(SharedRepairSettings):
    """Adds the first host's variables that the breaker repeats in its command."""

    repair_reason: str | None
    repair_chips: list[int]


class HostRepairSettings(RepairVariables, NodeNames):
    """The variables that each host has for itself."""
