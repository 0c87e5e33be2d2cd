"""PCIe, and what keeps an HCA that is up from doing its work."""

import copy
import json
from dataclasses import replace

import pytest

from plugins.module_utils._host.files import HostFiles
from plugins.module_utils._rdma.probe import probe_rdma
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._rules import pcie, rdma, rdma_paths, wear
from plugins.plugin_utils._rules.judgement import Judgement
from tests.lab import sysfs
from tests.lab.host import LabHost
from tests.lab.replay import NAME, replay
from tests.support import evidence, findings, probe, settings_from
from tests.unit.test_capture_bundle import bundle_of

RULES = [rule for subject in (rdma, rdma_paths, pcie, wear) for rule in subject.RULES.rules]
HCA_RULES = {"pcie-acs", "rdma-counter-full", "rdma-partition", "rdma-rails"}
NPU, HCA, PORT = "0000:13:00.0", "0000:18:00.0", "/sys/class/infiniband/mlx5_0/ports/1"
INFINIBAND = {"link_layer": "InfiniBand"}


def judged(*hosts):
    judgement = Judgement(hosts, RULES)
    return {"findings": judgement.findings, "left_out": judgement.left_out}


def blamed(report):
    return [(found["rule"], found["hosts"]) for found in report["findings"]]


def twin(host, name):
    return Host.from_record(name, copy.deepcopy(host.record()), host.settings)


def reread(host, lab_host):
    return replace(host, rdma=probe_rdma(HostFiles(str(lab_host.root)), health=True))


@pytest.fixture(scope="module")
def a2(tmp_path_factory):
    return probe(LabHost.build(tmp_path_factory.mktemp("a2") / "n01", product="A2", cards=[0, 1, 2], ports=False))


def linked(host, name="n01", only=slice(None), **link):
    host = twin(host, name)
    for function in host.npu["pci"]:
        function["pcie"].update(max_speed_gts=32, slot_speed_gts=link.get("slot_speed_gts", 16), slot_width=16)
    for function in host.npu["pci"][only]:
        function["pcie"].update(link)
    return host


@pytest.mark.parametrize(
    ("only", "link", "words"),
    [
        (slice(None), {}, ""),
        (slice(None), {"slot_speed_gts": None, "slot_width": None}, ""),
        (slice(None), {"width": 8, "slot_width": 8}, ""),
        (slice(None), {"speed_gts": 8}, "x16 at 8 GT/s, of x16 at 16 GT/s"),
        (slice(None), {"slot_speed_gts": 32}, "x16 at 16 GT/s, of x16 at 32 GT/s"),
        (slice(1), {"width": 8}, f"NPU {NPU}: x8 at 16 GT/s, of x16"),
        (slice(1), {"width": 8, "slot_width": 8}, "x8 at 16 GT/s, where its like has x16"),
        (slice(1), {"speed_gts": 8, "slot_speed_gts": None}, "x16 at 8 GT/s, where its like has x16 at 16"),
    ],
)
def test_a_gen5_card_is_judged_by_its_slot_and_its_siblings(a2, only, link, words):
    found = evidence(judged(linked(a2, only=only, **link)), "pcie-degraded")
    assert (words in found, bool(found)) == (True, bool(words))


def test_pcie_peers_are_hosts_with_slots_of_the_same_generation(a2):
    newer = [linked(a2, name, speed_gts=32, slot_speed_gts=32) for name in "ab"]
    assert blamed(judged(*newer, linked(a2))) == []
    narrow = linked(a2, width=8, slot_width=8)
    assert blamed(judged(linked(a2, "a"), linked(a2, "b"), narrow)) == [("pcie-degraded", ["n01"])]


def test_an_old_snapshot_keeps_its_pcie_finding(a2):
    host = linked(a2)
    for function in host.npu["pci"]:
        function["pcie"] = {key: function["pcie"][key] for key in ("speed_gts", "max_speed_gts", "width", "max_width")}
    assert f"NPU {NPU}: x16 at 16 GT/s, of x16 at 32 GT/s" in evidence(judged(host), "pcie-degraded")


