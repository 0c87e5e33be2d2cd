"""A drain through Kubernetes. kubernetes.core evicts; the cordon is ours, since it must say whose it is."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from functools import cache, cached_property, partial

from ....module_utils._host.errors import Refusal, excerpt
from ..._fleet.identity import Identity
from ..._fleet.text import listed
from ..._kubernetes.api import MANAGER, WORKERS, Api, ApiError, credentials
from ..._kubernetes.kinds import ApiObject
from ..._kubernetes.nodes import NODES, annotations_of, match, name_of, update
from . import daemon_sets
from .scheduler import HOLDERS, Node, Occupation, Scheduler

_K8S_DRAIN = "kubernetes.core.k8s_drain"


def _marks(holder: str) -> tuple[str, str]:
    """Returns the names of the holder's annotations for a cordon and for a failure."""
    return f"npufleet.io/{holder}", f"npufleet.io/{holder}-failure"


def _is_cordoned(node: ApiObject) -> bool:
    return bool(node.get("spec", {}).get("unschedulable"))


def _is_ours(holder: str, node: ApiObject) -> bool:
    """Returns whether the holder set the cordon. Its annotation alone could outlive an uncordon by someone else."""
    owners = (
        entry["manager"]
        for entry in node["metadata"].get("managedFields", ())
        if "f:unschedulable" in entry.get("fieldsV1", {}).get("f:spec", {})
    )
    return _is_cordoned(node) and _marks(holder)[0] in annotations_of(node) and set(owners) == {MANAGER}


def _is_ready(resource: ApiObject) -> bool:
    conditions = resource.get("status", {}).get("conditions", ())
    return any((one["type"], one["status"]) == ("Ready", "True") for one in conditions)


def _seen(holder: str, node: ApiObject) -> Node:
    readiness = "Ready" if _is_ready(node) else "NotReady"
    state = "cordoned" if _is_cordoned(node) else readiness
    reason = annotations_of(node).get(_marks(holder)[0], "")
    return Node(name_of(node), state == "Ready", _is_cordoned(node), _is_ours(holder, node), state, reason)


def _holding(holder: str, reason: str, is_failure: bool, node: ApiObject) -> ApiObject | None:
    mark, failure = _marks(holder)
    wanted = {failure: reason if is_failure else None}
    if _is_ours(holder, node) or not _is_cordoned(node):
        # Another holder's mark has outlived its cordon, and would claim this one.
        wanted.update({**{_marks(other)[0]: None for other in HOLDERS}, mark: reason})
    changes = {key: value for key, value in wanted.items() if annotations_of(node).get(key) != value}
    cordon = {} if _is_cordoned(node) else {"spec": {"unschedulable": True}}
    return {"metadata": {"annotations": changes}, **cordon} if changes or cordon else None


def _releasing(holder: str, node: ApiObject) -> ApiObject | None:
    ours = {*_marks(holder), daemon_sets.STOPPED} & set(annotations_of(node))
    uncordon = {"spec": {"unschedulable": None}} if _is_ours(holder, node) else {}
    return {"metadata": {"annotations": dict.fromkeys(ours)}, **uncordon} if ours else None


def _owner_kinds(pod: ApiObject) -> set[str]:
    return {owner["kind"] for owner in pod["metadata"].get("ownerReferences", ())}


def _must_leave(pod: ApiObject) -> bool:
    stays = "DaemonSet" in _owner_kinds(pod) or "kubernetes.io/config.mirror" in annotations_of(pod)
    return not stays and pod["status"].get("phase") not in ("Succeeded", "Failed")


def _is_job(pod: ApiObject) -> bool:
    limits = (name for one in pod["spec"]["containers"] for name in one.get("resources", {}).get("limits", ()))
    has_npus = any(name.startswith("huawei.com/") for name in limits) or "resourceClaims" in pod["spec"]
    return has_npus or "Job" in _owner_kinds(pod)


def _seconds_left(resource: ApiObject) -> float:
    """Returns the time until the deadline of a pod or a Job."""
    limit, start = resource["spec"].get("activeDeadlineSeconds"), resource.get("status", {}).get("startTime")
    if not (limit and start):
        return math.inf
    return max(datetime.fromisoformat(start.replace("Z", "+00:00")).timestamp() + int(limit) - time.time(), 0)


def _job_paths(pod: ApiObject) -> list[str]:
    folder = f"/apis/batch/v1/namespaces/{pod['metadata']['namespace']}/jobs"
    owners = pod["metadata"].get("ownerReferences", ())
    return [f"{folder}/{one['name']}" for one in owners if (one.get("apiVersion"), one["kind"]) == ("batch/v1", "Job")]


def _named(pods: Sequence[ApiObject]) -> str:
    return "pod " + listed(map(daemon_sets.full_name, pods), 3)


