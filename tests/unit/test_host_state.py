"""The host's own state and the site's variables. Each fault has a healthy look-alike."""

import json
import os
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._host.files import HostFiles
from plugins.module_utils._probe.host import probe_host
from plugins.module_utils._state import packet_filters, releases
from plugins.plugin_utils._fleet.host import plain
from plugins.plugin_utils._rules import network, state, variables
from plugins.plugin_utils._rules.judgement import Judgement
from tests.lab import system
from tests.lab.host import LabHost
from tests.lab.replay import NAME, replay
from tests.lab.tree import Tree
from tests.support import build_report, findings, probe, runner, settings_from, unread
from tests.unit.test_capture_bundle import HOST, bundle_of

OLD, NEW = "5.10.0-99.aarch64", "5.10.0-136.aarch64"
IDLE, CONTAINERS = {"idle": True}, {"containers": True}
LIMITS = "/etc/security/limits.conf"
NETNS = "/sys/module/ib_core/parameters/netns_mode"
IOMMU = "/sys/devices/pci0000:10/0000:10:00.0/0000:11:00.0/0000:12:03.0/0000:13:00.0/iommu_group/type"
REJECT = "-A INPUT -j REJECT --reject-with icmp-host-prohibited"
ROUTES = (
    "Iface Destination Gateway Flags RefCnt Use Metric Mask\neno1 00000000 0100000A 0003 0 0 100 00000000\n"
    "eno1 0000000A 00000000 0001 0 0 0 00FFFFFF\ndocker0 000011AC 00000000 0001 0 0 0 0000FFFF\n"
)
SOUND = {
    "/etc/hostname": "# Set by the installer.\n\nn01\n",
    "/etc/hosts": "127.0.0.1 localhost\n10.0.0.11 n01\n",
    "/proc/net/route": ROUTES,
    "/proc/net/fib_trie": "".join(f"|-- 10.{net}.0.11\n /32 host LOCAL\n" for net in (0, 100, 101)),
    "/proc/sys/kernel/osrelease": OLD,
    **{f"/sys/class/net/{name}/operstate": "up\n" for name in ("lo", "eno1", "eno2", "docker0")},
    "/sys/class/net/eno3/operstate": "down\n",
}
RULES = [*network.RULES.rules, *variables.RULES.rules, *state.RULES.rules]


def site(*lines):
    return {"/etc/environment": "\n".join(lines)}


def getent(status, text=""):
    return {"/etc/hosts": "", "/usr/bin/getent": f"#!/bin/sh\necho '{text}'; exit {status}\n"}


def port(ports, protocol="tcp"):
    return f'<port protocol="{protocol}" port="{ports}"/>'


def trusted(inner):
    return system.firewalld(trusted=f'<zone target="ACCEPT">{inner}</zone>')


