"""Finds the pods of a Kubernetes workload, and their logs on the nodes. It needs no right on the workload's kind."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from ...module_utils._host.errors import Refusal
from .._kubernetes.kinds import ApiObject
from .._kubernetes.nodes import labels_of, name_of
from .scheduled import ScheduledJob

WORKLOAD = re.compile(r"([a-z0-9][a-z0-9-]*)/([a-z0-9][a-z0-9.-]*)")
# For workloads that own their pods through another object, and for pods that have lost their owner.
_LABELS = (
    *("job-name", "batch.kubernetes.io/job-name", "jobset.sigs.k8s.io/jobset-name", "volcano.sh/job-name"),
    *("leaderworkerset.sigs.k8s.io/name", "training.kubeflow.org/job-name", "ray.io/originated-from-cr-name"),
)
# A RayJob and a Deployment name what they own after themselves. Kubernetes puts no vowel into such an ending.
_ENDINGS = {"RayCluster": r"(-raycluster)?-[^\Waeiou]{5}$", "ReplicaSet": r"-[^\Waeiou]+$"}


def _names(pod: ApiObject) -> Iterator[str | None]:
    yield name_of(pod)
    yield from map(labels_of(pod).get, _LABELS)
    for owner in pod["metadata"].get("ownerReferences", ()):
        yield from (owner["name"], re.sub(_ENDINGS.get(owner["kind"], ""), "", owner["name"]))


def _seconds(text: str) -> float:
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def _end(pod: ApiObject) -> float | None:
    ends = [own["state"].get("terminated", {}).get("finishedAt") for own in pod["status"].get("containerStatuses", ())]
    return max(map(_seconds, ends)) if ends and all(ends) and pod["status"]["phase"] != "Running" else None


def _plogs(pod: ApiObject, container: ApiObject) -> Iterator[str]:
    """Returns the place of the container's plog on its node, if that is on a hostPath volume."""
    fields = {"metadata.name": name_of(pod), "spec.nodeName": pod["spec"]["nodeName"]}
    fields.update({f"metadata.{key}": pod["metadata"][key] for key in ("uid", "namespace")})
    fields.update({f"status.{key}": pod["status"].get(key, "*") for key in ("hostIP", "podIP")})
    values: dict[str, str] = {}

    def filled(text: str) -> str:
        return re.sub(r"\$\((\w+)\)", lambda name: values.get(name[1], "*"), text)

    for entry in container.get("env", ()):
        source = entry.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath")
        values[entry["name"]] = fields.get(source, "*") if "valueFrom" in entry else filled(entry.get("value", ""))
    root = posixpath.normpath(
        values.get("ASCEND_PROCESS_LOG_PATH") or f"{values.get('ASCEND_WORK_PATH') or '/root/ascend'}/log"
    )
    paths = {own["name"]: own["hostPath"]["path"] for own in pod["spec"].get("volumes", ()) if "hostPath" in own}
    mounts = [
        own for own in container.get("volumeMounts", ()) if f"{root}/".startswith(own["mountPath"].rstrip("/") + "/")
    ]
    mount = max(mounts, key=lambda own: len(own["mountPath"]), default=None)
    if mount and mount["name"] in paths:
        part = mount.get("subPath") or filled(mount.get("subPathExpr", ""))
        yield posixpath.normpath(
            posixpath.join(paths[mount["name"]], part, posixpath.relpath(root, mount["mountPath"]))
        )


def workload_job(namespace: str, name: str, all_pods: Sequence[ApiObject]) -> ScheduledJob:
    pods = [pod for pod in all_pods if name in _names(pod) and pod["spec"].get("nodeName")]
    if not pods:
        raise Refusal(
            f"diagnose_job: no node has a pod of {name} in the namespace {namespace}. If its pods have been deleted,"
            " leave diagnose_job out, and give its hosts with --limit and its logs with diagnose_logs"
        )
    ends = list(filter(None, map(_end, pods)))
    job = ScheduledJob(
        ids=[pod["metadata"]["uid"] for pod in pods],
        since=min(_seconds(pod["status"].get("startTime") or pod["metadata"]["creationTimestamp"]) for pod in pods),
        until=max(ends) if len(ends) == len(pods) else None,
    )
    for pod in pods:
        node = pod["spec"]["nodeName"]
        job.addresses[node] = pod["status"].get("hostIP", node)
        job.nodes.setdefault(node, []).append(f"/var/log/pods/{namespace}_{name_of(pod)}_{pod['metadata']['uid']}")
        job.nodes[node] += (path for container in pod["spec"]["containers"] for path in _plogs(pod, container))
    return job
