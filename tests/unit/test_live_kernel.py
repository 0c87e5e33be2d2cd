"""The live firewall, the containers' network, the kernel's tables and HCCL's host address."""

import json
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._probe.host import probe_host
from plugins.module_utils._state import packet_filters
from plugins.plugin_utils._fleet.host import plain
from plugins.plugin_utils._fleet.play import Play
from plugins.plugin_utils._rules.catalogue import RULES
from plugins.plugin_utils._rules.judgement import Judgement
from tests.lab import kernel, system
from tests.lab.host import LabHost
from tests.lab.kernel import hook, iptables_save, nft, sysctls, table, zones
from tests.lab.replay import NAME, replay
from tests.lab.tree import Tree
from tests.support import probe, runner, settings_from, unread
from tests.unit.test_capture_bundle import HOST, bundle_of
from tests.unit.test_host_state import SOUND, lay, site

COVERED = {"kernel-tables", "host-memory"}
OWN_RULES = [one for one in RULES if one.id in {*COVERED, "host-firewall", "container-network", "hccl-address"}]
SHUT = "closes TCP 60000-60031 on eno1, by its live rules"
OLD_DOCKER = {**kernel.docker("18.09.0"), **system.enabled("firewalld"), "/etc/firewalld/zones/trusted.xml": "<zone/>"}
OLD_DOCKER["/etc/firewalld/zones/public.xml"] = '<zone target="ACCEPT"/>'
NO_FORWARDING = sysctls({"net.ipv4.ip_forward": 0})
CNI = {"/sys/class/net/cni0/mtu": "1450\n"}


def inbound(*rules, policy="drop", **chains):
    return nft(table("inet hunter2", input=[hook("input", policy), *rules], **chains))


def backend(line):
    return {"/etc/firewalld/firewalld.conf": f"# FirewallBackend=iptables\n{line}\n"}


def firewalld_source(python, text):
    return {f"/usr/lib/{python}/site-packages/firewall/config/__init__.py": f"AUTHOR = 'hunter2'\n{text}\n"}