def test_the_bridges_are_read_and_a_narrow_uplink_is_one_finding(lab):
    host, gen4 = lab("A2", cards=[0], ports=False, hcas=1), "16.0 GT/s PCIe"
    host.attributes(f"/sys/bus/pci/devices/{NPU}", max_link_speed="32.0 GT/s PCIe")
    for above in (1, 2, 3):
        link = {"max_link_speed": gen4, "current_link_speed": gen4, "max_link_width": 16}
        host.attributes(sysfs.bridge(host, NPU, above), **link, current_link_width=16 if above == 1 else 4)
    probed = probe(host)
    assert probed.npu["pci"][0]["pcie"]["slot_speed_gts"] == 16
    assert evidence(judged(probed), "pcie-degraded") == (
        f"switch 0000:11:00.0, above NPU {NPU}, mlx5_0: x4 at 16 GT/s, of x16 at 16 GT/s"
    )


def test_acs_between_an_npu_and_its_hca(lab, tmp_path):
    host = lab("A2", cards=[0], ports=False, hcas=1, dcmi=False)
    probed = probe(host)

    def with_config(content):
        for bus_id in (NPU, HCA):
            host.write(sysfs.bridge(host, bus_id) + "/config", content)
        report = judged(reread(probed, host))
        return evidence(report, "pcie-acs"), any(item["rule"] == "pcie-acs" for item in report["left_out"])

    loop = bytes(0x100) + (0x0001 | 0x100 << 20).to_bytes(4, "little")
    for sound in (sysfs.config_space(0), sysfs.config_space(0x01), bytes(256), loop):
        assert with_config(sound) == ("", False)
    assert with_config(sysfs.config_space(0x1D)[:64]) == ("", True)
    found = f"NPU {NPU} to mlx5_0: 0000:12:03.0, 0000:12:08.0"
    assert with_config(sysfs.config_space(0x1D)) == (found, False)
    bundle = bundle_of(host, health=True)
    assert b"SERIALNO".hex() not in json.dumps(bundle)
    assert evidence(judged(reread(probed, replay(bundle, tmp_path / "replay")[NAME])), "pcie-acs") == found
    host.node("/dev/vfio/12")
    assert with_config(sysfs.config_space(0x1D)) == ("", True)


def test_a_full_counter_cannot_tell_and_the_others_count_by_their_rise(lab):
    host = lab(hcas=1)
    host.attributes(f"{PORT}/counters", link_downed=254, local_link_integrity_errors=2, port_rcv_errors=255)
    host.attributes("/sys/class/net/ens0", carrier_changes=100)
    before = probe(host, probe_health=True)
    assert findings(judged(before)) == {"link-totals": "warn"}
    host.attributes("/sys/class/net/ens0", carrier_changes=3)
    assert findings(judged(replace(reread(before, host), baseline=before))) == {}
    host.attributes(f"{PORT}/counters", local_link_integrity_errors=3)
    host.attributes("/sys/class/net/ens0", carrier_changes=120)
    assert evidence(judged(replace(reread(before, host), baseline=before)), "rdma-counters").splitlines() == [
        "mlx5_0:1 local_link_integrity_errors: 1 more",
        "mlx5_0:1 carrier_changes: 20 more",
    ]
    host.attributes(f"{PORT}/counters", link_downed=255)
    full = reread(before, host)
    report = judged(replace(full, baseline=full))
    assert (findings(report), evidence(report, "rdma-counter-full")) == (
        {"rdma-counter-full": "warn"},
        "mlx5_0:1: link_downed at 255",
    )