class Kubernetes(Scheduler):
    knows_nodes = reads_labels = True
    idle_advice = ". If a DaemonSet holds the NPUs, name it in rollout_stop_daemonsets"

    @cached_property
    def _api(self) -> Api:
        return Api(credentials(self.settings, self.reach.environment()))

    @cached_property
    def _switches(self) -> dict[str, tuple[str, str]]:
        named = self.settings["rollout_stop_daemonsets"]
        return daemon_sets.switches(named, self._api.items(daemon_sets.PATH)) if named else {}

    def check(self) -> None:
        if not self.reach.has_module(_K8S_DRAIN):
            raise Refusal("rollout_drain is kubernetes, so the controller needs the collection kubernetes.core")
        if named := self.settings["rollout_stop_daemonsets"]:
            daemon_sets.switches(named, self._api.items(daemon_sets.PATH))

    def task_files(self) -> tuple[str | None, str | None]:
        return "drain_from_controller.yml", None

    def match(self, identities: Sequence[Identity]) -> tuple[dict[str, Node], dict[str, str]]:
        found = match(identities, self._api.items(NODES), {})
        return {host: _seen(self.holder, node) for host, node in found.nodes.items()}, found.unmatched

    def nodes(self) -> dict[str, Node]:
        return {name_of(node): _seen(self.holder, node) for node in self._api.items(NODES)}

    def occupations(self, names: Sequence[str]) -> dict[str, Occupation]:
        @cache
        def left_of_job(path: str) -> float:
            # The end only orders the hosts, so the right to read Jobs is optional.
            with suppress(ApiError):
                return _seconds_left(self._api.get(path))
            return math.inf

        def occupation(name: str) -> Occupation | None:
            pods = [pod for pod in self._pods(name) if _must_leave(pod) and _is_job(pod)]
            ends = (min([_seconds_left(pod), *map(left_of_job, _job_paths(pod))]) for pod in pods)
            return Occupation(_named(pods), max(ends)) if pods else None

        with ThreadPoolExecutor(WORKERS) as pool:
            return {name: found for name, found in zip(names, pool.map(occupation, names)) if found}

    def hold(self, reasons: Mapping[str, str], is_failure: bool) -> bool:
        patches = [
            update(self._api, name, partial(_holding, self.holder, reason, is_failure))
            for name, reason in reasons.items()
        ]
        return any(patches)

    def drain(self, names: Sequence[str]) -> dict[str, str]:
        return {name: left for name in names if (left := self._drain(name))}

    def _pods(self, name: str) -> list[ApiObject]:
        return self._api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={name}")

    def _drain(self, name: str) -> str:
        if not _is_cordoned(self._api.get(f"{NODES}/{name}")):
            raise Refusal(f"someone has uncordoned the Node {name}")
        pods = self._pods(name)
        if leaving := list(filter(_must_leave, pods)):
            return self._evict(name, leaving)
        # Only now, since jobs need the device plugin to their end.
        daemons = [pod for pod in pods if daemon_sets.owner_of(pod) in self._switches]
        if not daemons:
            return ""
        owners = set(map(daemon_sets.owner_of, daemons))
        running = {owner: switch for owner, switch in self._switches.items() if owner in owners}
        update(self._api, name, partial(daemon_sets.stopping, running))
        return _named(daemons)

    def _evict(self, name: str, pods: Sequence[ApiObject]) -> str:
        jobs = list(filter(_is_job, pods)) if self.settings["rollout_wait_for_jobs"] else []
        if jobs or all("deletionTimestamp" in pod["metadata"] for pod in pods):
            return _named(jobs or pods)
        options = {
            "name": name,
            "kubeconfig": self.settings["npufleet_kubeconfig"],
            "context": self.settings["npufleet_kube_context"],
            # Only a DaemonSet's pods have this label. k8s_drain would refuse or evict those that have an emptyDir.
            "pod_selectors": ["!pod-template-generation"],
            "delete_options": {"ignore_daemonsets": True, **(self.settings["rollout_drain_options"] or {})},
        }
        try:
            self.reach.call(_K8S_DRAIN, options)
        except Refusal as error:
            # A disruption budget refuses for the moment. k8s_drain does not try again.
            if not str(error).startswith("Failed to delete pod") or "forbidden" in str(error):
                raise Refusal(f"k8s_drain: {error}") from None
            return f"{_named(pods)} ({excerpt(str(error).partition('due to: ')[2])})"
        return _named(pods)

    def restart(self, names: Sequence[str]) -> dict[str, str]:
        # It goes by the Node's annotation, so it also starts what a dead roll has stopped.
        if not names:
            return {}
        left, nodes = {}, [node for node in self._api.items(NODES) if name_of(node) in names]
        for node in nodes:
            name, awaited = name_of(node), set(daemon_sets.stopped_on(node)["daemon_sets"])
            if awaited:
                update(self._api, name, daemon_sets.restarting)
                up = (pod for pod in self._pods(name) if _is_ready(pod) and "deletionTimestamp" not in pod["metadata"])
                awaited.difference_update(map(daemon_sets.owner_of, up))
            if awaited and (awaited := awaited & set(map(daemon_sets.full_name, self._api.items(daemon_sets.PATH)))):
                left[name] = f"a ready pod of the DaemonSet {listed(sorted(awaited), 3)}"
        return left

    def release(self, names: Sequence[str]) -> bool:
        patches = [update(self._api, name, partial(_releasing, self.holder)) for name in names]
        return any(patches)
