"""The key of each label."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TypedDict

from ...module_utils._host.errors import Refusal
from .._fleet.settings import require_agreement
from .._kubernetes.names import is_label_key

PREFIX = "npufleet.io/"
HARDWARE = (
    "generation",
    "chip",
    "npu_count",
    "npu_memory_gib",
    "driver_version",
    "firmware_version",
    "rdma",
    "rdma_link_layer",
)
TIERS = tuple(f"tier_{level}" for level in range(16))
TOPOLOGY = (*TIERS, "domain", "sub_domain")
VERDICT = "gate"

_NVIDIA = "network.topology.nvidia.com/"
PRESETS: dict[str, dict[str, str | None]] = {
    "topograph": {
        **{name: f"fabric.topograph.run/{name.replace('_', '-')}" for name in TIERS},
        "domain": "accelerator.topograph.run/domain",
        "sub_domain": "accelerator.topograph.run/sub-domain",
    },
    "topograph-0.5": {
        **dict.fromkeys(TOPOLOGY),
        **{name: _NVIDIA + word for name, word in zip(("domain", *TIERS), ("accelerator", "leaf", "spine", "core"))},
    },
    "mindcluster": {
        "accelerator_type": "accelerator-type",
        "host_arch": "host-arch",
        "worker_selector": "workerselector",
        "worker_role": "node-role.kubernetes.io/worker",
        "noded": "nodeDEnable",
    },
}
# The vendor's device plugin overwrites these whenever it starts.
_VENDOR_KEYS = (
    *("accelerator", "servertype", "infer-card-type", "node.kubernetes.io/npu.chip.name"),
    *("mind-cluster/npu-chip-memory", "huawei.com/driver.version"),
    *(f"huawei.com/topotree.{name}" for name in ("superpodid", "serverid", "rackid")),
    *(f"huawei.com/{chip}-{state}" for chip in ("Ascend910", "npu") for state in ("Recover", "NetworkRecover")),
)


class KeySettings(TypedDict):
    node_labels_target: str
    node_labels_presets: list[str]
    node_labels_keys: dict[str, object]


def check_key(variable: str, key: str) -> None:
    if not is_label_key(key):
        raise Refusal(f"{variable}: {key!r} is not a valid key of a label")
    if key in _VENDOR_KEYS:
        raise Refusal(f"{variable}: {key} belongs to the vendor's device plugin")


def label_keys(settings: KeySettings) -> dict[str, str]:
    """Returns the key of each label, by the label's name. A label without a key is not written."""
    keys: dict[str, object] = {name: PREFIX + name.replace("_", "-") for name in (*HARDWARE, VERDICT, *TOPOLOGY)}
    for preset in settings["node_labels_presets"]:
        keys.update(PRESETS[preset])
    for name, key in settings["node_labels_keys"].items():
        if name not in (*keys, *PRESETS["mindcluster"]):
            raise Refusal(f"node_labels_keys: there is no label {name!r}; a site's own go in node_labels_extra")
        keys[name] = key
    chosen = {name: str(key) for name, key in keys.items() if key}
    for key, uses in Counter(chosen.values()).items():
        check_key("node_labels_keys", key)
        if uses > 1:
            raise Refusal(f"node_labels_keys: {uses} labels have the key {key}")
    return chosen


def keys_by_host(settings: Mapping[str, KeySettings]) -> dict[str, dict[str, str]]:
    known, keys = {}, {}
    for host, own in settings.items():
        choice = repr((own["node_labels_presets"], own["node_labels_keys"]))
        try:
            if choice not in known:
                known[choice] = label_keys(own)
        except Refusal as error:
            raise Refusal(f"{host}: {error}") from None
        keys[host] = known[choice]
    return keys


def topology_keys(keys: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """Returns the topology labels' keys. A scheduler compares them between Nodes, so all hosts must agree."""
    labels = {f"the key of {label}, from node_labels_presets and node_labels_keys,": label for label in TOPOLOGY}
    worded = {host: {words: own.get(label) for words, label in labels.items()} for host, own in keys.items()}
    require_agreement(worded, labels)
    return {labels[words]: key for words, key in next(iter(worded.values())).items() if key}