@pytest.mark.captures
def test_a_real_port_with_full_counters(lab, capture):
    host = lab(hcas=[INFINIBAND])
    for line in capture("health/hca-counters/mlx5-saturated.txt").splitlines():
        name, _, value = line.partition(":")
        host.write(f"{PORT}/{name}", value)
    assert evidence(judged(probe(host, probe_health=True)), "rdma-counter-full") == (
        "mlx5_0:1: link_downed at 255, excessive_buffer_overrun_errors at 15"
    )


def test_partitions(lab):
    lab_host = lab(hcas=[{**INFINIBAND, "pkeys": [0x7FFF, 0x8012]}])
    host = probe(lab_host, probe_health=True)
    assert evidence(judged(host), "rdma-partition") == (
        "mlx5_0:1: slot 0 has 0x7fff, a limited member; full memberships: 0x8012 in slot 1"
    )

    lab_host.write("/etc/nccl.conf", "NCCL_IB_PKEY=1\n")
    assert blamed(judged(probe(lab_host, probe_health=True))) == []

    def with_keys(name, *keys, pinned=None):
        other = twin(host, name)
        other.hcas["mlx5_0"]["ports"][0]["pkeys"] = {str(slot): key for slot, key in enumerate(keys)}
        if pinned:
            other.system["transport"]["environment"]["NCCL_IB_PKEY"] = {"value": pinned, "place": "/etc/nccl.conf"}
        return other

    assert blamed(judged(with_keys("a", 0xFFFF))) == []
    assert "slot 2 (NCCL_IB_PKEY) has no key" in evidence(judged(with_keys("a", 0xFFFF, pinned="2")), "rdma-partition")
    fleet = [with_keys("a", 0x8012), with_keys("b", 0x8012), with_keys("c", 0x8013)]
    assert blamed(judged(*fleet)) == [("rdma-partition", ["c"])]


def test_crossed_rails(lab):
    host = probe(lab(hcas=2))
    assert host.hcas["mlx5_1"]["ports"][0]["subnets"] == ["10.101.0.0/24"]

    def fleet(*rails):
        hosts = [twin(host, f"n{number}") for number in range(len(rails))]
        for one, numbers in zip(hosts, rails, strict=True):
            for hca, number in zip(one.hcas.values(), numbers, strict=True):
                hca["ports"][0]["subnets"] = [f"198.18.{number}.0/24"]
        return judged(*hosts)

    report = fleet((0, 1), (0, 1), (1, 0))
    assert blamed(report) == [("rdma-rails", ["n2"])]
    assert "198.18.1.0/24 is on mlx5_0:1 here, and for 2 peers on mlx5_1:1" in evidence(report, "rdma-rails")
    assert blamed(fleet((0, 1), (1, 0))) == [("rdma-rails", ["n0", "n1"])]
    assert blamed(fleet((0, 1), (2, 3), (4, 5))) == blamed(fleet((0, 0), (0, 0), (0, 0))) == []


def test_onboard_ports_block_only_where_something_names_them(lab):
    onboard = {"driver": "hns3", "addresses": []}
    cards = [
        {**onboard, "name": "hns_0"},
        {**onboard, "name": "hns_1", "state": "1: DOWN"},
        {"name": "irdma0", "driver": "ice", "addresses": [], "master": "eno1"},
        {"name": "mlx5_0"},
    ]
    host = probe(lab("A2", cards=[0], ports=False, hcas=cards))

    def severities(probed=host, **variables):
        return findings(judged(replace(probed, settings=settings_from(variables))))

    assert severities() == severities(npufleet_expect={"hcas": 1}) == {"rdma-gid": "warn", "rdma-port-down": "warn"}
    for named in ({"npufleet_expect": {"hcas": "hns_0"}}, {"npufleet_expect": {"hcas": 3}}):
        assert severities(**named)["rdma-gid"] == "fail"
    assert severities(transport_devices=["hns_0:1"])["rdma-gid"] == "fail"
    assert severities(replace(host, npu={**host.npu, "generation": "none"}))["rdma-gid"] == "fail"
