"""What should be alike among peers, and what should be unique. Three hosts are probed once, and n02's facts vary."""

import copy
import functools
from dataclasses import replace

import pytest

from plugins.plugin_utils._rules import alike, subnets, unique
from tests.lab.host import LabHost
from tests.support import build_report, evidence, findings, probe

DESCRIPTIONS = {
    "A2": {"product": "A2", "cards": [0, 1], "addressed": True, "hcas": [{"bond": ["a", "b"]}, {}]},
    "A3": {"product": "A3", "cards": [0, 1], "super_pod": 1},
    "A5": {"product": "A5", "cards": [0, 1], "super_pod": 1, "hcas": [{"link_layer": "InfiniBand"}]},
}


@pytest.fixture(scope="module")
def trio(tmp_path_factory):
    @functools.cache
    def probed(product):
        folder = tmp_path_factory.mktemp(product)
        hosts = [LabHost.build(folder / name, **DESCRIPTIONS[product]) for name in ("n01", "n02", "n03")]
        for host in hosts:
            for card in host.path("/sys/class/infiniband").glob("*"):
                (card / "node_guid").write_text(f"0a7f:bc12:00{host.name[1:]}:000{card.name[-1]}\n")
            host.write("/proc/sys/kernel/osrelease", "5.10.0-182\n")
            host.write("/proc/meminfo", "MemTotal:       1048576000 kB\nMemFree:  1 kB\n")
            host.write("/sys/devices/system/cpu/online", "0-94,97\n")
            host.write("/etc/environment", "HCCL_BUFFSIZE=400\n")
        return [probe(host, cdi_state="absent", gate_skip_rules=["npu-count"]) for host in hosts]

    return lambda product: [
        replace(host, **{name: copy.deepcopy(getattr(host, name)) for name in ("npu", "rdma", "system")})
        for host in probed(product)
    ]


def put(host, changes):
    """Without hccn.conf, so that a changed port is no drift from it."""
    host.npu["hccn_conf"]["text"] = None
    for path, value in changes.items():
        top, *steps, last = (int(step) if step.isdecimal() else step for step in path.split("."))
        functools.reduce(lambda holder, step: holder[step], steps, getattr(host, top))[last] = value


CHIP, PORT, HCA, POD = "npu.devices.1", "npu.devices.1.port", "rdma.devices.1", "npu.devices.1.super_pod"
BOND, SITE = "rdma.devices.0.netdevs.0.bond", "system.transport.environment"
CASES = [
    ("peer-software", "A2", {"npu.cann_version": "8.0.0"}, "CANN: 8.0.0, but 2 others have 8.2.RC1"),
    ("peer-software", "A2", {"system.machine.kernel": "6.6.0"}, "6.6.0, but 2 others have 5.10.0-182"),
    ("peer-software", "A2", {f"{HCA}.firmware_version": "20.1.1"}, "mlx5_1: 20.1.1, but 5 others"),
    ("peer-hccl", "A2", {f"{SITE}.HCCL_BUFFSIZE.value": "200"}, "HCCL_BUFFSIZE: 200, but 2 others have 400"),
    ("peer-hccl", "A2", {SITE: {}}, "HCCL_BUFFSIZE: unset, but 2 others have 400"),
    ("peer-hardware", "A2", {"system.machine.memory_mib": 992000}, "992000, but its peers have 1024000"),
    ("peer-hardware", "A2", {"system.machine.cpus": 48}, "48, but its peers have 96"),
    ("peer-hardware", "A5", {"rdma.devices": []}, "0, but its peers have 1"),
    ("peer-hardware", "A2", {f"{CHIP}.memory_mib": 49152}, "NPU 1: 49152, but its peers have 65536"),
    ("peer-hardware", "A3", {f"{CHIP}.name": "910B4"}, "NPU 1: 910B4, but 3 others have Ascend910"),
    ("peer-hardware", "A2", {"system.numa_nodes": [0]}, "NUMA nodes: 1, but 2 others have 2"),
    ("peer-hardware", "A2", {f"{HCA}.numa_node": 0}, "mlx5_1: 0, but 2 others have 1"),
    ("peer-hardware", "A5", {f"{CHIP}.ub.ports.0.speed_gbps": 1}, "port 0/4 of NPU 1: 1, but 2 others"),
    ("peer-hca", "A2", {f"{HCA}.ports.0.link_layer": "InfiniBand"}, "mlx5_1:1: InfiniBand, but 2 others"),
    ("peer-hca", "A2", {f"{BOND}.mode": "active-backup"}, "mlx5_0: active-backup, but 2 others have 802.3ad"),
    ("peer-hca", "A2", {f"{BOND}.width": 1}, "mlx5_0: 1 of 2 links"),
    ("peer-super-pod", "A3", {f"{POD}.size": 192}, "NPU 1: 192 chips, but 11 others have 384 chips"),
    ("peer-super-pod", "A3", {f"{POD}.id": 7}, "NPU 1: pod 7, server 2, but 3 others have pod 1, server 2"),
    ("peer-super-pod", "A3", {f"{POD}.member": False}, "NPU 1: no pod, but 3 others"),
    ("peer-subnet", "A2", {f"{PORT}.netmask": "255.255.0.0"}, "port 1: /16, but 5 others have /24"),
    ("peer-subnet", "A2", {f"{PORT}.netmask": "255.255.255.128"}, "port 1: /25, but 2 others have /24"),
    ("peer-subnet", "A2", {f"{PORT}.gateway": "10.20.1.1"}, "port 1: 10.20.1.1, but 2 others have none"),
    ("peer-subnet", "A2", {f"{PORT}.address": "10.20.0.99"}, "in 10.20.0.0/24, but 2 others are in 10.20.1.0/24"),
    ("peer-qos", "A2", {f"{PORT}.pfc": [3]}, "port 1: 3, but 5 others have none"),
    ("peer-qos", "A2", {f"{PORT}.dscp_to_tc": {"33": 2}}, "port 1: 33:2, but 5 others have none"),
    ("unique-hostname", "A2", {"system.hostname": "N01"}, "n01 is on n01 and n02"),
    ("unique-hca", "A2", {f"{HCA}.ports.0.gids.2.address": "10.101.0.11"}, "n01 (mlx5_1) and n02 (mlx5_1)"),
    ("unique-hca", "A5", {"rdma.devices.0.node_guid": "0a7f:bc12:0003:0000"}, "n02 (mlx5_0) and n03 (mlx5_0)"),
    ("unique-in-pod", "A3", {f"npu.devices.{key}.super_pod.server_index": 1 for key in range(4)}, "1 is on n01 and"),
    ("unique-in-pod", "A5", {f"{CHIP}.ub.eids.0": f"{0x100000:024x}00010000"}, "is on n01 (0) and n02 (1)"),
]
COVERED = {case[0] for case in CASES}


