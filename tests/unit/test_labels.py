import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._kubernetes.names import label_value, object_name
from plugins.plugin_utils._labels import nfd
from plugins.plugin_utils._labels.accelerator_type import accelerator_type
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
        "accelerator-type": "module-910b-8",
        "workerselector": "dls-worker-node",
        "node-role.kubernetes.io/worker": "worker",
        "nodeDEnable": "on",
        "a.b/row": "7",
        "network.topology.nvidia.com/accelerator": "sp",
        "network.topology.nvidia.com/leaf": "leaf",
        "network.topology.nvidia.com/spine": "spine",
    }


@pytest.mark.parametrize(
    ("product", "count", "board", "mainboard", "in_pod", "expected"),
    [
        *(("A3", 16, board, None, False, "module-a3-16-super-pod") for board in (0xB0, 0xB1, 0xB2, 0x81, 0xD1)),
        *(("A3", 16, board, None, False, "module-a3-16") for board in (0xB3, 0xB4, 0x83, 0xD3)),
        ("A3", 16, 0xB1, 0x18, True, "module-a3-16-super-pod"),
        ("A3", 8, 0xB1, 0x19, True, "module-a3-16-super-pod"),
        ("A3", 16, 0xB1, 0x14, False, "module-a3-16"),
        ("A3", 8, 0xB0, 0x1C, True, "module-a3-8-super-pod"),
        ("A3", 6, 0xB2, 0x1D, True, "module-a3-8-super-pod"),
        ("A3", 8, 0xB0, None, True, "module-a3-8-super-pod"),
        ("A3", 16, None, None, True, None),
        ("A5", 8, 0x1A, 0x68, False, "350-Atlas-8"),
        ("A5", 16, 0x1A, 0x68, False, "350-Atlas-16"),
        ("A5", 8, 0x1B, 0x6C, False, "350-Atlas-4p-8"),
        ("A5", 16, 0x1B, 0x6C, False, "350-Atlas-4p-16"),
        ("A5", 8, 0x1B, 0x6A, False, None),
        ("A5", 8, 0x28, 0x23, False, "850-Atlas-8p-8"),
        ("A5", 8, 0x28, 0x25, True, "850-SuperPod-Atlas-8"),
        ("A5", 8, 0x28, 0x07, True, "950-SuperPod-Atlas-8"),
        *(("A2", 8, board, None, False, "module-910b-8") for board in (0x30, 0x37, 0x3E, 0x40, 0x43, 0x54)),
        ("A2", 16, 0x54, None, False, "module-910b-16"),
        ("A2", 8, 0x28, None, False, None),
        ("910A", 8, 0x28, None, False, "module"),
        ("910A", 4, 0x02, None, False, "half"),
    ],
)
def test_the_accelerator_type_names_the_product(product, count, board, mainboard, in_pod, expected):
    chip = {"board_id": board, "mainboard_id": mainboard, "super_pod": {"member": in_pod}}
    npu = {"generation": product, "devices": [{**chip, "physical_id": number} for number in range(count)]}
    assert accelerator_type(Host("n01", npu=npu)) == expected


def test_a_server_whose_super_pod_could_not_be_read_has_no_accelerator_type(lab):
    host = probe(lab("A5", cards=[0]))
    assert accelerator_type(host) == "850-Atlas-8p-8"
    host.npu["errors"].append({"area": "chip", "what": "card 0 chip 0 super_pod", "why": "no answer"})
    assert accelerator_type(host) is None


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
    with pytest.raises(Refusal, match=cause):
        nfd.files("n01", wanted(lab(), **variables))