SHUT_FIREWALLS = [
    ("firewalld closes TCP 60000-60031 on eno1", system.firewalld()),
    ("60016-60031", system.firewalld(port("60000-60015") + port("60000-60031", "udp"))),
    ("on eno1", trusted('<interface name="eno2"/><source address="192.168.9.0/24"/>')),
    ("50000-50031", {**system.firewalld(port("60000-60031")), **site("HCCL_IF_BASE_PORT=50000")}),
    ("32768-59999", {**system.firewalld(port("60000-60031")), **site("HCCL_HOST_SOCKET_PORT_RANGE=auto")}),
    ("firewalld", {"/run/systemd/units/invocation:firewalld.service": ""}),
    ("iptables", system.iptables(REJECT)),
    ("iptables", system.iptables(REJECT, "-A INPUT -j ACCEPT")),
    ("iptables", system.iptables("-A INPUT -j hunter2", "-A hunter2 -p tcp --dport 80 -j ACCEPT", policy="DROP")),
    ("60010-60031", system.iptables("-A INPUT -s 10.0.0.0/8 -p tcp -m tcp --dport 60010: -j DROP")),
    ("ufw", system.ufw("-p tcp --dport 22 -j ACCEPT")),
    ("nftables", system.nftables("ct state vmap { established : accept, invalid : drop }", "udp dport 1-65535 accept")),
    ("nftables", system.nftables("counter reject with icmpx type admin-prohibited", policy="accept")),
]
OPEN_FIREWALLS = [
    {path: text for path, text in system.firewalld().items() if "wants" not in path},
    trusted('<interface name="eno1"/>'),
    trusted('<source address="10.0.0.0/16"/>'),
    trusted('<source ipset="peers"/>'),
    {**system.firewalld(), "/etc/firewalld/firewalld.conf": "DefaultZone=trusted\r\n"},
    {**system.firewalld(), "/etc/sysconfig/network-scripts/ifcfg-a": 'KEY=hunter2\nDEVICE="eno1"\nZONE=trusted\n'},
    {**system.firewalld(), "/etc/NetworkManager/system-connections/a": "interface-name=eno1\nzone=trusted\n"},
    system.firewalld(port("60000-60015") + port("60016-61000")),
    system.firewalld('<rule family="ipv4"><source address="10.0.0.0/24"/><accept/></rule>'),
    {
        **system.firewalld('<service name="hccl"/>'),
        "/etc/firewalld/services/hccl.xml": f"<service>{port('60000-60031')}</service>",
    },
    system.iptables(),
    system.iptables("-A INPUT -i eno+ -j ACCEPT", REJECT),
    system.iptables("-A INPUT -j hunter2", "-A hunter2 -p tcp -m multiport --dports 80,60000:60031 -j ACCEPT", REJECT),
    system.iptables("-A INPUT -s 10.0.0.99/32 -j DROP", "-A INPUT -m mark --mark 0x8000 -j DROP"),
    system.iptables("-A INPUT ! -s 10.0.0.0/8 -j DROP"),
    system.ufw(switch="no"),
    system.ufw(policy="ACCEPT"),
    system.ufw("-s 10.0.0.0/24 -j ACCEPT"),
    system.nftables(policy="accept"),
    system.nftables('iifname { "eno1", "eno2" } accept'),
    system.nftables("ip saddr $peers tcp dport 60000-60031 counter accept"),
]
# Rule, severity, words of the evidence, files, expectations.
FAULTS = [
    ("npu-claimed", "fail", "NPU 1: container 5e5e5e5e5e5e, pid 48003 (sleep)", system.uda({3: [1]}), IDLE),
    ("cann-driver", "warn", "1.13 is V100R001C13", system.releases(13, [29, 13], 23, [15, 21, 23]), {}),
    ("cann-driver", "warn", "nnae", system.releases(23, [19, 23], 15, [13, 15], "nnae/latest/ascend_nnae"), {}),
    ("next-kernel", "warn", f"GRUB starts {NEW}", system.kernels(OLD, {NEW: False, OLD: True}), {}),
    ("next-kernel", "warn", f"{NEW} may boot", system.kernels(OLD, {OLD: True, NEW: False}, grub=False), {}),
    ("cpu-governor", "warn", "2 of 2 policies", system.cpus("powersave"), {}),
    ("cpu-governor", "warn", "2 of 2", system.cpus("powersave", "acpi-cpufreq", folder="cpu{}/cpufreq"), {}),
    ("cpu-governor", "warn", "is 30%", system.cpus("performance", cap=800000), {}),
    ("host-swap", "warn", f"8192 MiB of swap on {OLD}", system.swap(8 << 20), {}),
    ("host-iommu", "warn", "0000:13:00.0", {IOMMU: "DMA-FQ\n"}, {}),
    ("host-space", "warn", "/var/log", {"/var/log/a": "", "/proc/1/mounts": "a / x rw 0 0\nb /var x ro,a 0 0\n"}, {}),
    ("host-limits", "warn", "slurmd may lock 8388608", system.slurmd(8 << 20), CONTAINERS),
    ("host-limits", "warn", "slurmd may open 4096", system.slurmd(open_files=4096), {}),
    ("host-limits", "warn", "nothing raises", {LIMITS: "#* - memlock unlimited\nroot - memlock unlimited\n"}, {}),
    (
        "host-limits",
        "warn",
        "logins may lock 65536",
        {LIMITS: "* - memlock unlimited\n", "/etc/security/limits.d/a.conf": "*\tsoft\tmemlock\t64 # hunter2\n"},
        {},
    ),
    ("host-limits", "warn", "logins may lock 65536", {LIMITS: "* soft memlock 64\n@a - memlock unlimited\n"}, {}),
    ("host-limits", "warn", "logins may lock 65536", {LIMITS: "* soft memlock unlimited\n* hard memlock 64\n"}, {}),
    ("host-limits", "warn", "soft and hard memlock for logins", {LIMITS: "* soft memlock unlimited\n"}, {}),
    ("host-limits", "warn", "logins of a may lock 65536", {LIMITS: "a hard memlock 64\n* - memlock -1\n"}, {}),
    ("host-limits", "warn", "logins of @a may open 1024", {LIMITS: "@a - nofile 1024\n* - memlock -1\n"}, {}),
    ("rdma-netns", "warn", "exclusive", {NETNS: "N\n"}, CONTAINERS),
    *(("host-firewall", "warn", words, files, {}) for words, files in SHUT_FIREWALLS),
    ("host-name", "warn", "n01 resolves to 127.0.1.1", {"/etc/hosts": "127.0.0.1 localhost\n127.0.1.1 a N01\r\n"}, {}),
    ("host-name", "warn", "resolves to 10.0.0.99", {"/etc/hosts": "10.0.0.99 n01 # hunter2\n"}, {}),
    ("host-name", "warn", "resolves to nothing", getent(2), {}),
    ("variable-interface", "fail", "GLOO_SOCKET_IFNAME=eno in /etc/environment:1", site("GLOO_SOCKET_IFNAME=eno"), {}),
    ("variable-interface", "fail", "eno1,eno3", site("GLOO_SOCKET_IFNAME=eno1,eno3"), {}),
    ("variable-interface", "fail", "==eno3", site("HCCL_SOCKET_IFNAME==eno3"), {}),
    ("variable-interface", "warn", "eno2", site("HCCL_SOCKET_IFNAME=eno2"), {}),
    ("variable-interface", "warn", "^en", site("HCCL_SOCKET_IFNAME=^en"), {}),
    ("variable-interface", "warn", "=lo", site("GLOO_SOCKET_IFNAME=lo"), {}),
    ("variable-interface", "warn", "/etc/nccl.conf", {"/etc/nccl.conf": "NCCL_SOCKET_IFNAME=bond\n"}, {}),
    ("hccl-interface", "fail", "bond", site("HCCL_SOCKET_IFNAME=bond"), {}),
    ("variable-address", "fail", "the host has 10.0.0.11", site("HCCL_IF_IP=10.0.0.12"), {}),
    ("variable-address", "fail", "HCCL_IF_IP=eno1", site("HCCL_IF_IP=eno1"), {}),
    ("variable-address", "warn", "127.0.0.1", site("HCCL_IF_IP=127.0.0.1"), {}),
    ("variable-address", "warn", "VLLM_HOST_IP", site("VLLM_HOST_IP=10.0.0.12"), {}),
    ("variable-gid", "warn", "mlx5_1:1 GID 1 is link-local, and 3 is routable", site("MC_GID_INDEX=1"), {}),
    ("variable-gid", "warn", "GID 2 is not RoCE v2", {"/etc/nccl.conf": "NCCL_IB_GID_INDEX=2\r\n"}, {}),
    ("variable-gid", "warn", "GID 7 is empty", {"/etc/ucx/ucx.conf": "UCX_IB_GID_INDEX=7\n"}, {}),
    ("variable-gid", "warn", '="3" in', {"/etc/nccl.conf": 'NCCL_IB_GID_INDEX="3"\n'}, {}),
    ("variable-hca", "warn", "MC_IB_PORT=2", site("MC_IB_PORT=2"), {}),
    ("variable-hca", "warn", "mlx5_1:2", site("UCX_NET_DEVICES=mlx5_0:1,mlx5_1:2"), {}),
    ("variable-path", "fail", "no /etc/MultiQpSrcPort.cfg", site("HCCL_RDMA_QP_PORT_CONFIG_PATH=/etc"), {}),
    ("variable-path", "fail", "no /a", site("HCCL_WHITELIST_FILE=/a", "HCCL_WHITELIST_DISABLE=0"), {}),
    ("variable-path", "warn", "no /a.json", site("RANK_TABLE_FILE=/a.json"), {}),
    ("variable-value", "warn", "from 120 to 7200", site("HCCL_CONNECT_TIMEOUT=60"), {}),
    ("variable-value", "warn", "a multiple of 4", site("HCCL_RDMA_TC=106"), {}),
    ("variable-value", "warn", "a.sh:1", {"/etc/profile.d/a.sh": "export GOMP_CPU_AFFINITY=0-$[CPUNO - 1]\n"}, {}),
    (
        "hccl-ports",
        "fail",
        "61000",
        {**site("HCCL_HOST_SOCKET_PORT_RANGE=61000-61001"), "/proc/net/tcp": "sl\n0: 0:EE48 0:0 0A 0 0 0 0\n"},
        {},
    ),
]
LOOK_ALIKES = [
    ({}, {}),
    (system.uda({3: [1]}), {}),
    (system.uda({129: [0, 1]}), IDLE),
    (system.uda({3: [1]}, shared=[1]), IDLE),
    (system.uda({3: [1]}, own=3), IDLE),
    (system.releases(21, [19, 21], 23, [15, 21, 23]), {}),
    (system.releases(23, [19, 23], 19, [15, 19]), {}),
    (system.kernels(OLD, {NEW: True, OLD: True}), {}),
    (system.kernels(OLD, {OLD: True, NEW: False}), {}),
    (system.kernels(NEW, {OLD: False, NEW: True}, grub=False), {}),
    (system.cpus("powersave", "intel_pstate"), {}),
    (system.cpus("schedutil", cap=1500000), {}),
    (system.swap(0), {}),
    ({**system.swap(8 << 20), "/proc/sys/kernel/osrelease": "6.10.1\n"}, {}),
    ({IOMMU: "identity\n"}, {}),
    ({**system.slurmd(), LIMITS: ""}, {}),
    ({LIMITS: ""}, CONTAINERS),
    ({LIMITS: "* - memlock unlimited\r\n* soft nofile 1024\nroot - memlock 64\nhunter2 - nofile 65536\n"}, {}),
    ({LIMITS: "* soft memlock 64\n* hard memlock -1\n* soft memlock 2000000\n"}, {}),
    ({NETNS: "Y\n"}, CONTAINERS),
    ({NETNS: "N\n"}, {}),
    *((files, {}) for files in OPEN_FIREWALLS),
    ({"/etc/hosts": "127.0.1.1 n01\n", **site("GLOO_SOCKET_IFNAME=eno1")}, {}),
    ({"/etc/hosts": "127.0.1.1 n01\n"}, {"device_fabric": False}),
    (getent(0, "10.0.0.11 STREAM n01.hunter2.example"), {}),
    (site("HCCL_SOCKET_IFNAME=eno", "NCCL_SOCKET_IFNAME=^docker,lo", "TP_SOCKET_IFNAME=eno1:0"), {}),
    (site("HCCL_IF_IP=10.0.0.11", "HCCL_SOCKET_IFNAME=eno3", "VLLM_HOST_IP=n01"), {}),
    (
        {
            **site("HCCL_IF_IP=FD00:0::5", "GLOO_SOCKET_IFNAME=eno2"),
            "/proc/net/if_inet6": "fd000000000000000000000000000005 03 40 00 80     eno2\n",
        },
        {},
    ),
    (site("NCCL_IB_GID_INDEX=3", "UCX_IB_GID_INDEX=auto", "MC_IB_PORT=1", "UCX_NET_DEVICES=mlx5_[0-1]:1,eno1"), {}),
    (site("HCCL_WHITELIST_FILE=/a", "RANK_TABLE_FILE=a.json", "ASCEND_HOME_PATH=/etc"), {}),
    (site("HCCL_CONNECT_TIMEOUT=7200", "HCCL_RDMA_SL=0", "OMP_PROC_BIND=FALSE"), {}),
    ({**site("HCCL_HOST_SOCKET_PORT_RANGE=61000-61050"), "/proc/net/tcp": "sl\n0: 0:EE48 0:0 0A 0 0 0 0\n"}, {}),
]
COVERED = {*(fault[0] for fault in FAULTS), "device-access", "host-bridge", "hccl-address", "container-network"}