@pytest.mark.parametrize(("rule", "product", "changes", "words"), CASES)
def test_the_odd_host_gets_one_warning_and_none_from_an_old_snapshot(trio, rule, product, changes, words):
    hosts = trio(product)
    assert findings(build_report(trio(product))) == {}
    put(hosts[1], changes)
    report = build_report(hosts)
    assert (findings(report), report["verdict"]) == ({rule: "warn"}, "pass")
    assert words in evidence(report, rule)
    assert "n02" in report["findings"][0]["hosts"]
    for host in hosts:
        del host.system["machine"]
    report = build_report(hosts)
    assert (findings(report), rule in {item["rule"] for item in report["left_out"]}) == ({}, True)


@pytest.mark.parametrize(
    ("product", "changes"),
    [
        ("A2", {"system.machine.memory_mib": 1023000, f"{CHIP}.memory_mib": 64700}),
        ("A2", {"system.machine.memory_mib": 2048000, "system.machine.cpus": None}),
        ("A2", {"npu.cann_version": None, f"{PORT}.pfc": []}),
        ("A2", {f"{HCA}.board_id": "MT_1", f"{HCA}.firmware_version": "28.1.1"}),
        ("A2", {f"{PORT}.address": "10.30.1.2", f"{PORT}.netmask": "255.255.255.252", f"{PORT}.gateway": "10.30.1.1"}),
        (
            "A3",
            {
                f"npu.devices.{key}.super_pod": {"member": True, "id": 2, "size": 8, "server_index": 1}
                for key in range(4)
            },
        ),
    ],
)
def test_what_differs_with_good_reason_is_silent(trio, product, changes):
    hosts = trio(product)
    put(hosts[1], changes)
    assert findings(build_report(hosts)) == {}


def test_library_versions_are_compared_where_hosts_have_them(trio):
    hosts = trio("A2")
    for host, version in zip(hosts, ("1.18.0", "1.19.0", None), strict=True):
        host.system["transport"]["ucx"]["version"] = version
        host.system["transport"]["mooncake"]["versions"] = {"/wheel": version} if version else {}
    found = build_report(hosts)["findings"]
    assert [(item["message"].split()[1], item["hosts"]) for item in found] == [
        ("UCX", ["n01", "n02"]),
        ("Mooncake", ["n01", "n02"]),
    ]


def test_a_ub_interface_has_its_own_address(trio):
    hosts = trio("A5")
    for host in hosts[:2]:
        host.chips[0]["ub"]["interfaces"] = [{"name": "bond0", "addresses": ["10.9.0.1", "0.0.0.0"]}]
    assert evidence(build_report(hosts), "unique-in-pod").split("\n") == ["10.9.0.1 is on n01 (0) and n02 (0)"] * 2


def test_an_eid_that_every_server_has_is_local(trio):
    hosts = trio("A5")
    for host in hosts:
        host.chips[0]["ub"]["eids"][0] = "df" * 16
    assert findings(build_report(hosts)) == {}


def test_a_server_index_that_repeats_sdids_is_one_finding(trio):
    hosts = trio("A3")
    put(hosts[1], {f"npu.devices.{key}.super_pod": chip["super_pod"] for key, chip in hosts[0].chips.items()})
    assert findings(build_report(hosts)) == {"peer-sdid": "fail"}


def test_servers_that_work_alone_may_share_their_addresses(trio):
    hosts = trio("A2")[:2]
    put(hosts[1], {f"{PORT}.address": "10.20.1.11"})
    severities = []
    for host in (*hosts, hosts[0]):
        severities.append(findings(build_report(hosts))["hccn-duplicate-address"])
        put(host, {f"npu.devices.{key}.port.link": "DOWN" for key in (0, 1)})
    assert severities == ["fail", "fail", "warn"]


def test_these_cases_cover_their_rules():
    assert {rule.id for subject in (alike, subnets, unique) for rule in subject.RULES.rules} == COVERED