FAULTS = [
    ("host-firewall", f"nftables {SHUT}", nft(zones())),
    ("host-firewall", "60016-60031", nft(zones(allowed=["tcp dport 60000-60015 accept"]))),
    ("host-firewall", SHUT, nft(zones('iifname "eno2" goto filter_IN_trusted'))),
    ("host-firewall", SHUT, nft(zones('iifname vmap { "eno1" : goto filter_IN_public, "e*" : accept }'))),
    ("host-firewall", SHUT, inbound("jump a", a=["tcp dport 22 accept"])),
    ("host-firewall", SHUT, inbound("goto a", "accept", a=[])),
    ("host-firewall", SHUT, inbound("jump a", a=["return", "accept"])),
    ("host-firewall", SHUT, inbound('log prefix "accept { #" drop', policy="accept")),
    ("host-firewall", SHUT, inbound('tcp dport 22 iifname != "lo" accept')),
    ("host-firewall", f"iptables {SHUT}", iptables_save(policy="DROP")),
    ("host-firewall", SHUT, iptables_save(*kernel.kubernetes(3), "-A INPUT -p tcp --dport 60000:61000 -j DROP")),
    ("host-firewall", SHUT, iptables_save("-A INPUT -g a", "-A INPUT -j ACCEPT", "-A a -j LOG", policy="DROP")),
    ("host-firewall", "by its saved rules", {**nft(), **system.nftables("jump a\n}\nchain a {\ntcp dport 80 accept")}),
    (
        "container-network",
        "back end nftables, and Docker 18.09.0",
        {**OLD_DOCKER, **backend("FirewallBackend=nftables")},
    ),
    ("container-network", "nftables", {**OLD_DOCKER, **backend("")}),
    (
        "container-network",
        "nftables",
        {**OLD_DOCKER, **firewalld_source("python3.9", 'FALLBACK_FIREWALL_BACKEND = "nftables"')},
    ),
    ("container-network", "ip_forward is 0, and containers use docker0", NO_FORWARDING),
    ("container-network", "iptables forwards no new TCP connection from docker0", iptables_save(forward="DROP")),
    ("container-network", "nftables forwards no", nft(table("inet a", forward=[hook("forward", "drop")]))),
    ("container-network", "cni0", CNI),
    ("container-network", "cni0", {**CNI, **sysctls({"net.bridge.bridge-nf-call-iptables": 0})}),
    ("kernel-tables", "nf_conntrack_max is 262144", sysctls({"net.netfilter.nf_conntrack_count": 262000})),
    ("kernel-tables", "gc_thresh3 is 1024; neighbours: 1020", kernel.tables(neighbours=1020)),
    ("kernel-tables", "pid_max is 98304; threads: 95000", kernel.tables(threads=95000)),
    ("kernel-tables", "threads-max is 2600", sysctls({"kernel.threads-max": 2600})),
    ("kernel-tables", "file-max is 50000000", kernel.tables(files=49000000)),
    ("host-memory", "20480 of 524288 MiB", kernel.tables(available_gib=20)),
]
LOOK_ALIKES = [
    {},
    nft(),
    nft(zones('iifname "eno1" goto filter_IN_trusted')),
    nft(zones("ip saddr 10.0.0.0/16 goto filter_IN_trusted")),
    nft(zones('iifname vmap { "eno1" : goto filter_IN_trusted }')),
    nft(zones(allowed=["tcp dport 60000-60031 ct state { new, untracked } accept"])),
    nft(table("ip6 a", input=[hook("input", "drop")])),
    nft(table("inet a", input=[hook("input", "drop")]).replace("{\n", "{\n\tflags dormant\n\n", 1)),
    inbound("jump a", "accept", a=["ip saddr @peers return", "drop"]),
    inbound("tcp dport > 1024 accept"),
    inbound("meta l4proto != udp accept"),
    inbound("tcp dport . ip saddr @open accept"),
    inbound("iifname vmap @zones"),
    inbound("# match-set hunter2 src counter packets 0 bytes 0 accept"),
    inbound("ip saddr 10.9.0.0/16 jump {", "counter", "drop", "}", policy="accept"),
    inbound("ip saddr @banned drop", "limit rate over 9/second drop", 'xt match "recent" drop', policy="accept"),
    iptables_save(*kernel.kubernetes(300), forward="DROP"),
    # Without the modules, the programs are not asked.
    {"/usr/sbin/nft": "#!/bin/sh\nexit 1\n", "/usr/sbin/iptables-save": "#!/bin/sh\nexit 1\n"},
    {**OLD_DOCKER, **backend("FirewallBackend = iptables\r")},
    {**OLD_DOCKER, **firewalld_source("python2.7", "")},
    {**OLD_DOCKER, **firewalld_source("python3.7", 'FALLBACK_FIREWALL_BACKEND = "iptables"')},
    {**OLD_DOCKER, **kernel.docker("20.10.24")},
    {**kernel.docker("18.09.0"), **backend("FirewallBackend=nftables")},
    {**CNI, **sysctls({"net.bridge.bridge-nf-call-iptables": 1})},
    kernel.tables(neighbours=600, threads=60000, available_gib=100),
]


@pytest.fixture(scope="module")
def hardware(tmp_path_factory):
    return probe(LabHost.build(tmp_path_factory.mktemp("fleet") / "n01", product="A2", cards=[0, 1]))


@pytest.fixture
def host_with(hardware, tmp_path):
    numbers = count(1)

    def build(files, change=lambda _tree: None, **expected):
        name = f"n{next(numbers):02}"
        change(tree := lay(Tree(tmp_path / name), {**SOUND, **kernel.tables(), **files}))
        facts = plain(probe_host(runner(tree), hardware.npu, hardware.rdma, [], None, None, health=True))
        return replace(hardware, name=name, system=facts, settings=settings_from({"npufleet_expect": expected}))

    return build


def found(*hosts):
    """Returns the rule, the hosts and the evidence of each finding. All of these rules only warn."""
    findings = Judgement(hosts, OWN_RULES).findings
    assert {one["severity"] for one in findings} <= {"warn"}
    return [(one["rule"], list(one["evidence"]), str(one["evidence"])) for one in findings]


@pytest.mark.parametrize(("rule", "words", "files"), FAULTS)
def test_one_fault_is_one_finding(host_with, rule, words, files):
    [(found_by, _, evidence)] = found(host_with(files))
    assert found_by == rule
    assert words in evidence


@pytest.mark.parametrize("files", LOOK_ALIKES)
def test_a_healthy_look_alike_is_silent(host_with, files):
    host = host_with(files)
    assert (found(host), unread(host), host.system["errors"]) == ([], [], [])


@pytest.mark.parametrize(("files", "number"), [(kernel.NF_TABLES, 1), ({}, 0), (nft(), 0)])
def test_iptables_nft_is_asked_only_with_its_module_and_without_nft(host_with, files, number):
    assert len(found(host_with(files, lambda tree: kernel.iptables_nft(tree, "-A INPUT -j DROP")))) == number