@pytest.fixture(scope="module")
def hardware(tmp_path_factory):
    return probe(LabHost.build(tmp_path_factory.mktemp("fleet") / "n01", product="A2", cards=[0, 1], hcas=2))


def lay(tree, files):
    for path, text in files.items():
        tree.write(path, text, 0o755 if text.startswith("#!/bin/sh") else None)
    return tree


@pytest.fixture
def host_with(hardware, tmp_path):
    """The hardware is probed once, and only the operating system's files are read again."""

    def build(files, expected=None, **variables):
        tree = lay(Tree(tmp_path), {**SOUND, **files})
        facts = plain(probe_host(runner(tree), hardware.npu, hardware.rdma, [], None, None, health=True))
        return replace(hardware, system=facts, settings=settings_from({"npufleet_expect": expected, **variables}))

    return build


def found(*hosts):
    return [
        (one["rule"], one["severity"], "\n".join(line for lines in one["evidence"].values() for line in lines))
        for one in Judgement(hosts, RULES).findings
    ]


@pytest.mark.parametrize(("rule", "severity", "words", "files", "expected"), FAULTS)
def test_one_fault_is_one_finding(host_with, rule, severity, words, files, expected):
    [(*verdict, evidence)] = found(host_with(files, expected))
    assert verdict == [rule, severity]
    assert words in evidence


