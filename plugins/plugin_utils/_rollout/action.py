"""What the actions of a roll share."""

from __future__ import annotations

from ...module_utils._host.errors import Facts, Refusal
from .._fleet.remote import HostAction
from .._kubernetes.api import Api, credentials
from .kubernetes import Kubernetes
from .scheduler import Scheduler
from .slurm import Slurm

K8S_DRAIN = "kubernetes.core.k8s_drain"
_SECONDS_FOR_SLURM = 120


class RollAction(HostAction):
    """The task is delegated to where the scheduler's tools run: Slurm's host, or the controller."""

    def scheduler(self, settings: Facts, task_vars: Facts) -> Scheduler:
        def slurm_nodes(**options: object) -> Facts:
            head = settings["npufleet_slurm_host"]
            root = task_vars["hostvars"][head].get("npufleet_root") or "/"
            try:
                return self.call("slurm_nodes", {"root": root, "timeout": _SECONDS_FOR_SLURM, **options}, task_vars)
            except Refusal as error:
                raise Refusal(f"Slurm on {head}: {error}") from None

        def evict(name: str) -> Facts:
            options = {
                "name": name,
                "kubeconfig": settings["npufleet_kubeconfig"],
                "context": settings["npufleet_kube_context"],
                # Only a DaemonSet's pods have this label. k8s_drain would refuse or evict those that have an emptyDir.
                "pod_selectors": ["!pod-template-generation"],
                "delete_options": {"ignore_daemonsets": True, **(settings["rollout_drain_options"] or {})},
            }
            return self.call(K8S_DRAIN, options, task_vars)

        if settings["rollout_drain"] == "kubernetes":
            return Kubernetes(Api(credentials(settings, self.environment())), evict, settings["rollout_wait_for_jobs"])
        return Slurm(slurm_nodes) if settings["rollout_drain"] == "slurm" else Scheduler()
