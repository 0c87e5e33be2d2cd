"""The checks of a roll's variables."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Final

from ...module_utils._host.errors import Refusal
from .._fleet.settings import agreed
from .._fleet.text import listed
from .drains.catalogue import DRAINS
from .plan import RollPlan
from .settings import RollSettings, Targets

_TASK_FILES: Final = ("rollout_before_tasks", "rollout_after_tasks", "rollout_drain_tasks", "rollout_release_tasks")


def fleet_settings(declared: Mapping[str, RollSettings], targets: Iterable[Targets]) -> RollSettings:
    """Returns the variables on which all hosts must agree, with absolute paths and with the defaults of the drain."""
    settings = agreed(declared, RollSettings)
    if not any(own["rollout_targets"] for own in targets):
        raise Refusal("rollout_targets is empty; declare a target for at least one generation")
    for name in _TASK_FILES:
        if given := settings[name]:
            settings[name] = str(Path(given).absolute())
            if not Path(given).is_file():
                raise Refusal(f"{name}: there is no file {settings[name]}")
    if settings["rollout_labels"] is None:
        settings["rollout_labels"] = DRAINS[settings["rollout_drain"] or "none"].reads_labels
    return settings


def missing_consents(plan: RollPlan, settings: RollSettings) -> list[str]:
    work = {part for wave in plan["waves"] for name in wave["hosts"] for part in plan["hosts"][name]["work"]}
    missing = []
    if plan["waves"] and not settings["rollout_drain"]:
        missing.append("The roll needs rollout_drain: kubernetes, slurm, tasks, or none where nothing schedules jobs")
    if work & {"driver", "firmware"} and not settings["rollout_allow_reboot"]:
        missing.append("The roll needs rollout_allow_reboot, since a package may ask for a reboot")
    return missing


def limit_notes(domains: Collection[str | None], outside: Mapping[str, str | None]) -> list[str]:
    """Returns the warnings for a run that leaves hosts out. `outside` has the rollout_domain of each such host."""
    notes = []
    for domain in sorted(filter(None, set(domains) & set(outside.values()))):
        others = [name for name, own in outside.items() if own == domain]
        notes.append(f"This run splits the domain {domain}: {listed(others, 4)} not in this roll")
    unknown = [name for name, own in outside.items() if own is None]
    if unknown and any(domains):
        named = listed(sorted(filter(None, set(domains))), 4)
        notes.append(f"This run may split the domain {named}: it leaves out {listed(unknown, 4)}, whose own is unknown")
    if outside:
        notes.append(f"Hosts outside this run do not count as down: {listed(outside, 4)}")
    return notes
