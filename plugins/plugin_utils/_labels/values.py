"""The labels that a host should have."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ...module_utils._host.errors import Refusal
from ...module_utils._labels.standing import Coverage
from .._fleet.host import Host
from .._kubernetes.names import label_value
from .._kubernetes.nodes import as_text
from .._topology.graph import Graph
from .accelerator_type import accelerator_type
from .keys import TIERS, TOPOLOGY, VERDICT, check_key

_ARCHITECTURES = {"x86_64": "huawei-x86", "aarch64": "huawei-arm"}
_FULL = Coverage()


@dataclass(frozen=True)
class Wanted:
    """A host's labels by subject. One that this run knows nothing about is None, and its labels stay as they are."""

    subjects: dict[str, dict[str, str] | None]
    # None keeps every label of ours.
    kept_keys: frozenset[str] | None
    # This run's verdict. The label also depends on the earlier ones.
    passes: bool | None
    verdict_key: str | None = None
    coverage: Coverage = _FULL

    @property
    def labels(self) -> dict[str, str]:
        return {key: value for labels in self.subjects.values() for key, value in (labels or {}).items()}


def _agreed(values: Iterable[object]) -> object:
    """Returns the common value, "mixed" if they differ, or None if one could not be read."""
    found = set(values)
    return None if None in found or not found else found.pop() if len(found) == 1 else "mixed"


def _hardware(host: Host) -> dict[str, object]:
    chips = host.npu["devices"]
    layers = {port["link_layer"] for hca in host.hcas.values() for port in hca["ports"] if port["state"] == "ACTIVE"}
    found: dict[str, object] = {
        "generation": host.npu["generation"],
        "rdma": bool(layers),
        "rdma_link_layer": _agreed(layers),
    }
    if not host.has_npus:
        return found
    return {
        **found,
        "chip": _agreed(chip["name"] for chip in chips),
        "npu_count": (len(host.serving) if host.fences or host.errors("fence") else len(chips)) or None,
        "npu_memory_gib": _agreed(chip["memory_mib"] and chip["memory_mib"] // 1024 for chip in chips),
        "driver_version": host.npu["driver_version"],
        "firmware_version": _agreed(chip["firmware_version"] for chip in chips),
        "accelerator_type": accelerator_type(host),
        "host_arch": _ARCHITECTURES.get(host.system["architecture"]),
        "worker_selector": "dls-worker-node",
        "worker_role": "worker",
        "noded": "on",
    }


def _own(host: Host, extra: object, keys: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(extra, dict):
        raise Refusal(f"{host.name}: node_labels_extra is not a map of keys to values")
    for key, value in extra.items():
        check_key(f"{host.name}: node_labels_extra", key)
        if key in keys.values() or isinstance(value, (dict, list)):
            raise Refusal(f"{host.name}: node_labels_extra: {key} is one of the role's own, or has no plain value")
    return {key: label_value(as_text(value)) for key, value in extra.items() if value is not None}


def wanted_labels(
    host: Host, keys: Mapping[str, str], extra: object, graph: Graph | None, passes: bool | None
) -> Wanted:
    def labelled(values: Mapping[str, object]) -> dict[str, str]:
        return {
            keys[name]: label_value(as_text(value))
            for name, value in values.items()
            if name in keys and value is not None
        }

    if host.failure:
        return Wanted({}, None, passes, keys.get(VERDICT))
    place = graph.hosts.get(host.name) if graph and not graph.partial else None
    topology = None
    if graph and place and place.is_seen:
        topology = labelled({**dict(zip(TIERS, place.tiers)), "domain": place.domain, "sub_domain": place.sub_domain})
        topology.pop(graph.domain_label or "", None)
    subjects = {"hardware": {**labelled(_hardware(host)), **_own(host, extra, keys)}, "topology": topology}
    kept = [*(TOPOLOGY if topology is None else ()), VERDICT]
    kept_keys = {keys[name] for name in kept if name in keys} | (
        {graph.domain_label} if graph and graph.domain_label else set()
    )
    return Wanted(subjects, frozenset(kept_keys), passes, keys.get(VERDICT))
