"""The variables of a roll."""

from __future__ import annotations

from typing import TypedDict

from .._fleet.settings import Folders, NodeNames
from .._fleet.variables import DriverVariables
from .drains.scheduler import SchedulerSettings
from .locks import LockSettings


class RollSettings(SchedulerSettings, LockSettings, Folders):
    """The variables that have one value for the whole roll. They contain no package, whose URL may be secret."""

    rollout_order: list[str]
    rollout_max_unavailable: str
    rollout_max_failed: str
    rollout_domain_by: str
    rollout_digest: str | None
    rollout_before_tasks: str | None
    rollout_after_tasks: str | None
    rollout_allow_reboot: bool
    rollout_labels: bool | None
    rollout_soak: int
    rollout_rollback: bool


class Targets(TypedDict):
    rollout_targets: dict[str, object]


class Domain(TypedDict):
    rollout_domain: str | None


class HostRollSettings(Targets, Domain, NodeNames, DriverVariables):
    """The variables that each host has for itself."""