@pytest.mark.parametrize(("files", "expected"), LOOK_ALIKES)
def test_a_healthy_look_alike_is_silent(host_with, files, expected):
    host = host_with(files, expected)
    assert (found(host), unread(host), host.system["errors"]) == ([], [], [])


def test_a_claim_explains_its_code_and_yields_to_the_process_that_runs_in_it(host_with):
    assert found(host_with(system.uda({0: [0, 1]}), gate_codes=["-8020"]))[0][:2] == ("npu-claimed", "warn")
    host = host_with(system.uda({0: [0, 1]}), IDLE)
    host.npu = plain(host.npu)
    host.npu["devices"][0]["pids"] = [48001]
    assert {"npu-busy", "npu-claimed"} & set(findings(build_report([replace(host)]))) == {"npu-busy"}


def test_the_list_of_namespaces_is_not_read_without_a_claim(host_with):
    files = {"/proc/uda/udevice": system.uda({})["/proc/uda/udevice"], "/proc/uda/namespace_node/no-file": ""}
    assert host_with(files).system["state"]["claims"] == []


@pytest.mark.parametrize(
    ("path", "expected", "is_found"),
    [("/dev/davinci1", CONTAINERS, True), ("/dev/davinci1", {}, False), ("/dev/infiniband/uverbs0", {}, True)],
)
def test_a_node_that_is_closed_to_other_users(host_with, tmp_path, path, expected, is_found):
    Tree(tmp_path).write(path, "", 0o666)
    assert found(host_with({}, expected)) == []
    Tree(tmp_path).write(path, "", 0o660)
    assert found(host_with({}, expected)) == [("device-access", "warn", f"{path} is 0660")] * is_found