def test_saved_rules_are_judged_where_the_live_ones_are_refused(host_with):
    refusal = "#!/bin/sh\necho 'Operation not permitted (you must be root)' >&2; exit 1\n"
    host = host_with({**kernel.NF_TABLES, "/usr/sbin/nft": refusal, **system.ufw()})
    assert [rule for rule, *_ in found(host)] == ["host-firewall"]
    assert {"host-firewall", "container-network"} <= {one["rule"] for one in Judgement([host], OWN_RULES).left_out}


def test_forwarding_matters_only_with_a_container_network(host_with):
    host = host_with(NO_FORWARDING)
    stopped = {**host.system, "engines": [{"name": "docker", "is_running": False}]}
    assert found(replace(host, system=stopped)) == []
    assert found(replace(host, system={**host.system, "interfaces": ["eno1", "br-mgmt", "virbr0"]})) == []


def test_a_running_job_may_use_the_memory(host_with):
    host = host_with(kernel.tables(available_gib=20))
    npu = plain(host.npu)
    npu["devices"][0]["pids"] = [48001]
    assert found(replace(host, npu=npu)) == []


@pytest.mark.parametrize(
    ("number", "values", "expected", "words"),
    [
        (64, {}, {}, None),
        (65, {}, {}, "somaxconn is 128; ranks: 130"),
        (65, {}, {"device_fabric": False}, None),
        (9, {"net.ipv4.tcp_max_syn_backlog": 16}, {}, None),
        (9, {"net.ipv4.tcp_max_syn_backlog": 16, "net.ipv4.tcp_syncookies": 0}, {}, "tcp_max_syn_backlog is 16"),
        (41, {"net.ipv4.neigh.default.gc_thresh3": 40}, {}, None),
        (42, {"net.ipv4.neigh.default.gc_thresh3": 40}, {}, "addresses: 41"),
    ],
)
def test_a_table_is_held_against_the_fleet(host_with, number, values, expected, words):
    host = host_with(sysctls(values), **expected)
    fleet = [
        replace(host, name=f"n{index}", system={**host.system, "addresses": [f"10.0.0.{index + 1}"]})
        for index in range(number)
    ]
    assert [(rule, words in text) for rule, _, text in found(*fleet)] == [("kernel-tables", True)] * bool(words)


@pytest.mark.parametrize(("limit", "warns"), [(16383, True), (16384, False)])
def test_no_fleet_needs_a_longer_queue_than_hccl_asks_for(host_with, limit, warns):
    host = host_with(sysctls({"net.core.somaxconn": limit}))
    host.chips = dict.fromkeys(range(65536), host.chips[0])
    assert [rule for rule, *_ in found(host)] == ["kernel-tables"] * warns


BRIDGE = {"br-0123456789ab": "172.18.0.1/16"}


def plain_host(number, variable="", **more):
    return {**kernel.interfaces({"eno1": f"10.0.0.{number}/24", "docker0": "172.17.0.1/16", **more}), **site(variable)}


def two_and(files):
    return [plain_host(1), plain_host(2), files]


@pytest.mark.parametrize(
    ("fleet", "hosts", "words"),
    [
        ([plain_host(n, **BRIDGE) for n in (1, 2)], ["n01", "n02"], "172.18.0.1 is on n01 (br-0123456789ab) and n02"),
        (two_and(plain_host(2)), ["n02", "n03"], "10.0.0.2 is on"),
        (
            [kernel.interfaces({"eno1": f"fd00::{n}/64"}, None) for n in (1, 2)],
            ["n01", "n02"],
            "127.0.0.1 is on n01 (lo)",
        ),
        (two_and(plain_host(3, "HCCL_SOCKET_IFNAME=ib", ib0="fd00::3/64")), ["n03"], "ib0: IPv6, but 2 others"),
        (two_and(plain_host(3, "HCCL_IF_IP=fd00::3", ib0="fd00::3/64")), ["n03"], "IPv6"),
        (two_and(plain_host(3, bond0="10.9.0.3/24")), ["n03"], "bond0 is in 10.9.0.0/24 and has no gateway"),
        ([kernel.interfaces({"eno1": f"10.0.{n}.1/24"}, None) for n in (1, 2)], ["n02"], "peers are in 10.0.1.0/24"),
        (two_and(kernel.interfaces({"eno1": "10.0.0.3/24"}, mtu=9000)), ["n03"], "eno1: 9000, but 2 others have 1500"),
    ],
)
def test_a_host_address_that_hccl_cannot_use(host_with, fleet, hosts, words):
    [(*verdict, evidence)] = found(*map(host_with, fleet))
    assert verdict == ["hccl-address", hosts]
    assert words in evidence
    assert found(*(host_with(files, device_fabric=False) for files in fleet)) == []


