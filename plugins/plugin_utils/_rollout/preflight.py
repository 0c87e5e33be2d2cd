"""The checks of a roll's variables."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import cast

from ...module_utils._host.errors import Refusal
from .._fleet.host import Host
from .._fleet.settings import Settings, agreed
from .._fleet.text import listed
from .drains.catalogue import DRAINS
from .plan import Plan

_PER_HOST = ("rollout_targets", "rollout_domain")
_SHARED = ("npufleet_report_dir", "gate_history", "npufleet_kubeconfig", "npufleet_kube_context", "npufleet_slurm_host")
_TASK_FILES = ("rollout_before_tasks", "rollout_after_tasks", "rollout_drain_tasks", "rollout_release_tasks")


def fleet_settings(hosts: Sequence[Host]) -> Settings:
    """The variables that hold for the whole roll. They contain no package, whose URL may be secret."""
    for host in (host for host in hosts if host.failure):
        raise Refusal(f"{host.name}: {host.failure}")
    names = [name for name in hosts[0].settings if name.startswith(("rollout_", *_SHARED)) and name not in _PER_HOST]
    settings = agreed({host.name: host.settings for host in hosts}, names)
    if not any(host.settings["rollout_targets"] for host in hosts):
        raise Refusal("rollout_targets is empty; declare a target for at least one generation")
    for name in filter(settings.get, _TASK_FILES):
        settings[name] = str(Path(settings[name]).absolute())
        if not Path(settings[name]).is_file():
            raise Refusal(f"{name}: there is no file {settings[name]}")
    if settings["rollout_labels"] is None:
        settings["rollout_labels"] = DRAINS[settings["rollout_drain"] or "none"].reads_labels
    return cast(Settings, settings)


def missing_consents(plan: Plan, settings: Settings) -> list[str]:
    work = {part for wave in plan["waves"] for name in wave["hosts"] for part in plan["hosts"][name]["work"]}
    missing = []
    if plan["waves"] and not settings["rollout_drain"]:
        missing.append("The roll needs rollout_drain: kubernetes, slurm, tasks, or none where nothing schedules jobs")
    if work & {"driver", "firmware"} and not settings["rollout_allow_reboot"]:
        missing.append("The roll needs rollout_allow_reboot, since a package may ask for a reboot")
    return missing


def limit_notes(domains: Collection[str | None], outside: Mapping[str, str | None]) -> list[str]:
    """`outside` has the rollout_domain of each host that the run leaves out. Such a host is never probed."""
    notes = []
    for domain in sorted(filter(None, set(domains) & set(outside.values()))):
        others = [name for name, own in outside.items() if own == domain]
        notes.append(f"This run splits the domain {domain}: {listed(others, 4)} not in this roll")
    unknown = [name for name, own in outside.items() if own is None]
    if unknown and any(domains):
        named = listed(sorted(filter(None, set(domains))), 4)
        notes.append(f"This run may split the domain {named}: it leaves out {listed(unknown, 4)}, whose own is unknown")
    return notes + [f"Hosts outside this run do not count as down: {listed(outside, 4)}"] * bool(outside)