@pytest.mark.parametrize(
    ("folder", "size", "free", "inodes", "words"),
    [
        ("/dev/shm", 500_000, 9000, (9999, 9999), "9000 of 500000 MiB"),
        ("/dev/shm", 64, 64, (9999, 9999), "holds only 64 MiB"),
        ("/tmp", 500_000, 100, (9999, 9999), "100 of"),
        ("/tmp", 500_000, 9000, (9999, 3), "3 more files"),
        ("/tmp", 500_000, 9000, (0, 0), None),
        ("/dev/shm", 500_000, 499_000, (9999, 9999), None),
        ("/dev/shm", 0, 0, (0, 0), None),
    ],
)
def test_a_file_system_that_is_nearly_full(host_with, monkeypatch, folder, size, free, inodes, words):
    usage = SimpleNamespace(f_frsize=1 << 20, f_blocks=size, f_bavail=free, f_files=inodes[0], f_favail=inodes[1])
    monkeypatch.setattr(os, "statvfs", lambda _: usage)
    hits = found(host_with({f"{folder}/a": ""}))
    assert [(rule, words in evidence) for rule, _, evidence in hits] == [("host-space", True)] * bool(words)


def test_exclusive_netns_is_meant_where_there_are_virtual_functions(host_with):
    host = host_with({NETNS: "N\n"}, CONTAINERS)
    assert found(replace(host, rdma={**host.rdma, "devices": [{**host.hcas["mlx5_0"], "virtual_functions": 8}]})) == []


