"""Stops DaemonSets on one Node, by changing a label that they select. The Node's annotation keeps the way back."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from typing import TypedDict

from ....module_utils._host.errors import Refusal
from ..._fleet.text import listed
from ..._kubernetes.kinds import ApiObject
from ..._kubernetes.nodes import annotations_of, labels_of, name_of

PATH = "/apis/apps/v1/daemonsets"
STOPPED = "npufleet.io/rollout-stopped"
_PAUSED = "paused-by-npufleet"
# Kubelets, Node Feature Discovery and the role node_labels would write these again.
_MANAGED = ("kubernetes.io", "k8s.io", "npufleet.io")


class Stopped(TypedDict):
    # The values that the labels had.
    labels: dict[str, str]
    # Those that ran on the Node, and so must run again.
    daemon_sets: list[str]


def full_name(resource: ApiObject) -> str:
    return f"{resource['metadata']['namespace']}/{name_of(resource)}"


def owner_of(pod: ApiObject) -> str | None:
    owners = (one for one in pod["metadata"].get("ownerReferences", ()) if one["kind"] == "DaemonSet")
    return next((f"{pod['metadata']['namespace']}/{one['name']}" for one in owners), None)


def _depends_on(spec: ApiObject, key: str, value: str) -> bool:
    required = (
        spec.get("affinity", {}).get("nodeAffinity", {}).get("requiredDuringSchedulingIgnoredDuringExecution", {})
    )
    tests = (test for term in required.get("nodeSelectorTerms", ()) for test in term.get("matchExpressions", ()))
    is_named = any(test["key"] == key and value in test.get("values", ()) for test in tests)
    return is_named or spec.get("nodeSelector", {}).get(key) == value


def switches(named: Collection[str], daemon_sets: Sequence[ApiObject]) -> dict[str, tuple[str, str]]:
    """Returns, for each named DaemonSet, a label and its value whose change stops no other DaemonSet."""
    specs, found = {full_name(one): one["spec"]["template"]["spec"] for one in daemon_sets}, {}
    for name in named:
        if name not in specs:
            raise Refusal(f"rollout_stop_daemonsets: there is no DaemonSet {name}; write it as NAMESPACE/NAME")
        selector = specs[name].get("nodeSelector", {})
        others = {
            key: [other for other, spec in specs.items() if other not in named and _depends_on(spec, key, value)]
            for key, value in selector.items()
            if not key.rpartition("/")[0].endswith(_MANAGED)
        }
        if not others:
            raise Refusal(f"rollout_stop_daemonsets: {name} needs a label of the site's own in its nodeSelector")
        key = min(others, key=lambda key: len(others[key]))
        if others[key]:
            raise Refusal(
                f"rollout_stop_daemonsets: the label {key} would stop {name}, but also {listed(others[key], 4)}."
                f" Name those too, or add another label to the nodeSelector of {name}"
            )
        found[name] = key, selector[key]
    return found


def stopped_on(node: ApiObject) -> Stopped:
    try:
        noted = json.loads(annotations_of(node).get(STOPPED, '{"labels": {}, "daemon_sets": []}'))
        return {"labels": dict(noted["labels"]), "daemon_sets": list(noted["daemon_sets"])}
    except (ValueError, TypeError, KeyError):
        raise Refusal(f"the annotation {STOPPED} of the Node {name_of(node)} is damaged") from None


def stopping(running: Mapping[str, tuple[str, str]], node: ApiObject) -> ApiObject | None:
    """Returns the patch that stops the DaemonSets. It changes the labels and notes their old values in one write."""
    labels = {key: value for key, value in running.values() if labels_of(node).get(key) == value}
    earlier = stopped_on(node)
    noted: Stopped = {
        "labels": {**earlier["labels"], **labels},
        "daemon_sets": sorted({*earlier["daemon_sets"], *running}),
    }
    patch = {"metadata": {"labels": dict.fromkeys(labels, _PAUSED), "annotations": {STOPPED: json.dumps(noted)}}}
    return patch if labels else None


def restarting(node: ApiObject) -> ApiObject | None:
    """Returns the patch that restores the labels. One that someone has changed since then keeps their value."""
    labels = {key: value for key, value in stopped_on(node)["labels"].items() if labels_of(node).get(key) == _PAUSED}
    return {"metadata": {"labels": labels}} if labels else None
