import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.plugin_utils._kubernetes.names import label_value, object_name
from plugins.plugin_utils._labels import nfd
from plugins.plugin_utils._labels.keys import label_keys
from plugins.plugin_utils._labels.values import wanted_labels
from plugins.plugin_utils._topology.graph import Graph, Place
from tests.graphs import settings_of
from tests.support import probe


def wanted(lab_host, extra=None, graph=None, passes=None, **variables):
    return wanted_labels(probe(lab_host), label_keys(settings_of(**variables)), extra or {}, graph, passes)


@given(st.text() | st.text("aA/ -_.", min_size=1, max_size=80))
def test_values_and_names_become_valid_and_stay_apart(text):
    assert re.fullmatch(r"([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?", label_value(text), re.ASCII)
    assert re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", object_name(text))
    for fit in (label_value, object_name):
        kin = {text, text.upper(), text + " ", text.replace("/", "-"), fit(text)}
        assert len(set(map(fit, kin))) == len(kin)


def test_presets_and_keys_name_the_labels(lab):
    graph = Graph({"n01": Place("n01", tiers=["leaf", "spine"], domain="sp")})
    variables = {"node_labels_presets": "topograph-0.5,mindcluster", "node_labels_keys": {"rdma": "", "chip": "a.b/c"}}
    labels = wanted(lab("A2"), {"a.b/row": 7, "a.b/none": None}, graph, True, **variables).labels
    assert labels.pop("host-arch") in ("huawei-x86", "huawei-arm")
    assert labels == {
        "npufleet.io/generation": "A2",
        "a.b/c": "910B3",
        "npufleet.io/npu-count": "8",
        "npufleet.io/npu-memory-gib": "64",
        "npufleet.io/driver-version": "24.1.rc3",
        "npufleet.io/firmware-version": "7.5.0.1.129",
        "npufleet.io/gate": "pass",
        "accelerator-type": "module-910b-8",
        "workerselector": "dls-worker-node",
        "node-role.kubernetes.io/worker": "worker",
        "nodeDEnable": "on",
        "a.b/row": "7",
        "network.topology.nvidia.com/accelerator": "sp",
        "network.topology.nvidia.com/leaf": "leaf",
        "network.topology.nvidia.com/spine": "spine",
    }


def test_a_partial_view_keeps_the_topologys_labels(lab):
    found = wanted(lab(hcas=1), graph=Graph({"n01": Place("n01", tiers=["leaf"])}, partial="--limit"))
    assert {"npufleet.io/tier-0", "npufleet.io/domain", "npufleet.io/gate"} <= found.kept_keys
    assert nfd.files("n01", found) == [
        {
            "path": "/etc/kubernetes/node-feature-discovery/features.d/npufleet-hardware",
            "state": "present",
            "content": "npufleet.io/generation=none\nnpufleet.io/rdma=true\nnpufleet.io/rdma-link-layer=Ethernet\n",
        }
    ]


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"node_labels_keys": {"chips": "a"}}, "there is no label 'chips'"),
        ({"node_labels_keys": {"chip": "a", "rdma": "a"}}, "2 labels have the key a"),
        ({"node_labels_keys": {"chip": "a b"}}, "not a valid key"),
        ({"node_labels_keys": {"domain": "huawei.com/topotree.superpodid"}}, "device plugin"),
        ({"extra": {"accelerator": "x"}}, "n01: node_labels_extra: accelerator belongs to the vendor"),
        ({"extra": {"npufleet.io/gate": "pass"}}, "one of the role's own"),
        ({"extra": {"bare": "x"}}, "Node Feature Discovery would rename"),
    ],
)
def test_a_bad_key_is_refused(lab, variables, cause):
    with pytest.raises(ValueError, match=cause):
        nfd.files("n01", wanted(lab(), **variables))
