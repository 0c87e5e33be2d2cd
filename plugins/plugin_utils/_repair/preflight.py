"""The checks of a run's variables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from ...module_utils._host.errors import Refusal
from .._fleet.host import Host
from .._fleet.settings import Settings, agreed
from .breaker import limits
from .subject import QUARANTINE

_SHARED = (
    *("repair_hosts", "repair_max_unavailable", "repair_max_same_cause", "repair_reset_breaker", "repair_burn_in"),
    *("rollout_drain", "rollout_drain_timeout", "rollout_wait_for_jobs", "rollout_drain_options"),
    *("rollout_stop_daemonsets", "rollout_release_timeout", "rollout_lock_hosts", "rollout_take_over"),
    *("npufleet_report_dir", "gate_history", "npufleet_kubeconfig", "npufleet_kube_context", "npufleet_slurm_host"),
)


def run_settings(mode: str, hosts: Sequence[Host]) -> Settings:
    """Those that hold for the whole run."""
    for host in hosts:
        if host.failure:
            raise Refusal(f"{host.name}: {host.failure}")
        if host.settings["repair_chips"] and not (mode == QUARANTINE and host.settings["repair_hosts"]):
            raise Refusal(f"{host.name}: repair_chips needs the playbook quarantine, and repair_hosts")
    settings = cast(Settings, agreed({host.name: host.settings for host in hosts}, _SHARED))
    if settings["rollout_drain"] in (None, "tasks"):
        raise Refusal(
            f"The playbook {mode} needs rollout_drain: kubernetes, slurm, or none where nothing schedules jobs"
        )
    limits(settings, len(hosts))
    # For the command that the breaker offers.
    return {
        **settings,
        "repair_reason": hosts[0].settings["repair_reason"],
        "repair_chips": hosts[0].settings["repair_chips"],
    }