def test_a_pinned_gid_blocks_only_where_jobs_have_no_other_fabric(host_with):
    host = host_with(site("MC_GID_INDEX=7", "MC_TE_FILTERS=mlx5_1"))
    [(*verdict, evidence)] = found(replace(host, npu={**host.npu, "generation": "none", "devices": []}))
    assert (verdict, "mlx5_0" in evidence) == (["variable-gid", "fail"], False)
    assert found(replace(host, rdma={**host.rdma, "devices": []}))[0][:2] == ("variable-hca", "warn")


def test_a_bridge_that_holds_a_peers_subnet(host_with):
    one = host_with({})
    other = replace(one, name="n02", system={**one.system, "subnets": {"eno1": ["172.17.4.0/24"]}})
    assert found(one, other) == [("host-bridge", "warn", "docker0 has 172.17.0.0/16, and peers are in 172.17.4.0/24")]


@pytest.mark.parametrize(
    ("rule", "files", "why"),
    [
        ("host-firewall", {**system.firewalld(), system.PUBLIC_ZONE: "<zone>"}, "public.xml is not valid XML"),
        ("npu-claimed", {"/proc/uda/udevice/no-file": ""}, "is a directory"),
        ("host-name", getent(1), "exited with 1"),
    ],
)
def test_what_cannot_be_read_is_left_out_and_blocks_nothing(host_with, rule, files, why):
    host = host_with(files, IDLE)
    assert (found(host), host.system["errors"]) == ([], [])
    assert [why in one["reason"] for one in Judgement([host], RULES).left_out if one["rule"] == rule] == [True]


def test_without_health_every_new_rule_is_left_out(hardware):
    left_out = {one["rule"] for one in Judgement([hardware], RULES).left_out}
    assert (left_out, "state" in hardware.system) == (COVERED - {"hccl-ports", "hccl-interface"}, False)


_SPANS = st.tuples(st.integers(1, 30), st.integers(0, 9)).map(lambda pair: (pair[0], sum(pair)))


_RULES = st.tuples(st.sampled_from(["ACCEPT", "DROP"]), st.lists(_SPANS, max_size=3))


