"""Each case starts from a converged host that passes, and plants one fault."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._report.console import summary
from plugins.plugin_utils._report.document import Assessment, GateRun
from plugins.plugin_utils._rules.catalogue import RULES
from tests.lab import faults
from tests.support import (
    ENV_FILE,
    NPU_SPEC,
    RDMA_SPEC,
    ROOTINFO,
    build_report,
    evidence,
    findings,
    gate,
    probe,
    write_cdi,
    write_transport,
)
from tests.unit.test_burn_in import COVERED as BURN_IN_RULES
from tests.unit.test_chip_health_rules import COVERED as CHIP_RULES
from tests.unit.test_container_stack import COVERED as STACK_RULES
from tests.unit.test_culprits import COVERED as CULPRIT_RULES
from tests.unit.test_first_gate import FIRST_GATE_RULES
from tests.unit.test_fleet_rules import COVERED
from tests.unit.test_hca_health import HCA_RULES
from tests.unit.test_history import COVERED as HISTORY_RULES
from tests.unit.test_host_state import COVERED as STATE_RULES
from tests.unit.test_job_software import COVERED as SOFTWARE_RULES
from tests.unit.test_job_variables import VARIABLE_RULES
from tests.unit.test_like_hosts import COVERED as PEER_RULES
from tests.unit.test_link_health import LINK_RULES
from tests.unit.test_live_kernel import COVERED as KERNEL_RULES
from tests.unit.test_node_check import COVERED as CHECK_RULES
from tests.unit.test_node_check_record import COVERED as EPISODE_RULES
from tests.unit.test_odd_host import COVERED as ODD_HOST_RULES
from tests.unit.test_older_layouts import COVERED as LAYOUT_RULES
from tests.unit.test_platform import COVERED as PLATFORM_RULES
from tests.unit.test_repair import COVERED as REPAIR_RULES
from tests.unit.test_testimony import COVERED as TESTIMONY_RULES

pytestmark = pytest.mark.slow

A2 = {"product": "A2", "cards": [0, 1], "addressed": True}
A5 = {"product": "A5", "cards": [0, 1]}
ROOTED = {**A5, "rootinfo": True}
DOCKER = {**A2, "runtimes": {"dockerd": "28.3.0"}}
RDMA = {"hcas": 2, "ucx": {"version": "1.22.0"}}
LISTED = {"transport_devices": ["mlx5_0"]}
CONF, TENT = "/etc/hccn.conf", "/etc/npufleet/tent.json"
WHEEL = "/usr/lib/python3.11/site-packages/mooncake_transfer_engine"
TOOL = "/usr/local/Ascend/driver/tools/hccn_tool"


def site(line):
    return {"file": ["/etc/environment", line + "\n"]}


def expect(**values):
    return {"npufleet_expect": values}


# Rule, severity, words of the evidence, host, variables, faults.
CASES = [
    ("probe-error", "unknown", "there is no /usr/local/Ascend/driver/tools/hccn_tool", A2, {}, {"missing": TOOL}),
    ("npu-not-in-driver", "fail", "0000:23:00.0", A2, {}, {"chip_off_driver": 1}),
    ("npu-not-in-driver", "fail", "0000:13:00.0, 0000:23:00.0", A2, {}, {"no_driver": True}),
    ("npu-count", "fail", "1 of 2", A2, expect(npu_count="2"), {"chip_off_bus": 1}),
    ("npu-count", "warn", "7 NPUs", {"product": "A2"}, {}, {"chip_off_bus": 1}),
    ("npu-health", "fail", "A4025021", A2, {}, {"alarm": 1}),
    ("npu-health", "warn", "80E01801", A2, {}, {"warning": 1}),
    ("npu-device-node", "fail", "/dev/davinci1", A5, {}, {"missing": "/dev/davinci1"}),
    ("npu-device-node", "warn", "/dev/hisi_hdc", A5, {}, {"missing": "/dev/hisi_hdc"}),
    (
        "npu-not-in-driver",
        "fail",
        "/dev/davinci2: exists",
        {"product": "310P", "cards": [0]},
        {},
        {"file": ["/dev/davinci2", ""]},
    ),
    ("cdi-stale", "fail", "cdiVersion 0.3.0", A2, {}, {"edited": [NPU_SPEC, "0.5.0", "0.3.0"]}),
    ("cdi-stale", "fail", "'option' in mounts", A2, {}, {"edited": [NPU_SPEC, "options:", "option:"]}),
    (
        "cdi-stale",
        "fail",
        "not mount /usr/local/Ascend/driver",
        A2,
        {},
        {"edited": [NPU_SPEC, 'containerPath: "/usr/local/Ascend', 'containerPath: "/x']},
    ),
    (
        "cdi-stale",
        "fail",
        "/var/run/cdi/a.json names /gone",
        A2,
        {},
        {"rival_cdi_spec": "/var/run/cdi/a.json", "edited": ["/var/run/cdi/a.json", "/dev/davinci0", "/gone"]},
    ),
    ("rdma-device-node", "fail", "mlx5_0:1", RDMA, LISTED, {"missing": "/dev/infiniband"}),
    (
        "rdma-port-down",
        "fail",
        "mlx5_0:1 is DOWN",
        {"hcas": [{"link_layer": "InfiniBand"}]},
        {},
        {"hca_down": "mlx5_0"},
    ),
    (
        "transport-bypass",
        "warn",
        "MC_TENT_CONF in",
        RDMA,
        LISTED,
        site("""MC_TENT_CONF='{"topology/priority_matrix": {"cpu:0": []}}'"""),
    ),
    (
        "npu-expected",
        "fail",
        "found 23.0.7",
        A2,
        expect(chip="910b3", min_driver_version="24.1.rc2"),
        {"driver": "23.0.7"},
    ),
    ("npu-busy", "fail", "NPU 1: pid 4242", A2, expect(idle=True), {"busy_npu": 1}),
    ("npu-busy", "warn", "NPU 1: pid 4242", A2, {"gate_codes": "EI0006, -8020"}, {"busy_npu": 1}),
    ("npu-ids", "fail", "0,2 for 2 NPUs", A2, {}, site("ASCEND_RT_VISIBLE_DEVICES=0,2")),
    ("npu-ids", "warn", "physical 1 is logic 5", A2, {}, {"logic_id": [1, 5]}),
    ("cable-direct", "warn", "ports 0", A2, {}, {"port": [0, {"switch_port": "eth0"}]}),
    ("container-runtime", "fail", "engines: none", DOCKER, expect(containers=True), {"missing": "/usr/bin/dockerd"}),
    (
        "container-memlock",
        "warn",
        "docker may lock 65536",
        DOCKER,
        {},
        {"edited": ["/proc/1000/limits", "unlimited", "65536"]},
    ),
    (
        "container-libraries",
        "fail",
        "lib64/driver",
        A2,
        {},
        {"edited": [NPU_SPEC, "Ascend/driver", "Ascend/driver/tools"]},
    ),
    ("container-mounts", "warn", "/usr/local/bin", A2, {}, {"writable": "/usr/local/bin"}),
    ("hccl-ports", "warn", "60003", A2, {}, {"listener": 60003}),
    ("hccl-ports", "fail", "60001", A2, {"transport_hccl_base_port": 60000}, {"listener": 60001}),
    ("hccl-ports", "warn", "32768-60999", A2, {}, {"file": ["/proc/sys/net/ipv4/ip_local_reserved_ports", "60000"]}),
    ("hccl-interface", "fail", "=eno1", A2, {}, {"missing": "/sys/class/net/eno1"}),
    (
        "hccl-interface",
        "warn",
        "br0, not eno1",
        {**A2, **RDMA},
        {},
        {"missing": ENV_FILE, "edited": ["/proc/net/route", "ens0", "br0"]},
    ),
    ("rdma-arp", "fail", "ens1 in 10.100.0.0/24", RDMA, {}, {"edited": ["/proc/net/route", "0000650A", "0000640A"]}),
    (
        "rdma-gid-foreign",
        "fail",
        "GID 3 is 10.101.0.11",
        RDMA,
        {},
        {"edited": ["/proc/net/fib_trie", "10.101.", "10.9."]},
    ),
    (
        "rdma-gid-foreign",
        "warn",
        "GID 5 is its own",
        {"hcas": [{"addresses": ["10.1.0.5", "10.2.0.5"]}]},
        {},
        {"edited": ["/proc/net/fib_trie", "10.1.", "10.9."]},
    ),
    (
        "pcie-degraded",
        "warn",
        "NPU 0000:13:00.0: x4 at 16",
        A2,
        {},
        {"file": ["/sys/bus/pci/devices/0000:13:00.0/current_link_width", "4"]},
    ),
    ("npu-firmware", "fail", "firmware 6.4.0.4.220", A2, {}, {"old_firmware": 0}),
    (
        "npu-expected",
        "fail",
        "6.4.0.4.220",
        A2,
        expect(generation="A2", driver_version="24.1.RC3", firmware_version="7.5.0.1.129"),
        {"old_firmware": 0},
    ),
    ("hccn-syntax", "fail", "line 5", A2, {}, {"hccn_line": "gateway_0 = 10.20.0.1"}),
    ("hccn-syntax", "warn", "line 5", A2, {}, {"hccn_line": "remember the milk"}),
    ("hccn-interrupted", "fail", "pending", A2, {}, {"file": [f"{CONF}.npufleet-pending", ""]}),
    ("hccn-file-live", "fail", "10.20.1.250 in the file, 10.20.1.11 live", A2, {}, {"stale_address": 1}),
    ("hccn-file-live", "fail", "unset in the file", A2, {}, {"file": [CONF, ""]}),
    ("hccn-gateway", "fail", "10.9.0.1 is not in 10.20.0.0/24", A2, {}, {"hccn_line": "gateway_0=10.9.0.1"}),
    ("hccn-duplicate-address", "fail", "port 0 and n01 port 1", A2, {}, {"edited": [CONF, "10.20.1.11", "10.20.0.11"]}),
    (
        "hccn-drift",
        "fail",
        "port 1 mtu: 1500, not 8192",
        A2,
        {"hccn_defaults": {"mtu": 8192}},
        {"hccn_tool": "-i 1 -mtu -s size 1500"},
    ),
    ("link-down", "fail", "port 1", A2, {}, {"link_down": [1]}),
    ("link-down", "warn", "port 0, port 1", A2, {}, {"link_down": [0, 1]}),
    ("link-down", "fail", "port 0, port 1", A2, expect(device_fabric=True), {"link_down": [0, 1]}),
    ("link-down", "fail", "NPU 1 UB port 0/4", A5, {}, {"link_down": [1]}),
    (
        "link-address",
        "fail",
        "physical ids 1",
        {**A2, "addressed": False},
        {},
        {"hccn_tool": "-i 0 -ip -s address 10.1.0.5 netmask 255.0.0.0"},
    ),
    ("link-health", "fail", "Receive timeout", A2, {}, {"unreachable_target": 0}),
    ("ranktable-generation", "fail", "version is 1.0", A5, {}, {"old_ranktable": True}),
    ("ranktable-generation", "fail", "version is 1.2", A5, {}, {"file": [ROOTINFO, '{"version": "1.2"}']}),
    ("ranktable-generation", "fail", "is empty", A5, {}, {"file": [ROOTINFO, ""]}),
    ("ranktable-generation", "fail", "not valid JSON", A5, {}, {"file": [ROOTINFO, '{"version": "2.0"']}),
    ("ranktable-generation", "fail", "is a directory", A5, {}, {"file": [f"{ROOTINFO}/made-by-docker", ""]}),
    (
        "ranktable-generation",
        "fail",
        "atlas_350_1.json does not exist",
        ROOTED,
        {},
        {"edited": [ROOTINFO, "850", "350"]},
    ),
    ("ranktable-generation", "warn", "is empty", A2, {}, {"file": [ROOTINFO, ""]}),
    (
        "ranktable-stale",
        "fail",
        "which its chip does not have",
        ROOTED,
        {},
        {"edited": [ROOTINFO, "00010102", "00090102"]},
    ),
    (
        "ranktable-stale",
        "warn",
        "its port has 10.20.0.11",
        A2,
        {},
        {"old_ranktable": True, "edited": [ROOTINFO, "old-image", "n01"]},
    ),
    ("cdi-missing", "fail", NPU_SPEC, DOCKER, {}, {"missing": NPU_SPEC}),
    ("npu-missing", "fail", "hccn.conf has addresses for NPU 1", A2, {}, {"chip_off_bus": 1}),
    ("npu-missing", "fail", "hccn.conf has addresses for NPU 0, 1", A2, {}, {"chips_off_bus": [0, 1]}),
    ("npu-missing", "fail", f"{ROOTINFO}, and no NPU", ROOTED, {}, {"chips_off_bus": [0, 1]}),
    ("hccn-generation", "warn", "which A5 does not have", A5, {}, {"file": [CONF, "address_0=10.20.0.11\n"]}),
    ("port-silent", "unknown", "hccn.conf has its address", A2, {}, {"unsupported": "-ip -g"}),
    ("port-silent", "unknown", "others of the host's", {**A2, "addressed": False}, {}, {"unsupported": "-i 1 -ip"}),
    ("port-silent", "unknown", "port 1: the query of its link", A2, {}, {"unsupported": "-i 1 -link"}),
    ("port-silent", "unknown", "port 0: the query of its link", A2, {}, {"unsupported": "-link -g"}),
    ("port-silent", "unknown", "port 1: the query of its mtu", A2, {}, {"unsupported": "-i 1 -mtu"}),
    ("port-silent", "unknown", "device_fabric is true", A5, expect(device_fabric=True), {"unsupported": "info -i 1"}),
    ("cdi-stale", "fail", "/dev/davinci1, which the host does not have", A2, {}, {"chip_off_bus": 1}),
    ("cdi-stale", "fail", "lacks or wrongly has /dev/uburma/udma9", A5, {}, {"file": ["/dev/uburma/udma9", ""]}),
    ("cdi-stale", "fail", f"must not mount {ROOTINFO}", ROOTED, {}, {"edited": [NPU_SPEC, "/etc/hccn.conf", ROOTINFO]}),
    (
        "cdi-stale",
        "fail",
        "must not mount /usr/lib64/libnl",
        A2,
        {},
        {"edited": [NPU_SPEC, "/etc/hccn.conf", "/usr/lib64/libnl-3.so.200"]},
    ),
    (
        "cdi-stale",
        "fail",
        "pins major numbers",
        A2,
        {},
        {"edited": [NPU_SPEC, 'hisi_hdc"', 'hisi_hdc"\n      major: 510']},
    ),
    ("cdi-stale", "fail", "does not parse at line", A2, {}, {"edited": [NPU_SPEC, "devices:", "devices: ["]}),
    ("cdi-conflict", "fail", "huawei.com/npu=0", A2, {}, {"rival_cdi_spec": "/etc/cdi/other.json"}),
    ("cdi-conflict", "warn", "/var/run/cdi/other.json", A2, {}, {"rival_cdi_spec": "/var/run/cdi/other.json"}),
    ("cdi-address-source", "fail", "exposes neither", A2, {}, {"rival_cdi_spec": NPU_SPEC}),
    (
        "cdi-runtime",
        "warn",
        "features/cdi",
        {**A2, "runtimes": {"dockerd": "28.3.0"}},
        {},
        {"file": ["/etc/docker/daemon.json", '{"features": {"cdi": false}}']},
    ),
    (
        "rdma-missing",
        "fail",
        "no mlx5_1",
        RDMA,
        expect(hcas="mlx5_0,mlx5_1"),
        {"missing": "/sys/class/infiniband/mlx5_1"},
    ),
    ("rdma-missing", "fail", "1 of 2", RDMA, expect(hcas=2), {"hca_down": "mlx5_1"}),
    ("rdma-port-down", "fail", "mlx5_1:1 is DOWN", RDMA, {}, {"hca_down": "mlx5_1"}),
    ("rdma-port-down", "fail", "mlx5_0:1 is DOWN", RDMA, LISTED, {"hca_down": "mlx5_0"}),
    ("rdma-port-down", "warn", "mlx5_1:1 is DOWN", RDMA, LISTED, {"hca_down": "mlx5_1"}),
    (
        "rdma-port-down",
        "fail",
        "is INIT",
        {"hcas": [{"link_layer": "InfiniBand"}]},
        {},
        {"file": ["/sys/class/infiniband/mlx5_0/ports/1/state", "2: INIT"]},
    ),
    (
        "rdma-port-down",
        "warn",
        "mlx5_0 (ens0): b",
        {"hcas": [{"bond": ["a", "b"]}]},
        {},
        {"file": ["/sys/class/net/b/operstate", "down"]},
    ),
    ("rdma-gid", "fail", "mlx5_1:1 has only: fe80", RDMA, {}, {"hca_without_address": "mlx5_1"}),
    (
        "transport-drift",
        "fail",
        "NCCL_IB_HCA is mlx5_0:1, not =mlx5_0:1",
        RDMA,
        LISTED,
        {"edited": [ENV_FILE, "HCA==", "HCA="]},
    ),
    (
        "transport-drift",
        "fail",
        "ucx.conf: UCX_NET_DEVICES is all",
        RDMA,
        LISTED,
        {"edited": ["/etc/ucx/ucx.conf", "mlx5_0:1", "all"]},
    ),
    ("transport-drift", "fail", "the whitelist is none", RDMA, LISTED, {"missing": TENT}),
    (
        "transport-drift",
        "fail",
        "nic-priority-matrix.json",
        RDMA,
        LISTED,
        {"edited": ["/etc/npufleet/nic-priority-matrix.json", "mlx5_0", "mlx5_1"]},
    ),
    ("transport-drift", "fail", f"{RDMA_SPEC} differs", RDMA, LISTED, {"edited": [RDMA_SPEC, "uverbs1", "uverbs0"]}),
    ("transport-drift", "fail", "ports of epoch 0", A2, {}, {"missing": "/etc/npufleet/MultiQpSrcPort.cfg"}),
    ("transport-drift", "fail", "absent or empty", RDMA, LISTED, {"missing": ENV_FILE}),
    ("transport-filter", "fail", "/etc/environment:1 gives mlx5_0:1", RDMA, LISTED, site("MC_TE_FILTERS=mlx5_0:1")),
    ("transport-filter", "fail", "/etc/tnet.json does not exist", RDMA, LISTED, site("MC_TENT_CONF=/etc/tnet.json")),
    ("transport-bypass", "warn", "MC_USE_TENT=0", RDMA, LISTED, site("MC_USE_TENT=0")),
    ("transport-bypass", "warn", "MC_CUSTOM_TOPO_JSON", RDMA, LISTED, site("MC_CUSTOM_TOPO_JSON=/opt/topo.json")),
    ("transport-bypass", "warn", "mlx5_1:1", RDMA, LISTED, site("NCCL_IB_HCA=mlx5")),
    ("transport-mooncake", "warn", "0.3.8 in", RDMA, LISTED, {"file": [f"{WHEEL}-0.3.8.dist-info/RECORD", ""]}),
    ("transport-qos", "warn", "have pfc 3", A2, {}, {"hccn_tool": "-i 0 -pfc -s bitmap 0,0,0,1,0,0,0,0"}),
]


@pytest.fixture
def converged(lab):
    def build(variables=None, **description):
        host = lab(**description)
        write_cdi(host, **variables or {})
        write_transport(host, **variables or {})
        return host

    return build


@pytest.mark.parametrize(
    ("rule", "severity", "words", "description", "variables", "planted"),
    CASES,
    ids=[f"{case[0]}-{index}" for index, case in enumerate(CASES)],
)
def test_a_fault_is_named_and_its_healthy_twin_passes(
    converged, rule, severity, words, description, variables, planted
):
    host = converged(variables, **description)
    sound, run = probe(host, **variables), GateRun(now=datetime.now(UTC) + timedelta(hours=1))
    assert findings(build_report([sound])) == {}
    faults.plant(host, planted)
    assessment = Assessment([probe(host, **variables)], run)
    report = assessment.report()
    assert findings(report).get(rule) == severity
    assert words in evidence(report, rule)
    assert severity == "warn" or report["verdict"] == "fail"
    # Memory brings no false fail: the cure closes each incident that the fault has opened.
    assessment.remember(sound.read_at)
    cured = build_report([replace(sound, read_at=run.now)], run)
    # Unless the twin lacks what the rule looked at: a chip that had left its node, or a netdetect address.
    left = {rule: "fail"} if words == "/dev/davinci2: exists" or "unreachable_target" in planted else {}
    assert (findings(cured), {it["rule"] for it in cured["incidents"] if it["state"] != "proof"}) == (left, set(left))


def test_every_rule_has_a_case():
    assert (
        {rule.id for rule in RULES}
        - {case[0] for case in CASES}
        - COVERED
        - CHIP_RULES
        - STACK_RULES
        - LINK_RULES
        - HCA_RULES
        - STATE_RULES
        - KERNEL_RULES
        - HISTORY_RULES
        - EPISODE_RULES
        - SOFTWARE_RULES
        - PEER_RULES
        - PLATFORM_RULES
        - BURN_IN_RULES
        - REPAIR_RULES
        - LAYOUT_RULES
        - FIRST_GATE_RULES
        - VARIABLE_RULES
        - TESTIMONY_RULES
        - ODD_HOST_RULES
        - CHECK_RULES
        - CULPRIT_RULES
        == {
            "host-unprobed",
            "no-hardware",
            "converge-failed",
        }
    )


@pytest.mark.parametrize(
    "description",
    [
        {"product": "310P"},
        {"product": "910A", "addressed": True, "planted": {"old_ranktable": True}},
        {"product": "A2"},
        {**A2, "planted": {"missing": CONF}},
        {**A2, "planted": {"busy_npu": 0}},
        {**A2, "ports": False, "addressed": False},
        {**A2, "install_path": "/opt/npu"},
        {"product": "A3", "super_pod": 1},
        {**ROOTED, "install_path": "/opt/npu"},
        {"hcas": [{"addresses": ["fd00::5"]}, {"link_layer": "InfiniBand"}, {"node_type": "4: RNIC", "addresses": []}]},
    ],
)
def test_a_healthy_host_is_silent(converged, description):
    report = gate(converged(**description))
    assert (report["verdict"], report["findings"]) == ("pass", [])


def test_a_host_on_hccs_alone_and_equal_sdids_in_two_pods_pass(converged):
    hosts = [
        converged(product="A3", name=f"p{pod}", number=1, super_pod=pod, planted={"link_down": range(16)})
        for pod in (1, 2)
    ]
    assert gate(*hosts)["verdict"] == "pass"


def test_firmware_is_judged_by_version_where_the_driver_cannot_say(converged):
    host = converged(**A2)
    with host.changing() as state:
        state["chips"][0].update(compatibility="UNKNOWN", firmware="7.9.99.5.1")
        state["chips"][1].update(compatibility="UNKNOWN", firmware="7.10.0.1.1")
    assert evidence(gate(host), "npu-firmware") == "/dev/davinci1 (card 1 chip 0): firmware 7.10.0.1.1, driver 24.1.rc3"


def test_one_cause_on_many_hosts_is_one_finding(converged):
    hosts = [converged(**A5, name=name, planted={"old_ranktable": True}) for name in ("n01", "n02")]
    (finding,) = gate(*hosts)["findings"]
    assert (finding["hosts"], finding["codes"][:1], len(finding["evidence"]["n01"])) == (["n01", "n02"], ["EI0014"], 1)
    assert "absent or 2.0" in finding["message"]
    assert "EI0014" in finding["message"]


def test_an_address_on_two_hosts_fails_both(converged):
    hosts = [converged(**A2, name=name, number=number) for name, number in (("a", 1), ("b", 2), ("c", 1))]
    assert gate(*hosts)["hosts"] == {"a": "fail", "b": "pass", "c": "fail"}


def test_nothing_to_judge_never_passes(converged, lab):
    bare, good = probe(lab(name="bare")), probe(converged(**RDMA))
    assert (build_report([])["verdict"], findings(build_report([]))) == ("fail", {"no-hosts": "fail"})
    assert build_report([bare])["verdict"] == "fail"
    assert build_report([bare, good])["verdict"] == "pass"
    report = build_report([good, Host("away", failure="unreachable")])
    assert (report["verdict"], report["hosts"]) == ("fail", {"n01": "pass", "away": "unknown"})


def test_a_skipped_rule_is_listed_and_a_mistyped_one_refused(lab):
    host = lab(**DOCKER)
    report = gate(host, gate_skip_rules="cdi-missing")
    assert report["verdict"] == "pass"
    assert {"rule": "cdi-missing", "reason": "gate_skip_rules names it", "hosts": ["n01"]} in report["left_out"]
    assert "probe_query_tls" in json.dumps(report["left_out"])
    with pytest.raises(Refusal, match="Is it cdi-missing"):
        gate(host, gate_skip_rules=["cdi-mising"])


def test_the_summary_stays_short_and_free_of_control_characters():
    report = build_report(
        [Host(f"n{number}", failure="\x1b[2Jno route") for number in range(4096)], GateRun(limit="rack*")
    )
    assert summary(report, "gate.json")[:3] == [
        "Gate FAIL: 4096 hosts (4096 unknown), within --limit rack*",
        "UNKNOWN host-unprobed on n[0-4095]: The host could not be probed",
        "    n0: \\x1b[2Jno route",
    ]


def test_a_dead_card_fails_beside_a_peer_that_uses_its_like(converged):
    hosts = [converged(**A5, name=name, hcas=[{"link_layer": "InfiniBand"}]) for name in ("n01", "n02")]
    faults.plant(hosts[0], {"hca_down": "mlx5_0"})
    assert (gate(hosts[0])["verdict"], gate(*hosts)["hosts"]) == ("pass", {"n01": "fail", "n02": "pass"})


def test_a_spare_card_without_a_board_id_only_warns(converged):
    host = converged(**A2, hcas=[{"bus": None}, {"bus": None, "addresses": [], "state": "1: DOWN"}])
    assert findings(gate(host)) == {"rdma-port-down": "warn"}


def test_an_expectation_that_cannot_be_met_fails(converged):
    report = gate(converged(product="310P", hcas=1), **expect(device_fabric=True, hcas=["mlx5_0:2"]))
    assert findings(report) == {"link-down": "fail", "rdma-missing": "fail"}


def test_rails_in_one_subnet_pass_with_their_arp_settings(converged):
    host = converged(hcas=[{"addresses": ["10.1.0.5"]}, {"addresses": ["10.1.0.6"]}])
    host.attributes("/proc/sys/net/ipv4/conf/all", arp_ignore=2, rp_filter=2)
    assert findings(gate(host)) == {}
