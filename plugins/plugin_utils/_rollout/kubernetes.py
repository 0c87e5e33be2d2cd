"""A roll's drain through Kubernetes. kubernetes.core evicts; the cordon is ours, since it must say whose it is."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ...module_utils._host.errors import Facts, Refusal, excerpt
from .._fleet.identity import Identity
from .._fleet.text import listed
from .._kubernetes.api import MANAGER, Api
from .._kubernetes.nodes import NODES, annotations_of, match, name_of, update
from .scheduler import Node, Scheduler

CORDON, FAILURE = "npufleet.io/rollout", "npufleet.io/rollout-failure"


def _is_cordoned(node: Facts) -> bool:
    return bool(node.get("spec", {}).get("unschedulable"))


def _is_ours(node: Facts) -> bool:
    """The annotation alone would outlive someone's uncordon, and claim their later cordon."""
    owners = (
        entry["manager"]
        for entry in node["metadata"].get("managedFields", ())
        if "f:unschedulable" in entry.get("fieldsV1", {}).get("f:spec", {})
    )
    return _is_cordoned(node) and CORDON in annotations_of(node) and set(owners) == {MANAGER}


def _seen(node: Facts) -> Node:
    conditions = node.get("status", {}).get("conditions", ())
    is_ready = any((one["type"], one["status"]) == ("Ready", "True") for one in conditions)
    state = "cordoned" if _is_cordoned(node) else "Ready" if is_ready else "NotReady"
    return Node(name_of(node), state == "Ready", _is_cordoned(node), _is_ours(node), state)


def _holding(reason: str, is_failure: bool, node: Facts) -> Facts | None:
    wanted = {FAILURE: reason if is_failure else None}
    if _is_ours(node) or not _is_cordoned(node):
        wanted[CORDON] = reason
    changes = {key: value for key, value in wanted.items() if annotations_of(node).get(key) != value}
    cordon = {} if _is_cordoned(node) else {"spec": {"unschedulable": True}}
    return {"metadata": {"annotations": changes}, **cordon} if changes or cordon else None


def _releasing(node: Facts) -> Facts | None:
    ours = {CORDON, FAILURE} & set(annotations_of(node))
    uncordon = {"spec": {"unschedulable": None}} if _is_ours(node) else {}
    return {"metadata": {"annotations": dict.fromkeys(ours)}, **uncordon} if ours else None


def _owner_kinds(pod: Facts) -> set[str]:
    return {owner["kind"] for owner in pod["metadata"].get("ownerReferences", ())}


def _must_leave(pod: Facts) -> bool:
    stays = "DaemonSet" in _owner_kinds(pod) or "kubernetes.io/config.mirror" in annotations_of(pod)
    return not stays and pod["status"].get("phase") not in ("Succeeded", "Failed")


def _is_job(pod: Facts) -> bool:
    limits = (name for one in pod["spec"]["containers"] for name in one.get("resources", {}).get("limits", ()))
    has_npus = any(name.startswith("huawei.com/") for name in limits) or "resourceClaims" in pod["spec"]
    return has_npus or "Job" in _owner_kinds(pod)


def _named(pods: Sequence[Facts]) -> str:
    return "pod " + listed((f"{pod['metadata']['namespace']}/{name_of(pod)}" for pod in pods), 3)


class Kubernetes(Scheduler):
    knows_nodes = True

    def __init__(self, api: Api, evict: Callable[[str], object], wait_for_jobs: bool) -> None:
        self._api, self._evict, self._wait_for_jobs = api, evict, wait_for_jobs

    def match(self, identities: Sequence[Identity]) -> tuple[dict[str, Node], dict[str, str]]:
        found = match(identities, self._api.items(NODES), {})
        return {host: _seen(node) for host, node in found.nodes.items()}, found.unmatched

    def nodes(self) -> dict[str, Node]:
        return {name_of(node): _seen(node) for node in self._api.items(NODES)}

    def hold(self, reasons: Mapping[str, str], is_failure: bool) -> bool:
        patches = [update(self._api, name, partial(_holding, reason, is_failure)) for name, reason in reasons.items()]
        return any(patches)

    def drain(self, names: Sequence[str]) -> dict[str, str]:
        return {name: left for name in names if (left := self._drain(name))}

    def _drain(self, name: str) -> str:
        if not _is_cordoned(self._api.get(f"{NODES}/{name}")):
            raise Refusal(f"someone has uncordoned the Node {name}")
        pods = list(filter(_must_leave, self._api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={name}")))
        jobs = list(filter(_is_job, pods)) if self._wait_for_jobs else []
        if not jobs and any("deletionTimestamp" not in pod["metadata"] for pod in pods):
            try:
                self._evict(name)
            except Refusal as error:
                # A disruption budget refuses for the moment. k8s_drain does not try again.
                if not str(error).startswith("Failed to delete pod") or "forbidden" in str(error):
                    raise Refusal(f"k8s_drain: {error}") from None
                return f"{_named(pods)} ({excerpt(str(error).partition('due to: ')[2])})"
        return _named(jobs or pods) if pods else ""

    def release(self, names: Sequence[str]) -> bool:
        patches = [update(self._api, name, _releasing) for name in names]
        return any(patches)