@given(st.lists(_RULES.map(lambda pair: packet_filters.FilterRule(*pair))))
def test_the_first_rule_that_has_a_port_decides_it(rules):
    def is_open(number):
        deciding = (rule.target for rule in rules if any(low <= number <= high for low, high in rule.ports))
        return next(deciding, None) != "DROP"

    spans = packet_filters.closed_ports(packet_filters.Filter(rules), "a", [])
    closed = [number for low, high in spans for number in range(low, high + 1)]
    assert closed == [number for number in range(1, 41) if not is_open(number)]


_WORDS = (
    "\n|-A INPUT|-A a|-j|a|DROP|ACCEPT|!|-s|::1|10.0.0.0/8|--dport|9:|tcp dport|ip saddr|iif|{|}|$a|vmap|drop|accept"
    "|jump|goto|return|-g|:|,|!=|.|99999|0"
)


@given(st.lists(st.sampled_from(_WORDS.split("|")), max_size=25).map(" ".join))
def test_any_text_gives_ordered_ports(text):
    chains = packet_filters.nftables(f"chain a {{ hook input; {text} }}", "input")
    for rules in (packet_filters.iptables(f"*filter\n{text}", ["INPUT"]), *chains):
        edges = [edge for span in packet_filters.closed_ports(rules, "a", ["10.0.0.0/24"]) for edge in span]
        assert edges == sorted(edges)


@pytest.mark.captures
@pytest.mark.parametrize(
    ("name", "release", "count"), [("23.0.7", "V100R001C15", 4), ("25.3.rc1-two-ranges", "V100R001C23", 5)]
)
def test_a_real_drivers_release(capture, tmp_path, name, release, count):
    Tree(tmp_path).write("/a/driver/version.info", capture(f"version-info/driver-{name}.txt"))
    driver = releases.driver(HostFiles(str(tmp_path)), "/a")
    assert (driver["release"], len(driver["accepts"])) == (release, count)


def test_a_replay_has_the_same_state_and_no_secret(lab, tmp_path):
    files = {
        **system.uda({3: [0]}),
        **system.releases(13, [13], 23, [23]),
        **system.kernels(OLD, {NEW: False, OLD: True}),
        **system.cpus("powersave"),
        **system.swap(4096),
        **system.slurmd(65536),
        **OPEN_FIREWALLS[5],
        **system.iptables("-A INPUT -j hunter2", "-A hunter2 -s 10.0.0.0/8 -p tcp --dport 80:90 -j ACCEPT", REJECT),
        **system.ufw("-i eno1 -p tcp --dport 99 -j ACCEPT"),
        **system.nftables('iifname { "ens0", "ens1" } ip saddr != 10.9.0.0/16 accept'),
        **getent(0, "127.0.1.1 STREAM a.hunter2.example"),
        **site("GLOO_SOCKET_IFNAME=eth0", "RANK_TABLE_FILE=/a.json"),
        "/etc/hosts": "10.0.0.99 hunter2 # hunter2\n",
        "/etc/ucx/ucx.conf": "UCX_IB_GID_INDEX=1\n",
        "/proc/1/mounts": "hunter2:/a / nfs ro,hunter2 0 0\na /mnt/hunter2 x rw 0 0\n",
        "/var/log/a": "",
        LIMITS: "* - memlock 64\nhunter2 - memlock 64\n",
        NETNS: "N\n",
    }
    host = lay(lab("A2", HOST, cards=[0], hcas=1), files)
    host.path("/dev/davinci0").chmod(0o660)
    bundle = bundle_of(host, health=True)
    assert [word for word in ("hunter2", "5e5e", "a1b2c3", HOST) if word in json.dumps(bundle)] == []

    def seen(one):
        probed = probe(one, probe_health=True, npufleet_expect={**IDLE, **CONTAINERS})
        hits = dict(hit[:2] for hit in found(probed))
        return {**probed.system["state"], "claims": None, "space": None, "hits": hits}

    expected = seen(host)
    assert seen(replay(bundle, tmp_path / "replay")[NAME]) == expected
    assert {"npu-claimed", "next-kernel", "host-firewall", "host-space", "variable-gid"} <= expected["hits"].keys()