@pytest.mark.parametrize(
    "fleet",
    [
        two_and(plain_host(3, ib0="fd00::3/64")),
        [plain_host(n, "HCCL_SOCKET_IFNAME=br,eno", **BRIDGE) for n in (1, 2)],
        [plain_host(n, f"HCCL_IF_IP=10.0.0.{n}", **BRIDGE) for n in (1, 2)],
        [plain_host(n, "HCCL_SOCKET_FAMILY=AF_INET6", ib0=f"fd00::{n}/64", **BRIDGE) for n in (1, 2)],
        two_and(kernel.interfaces({"eno1": "10.0.7.3/24"}, mtu=9000)),
        [plain_host(n, bond0=f"10.9.{n}.1/31") for n in (1, 2, 3)],
        [kernel.interfaces({"docker0": "172.17.0.1/16"})] * 2,
        [kernel.interfaces({}, None)] * 2,
    ],
)
def test_a_sound_host_address_is_silent(host_with, fleet):
    assert found(*map(host_with, fleet)) == []


_CHAINS = "abc"


def _rules_of(chain):
    later = _CHAINS[_CHAINS.index(chain) + 1 :]
    verdicts = ["accept", "drop", "return", *(f"{verb} {name}" for verb in ("jump", "goto") for name in later)]
    return st.lists(st.tuples(st.sets(st.integers(1, 4), min_size=1), st.sampled_from(verdicts)), max_size=4)


@settings(derandomize=True)
@given(st.fixed_dictionaries({chain: _rules_of(chain) for chain in _CHAINS}), st.sampled_from(["accept", "drop"]))
def test_both_languages_follow_chains_as_one_packet_would(chains, policy):
    def verdict_of(port, chain):
        for verb, *target in (verdict.split() for ports, verdict in chains[chain] if port in ports):
            verdict = verdict_of(port, *target) if target else verb
            if verb != "jump" or verdict != "return":
                return verdict
        return "return"

    def option(verb, target=None):
        return f"-{verb[0]} {target}" if target else f"-j {verb.upper()}"

    native = {name: [f"tcp dport {ports} {verdict}" for ports, verdict in rules] for name, rules in chains.items()}
    lines = (
        f"-A {name} -p tcp -m multiport --dports {','.join(map(str, ports))} {option(*verdict.split())}\n"
        for name, rules in chains.items()
        for ports, verdict in rules
    )
    expected = [port for port in range(1, 5) if verdict_of(port, "a").replace("return", policy) == "drop"]
    [from_nft] = packet_filters.nftables(
        table("ip t", **{**native, "a": [hook("input", policy), *native["a"]]}), "input"
    )
    for one in (from_nft, packet_filters.iptables(f"*filter\n:a {policy.upper()}\n{''.join(lines)}", ["a"])):
        closed = packet_filters.closed_ports(one, "eno1", [])
        assert [port for port in range(1, 5) if any(low <= port <= high for low, high in closed)] == expected


def test_a_replay_has_the_same_live_state_and_no_secret(lab, tmp_path):
    files = {
        **kernel.tables(),
        **OLD_DOCKER,
        **firewalld_source("python3.7", 'FALLBACK_FIREWALL_BACKEND = "iptables"'),
        **iptables_save(*kernel.kubernetes(2), "-A INPUT -p tcp --dport 99 -j DROP", forward="DROP"),
        **nft(
            zones('iifname vmap { "eno1" : goto filter_IN_public, "ens0" : goto filter_IN_trusted }'),
            table("ip hunter2", a=[hook("input", "drop"), 'tcp dport 80 # hunter2 log prefix "hunter2" accept']),
        ),
    }
    host = lay(lab("A2", HOST, cards=[0], hcas=1), files)
    bundle = bundle_of(host, health=True)
    assert "hunter2" not in json.dumps(bundle)
    first, second = (
        probe(one, probe_health=True).system["state"] for one in (host, replay(bundle, tmp_path / "r")[NAME])
    )
    assert [len(first["live_firewalls"][name]) for name in ("input", "forward")] == [3, 1]
    assert {**first, "space": None} == {**second, "space": None}


def test_the_cause_of_a_crashed_module_is_told():
    result = {"failed": True, "msg": "MODULE FAILURE", "module_stdout": "x\n" * 9000 + "MemoryError\r\n"}
    play = SimpleNamespace(execute=lambda *_: {**result, "module_stderr": "sudo: a password is required\n"})
    with pytest.raises(Refusal, match=r"^MODULE FAILURE; [x ]{9,300}MemoryError; sudo: a password is required$"):
        Play.call(play, "node_facts", {})
