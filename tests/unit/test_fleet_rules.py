"""Rules that compare hosts, and random fleets with random faults."""

import random

import pytest

from plugins.module_utils._hccn.ping import ping_all
from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._host.tools import Answer, Runner
from plugins.plugin_utils._fabric import causes
from plugins.plugin_utils._fabric.cabling_plan import parse_plan
from plugins.plugin_utils._fabric.ping_plan import plan_pings
from plugins.plugin_utils._fabric.ports import End, pingable_ends
from plugins.plugin_utils._fleet.files import read_on_controller
from tests.lab import faults
from tests.lab.standins import switches
from tests.support import build_report, evidence, findings, probe, runner

pytestmark = pytest.mark.slow

BARE = {"cdi_state": "absent", "gate_skip_rules": ["npu-count", "npu-ids"]}
A2 = {"product": "A2", "cards": [0, 1], "addressed": True, "hcas": 1}
RATE = "/sys/class/infiniband/mlx5_0/ports/1/rate"


def judge(lab_hosts, ping=False, cabling=None, fenced=(), **variables):
    hosts = [probe(host, **{**BARE, **variables}, gate_ping=ping) for host in lab_hosts]
    pairs = plan_pings(pingable_ends(hosts)).pairs
    for host, lab_host in zip(hosts, lab_hosts, strict=True):
        share = [
            {"physical_id": one.physical_id, "address": other.address} for one, other in pairs if one.host == host.name
        ]
        host.pings = ping_all(runner(lab_host), share) if ping and share else None
        host.cabling = cabling and cabling.get(host.name, {})
        fence = {"serial": None, "rules": [], "reason": "", "since": "2027-01-01T00:00:00+00:00"}
        host.system["fences"] = [{**fence, "physical_id": key} for name, key in fenced if name == host.name]
    return build_report(hosts)


def named(report, rule):
    return sorted({name for finding in report["findings"] if finding["rule"] == rule for name in finding["hosts"]})


@pytest.fixture
def trio(lab):
    return lambda **description: [lab(name=f"n0{number}", **{**A2, **description}) for number in (1, 2, 3)]


# Rule, severity, the evidence on n02, and its faults.
CASES = [
    ("peer-tls", "fail", "port 1: on, but 5 others have off", {"hccn_tool": "-i 1 -tls -s enable 1"}),
    (
        "peer-version",
        "warn",
        "driver: 23.0.7, but 2 others have 24.1.rc3",
        {"driver": "23.0.7", "edited": ["/usr/local/Ascend/driver/version.info", "24.1.rc3", "23.0.7"]},
    ),
    ("peer-mtu", "fail", "port 0: 1500, but 5 others have 8192", {"hccn_tool": "-i 0 -mtu -s size 1500"}),
    ("peer-mtu", "fail", "mlx5_0:1: 1500, but 2 others", {"file": ["/sys/class/net/ens0/mtu", "1500"]}),
    ("peer-rate", "fail", "port 1: 100000, but 5 others", {"port": [1, {"speed": 100000}]}),
    ("peer-rate", "fail", "mlx5_0:1: 25, but 2 others have 200", {"file": [RATE, "25 Gb/sec (1X EDR)"]}),
    (
        "cable-peers",
        "warn",
        "port 0 on leaf-1 400GE1/0/2, port 1 on leaf-0 400GE1/0/2: 2 peers",
        {"swapped_cables": [0, 1]},
    ),
    ("cable-peers", "warn", "port 0 is on leaf-1 400GE1/0/2, which serves port 1", {"port": [0, {"switch": "leaf-1"}]}),
    ("fabric-ping", "fail", "n02 port 1: 4 pings failed", {"port": [1, {"forwards": False}]}),
    (
        "fabric-ping",
        "fail",
        "port 0: link UP, address 10.99.0.2",
        {"hccn_tool": "-i 0 -ip -s address 10.99.0.2 netmask 255.255.255.0"},
    ),
    ("fabric-ping", "warn", "port 0 to n03 port 0: 2 of 3 came back", {"port": [0, {"loses": 1}]}),
]
COVERED = {*(case[0] for case in CASES), "peer-family", "peer-sdid", "cable-plan", "rdma-counters"}


@pytest.mark.parametrize(("rule", "severity", "words", "planted"), CASES)
def test_the_minority_is_named_and_the_healthy_fleet_passes(trio, rule, severity, words, planted):
    hosts, options = trio(), {"ping": rule == "fabric-ping", "probe_query_tls": True}
    assert findings(judge(hosts, **options)) == {}
    faults.plant(hosts[1], planted)
    report = judge(hosts, **options)
    assert (findings(report), named(report, rule)) == ({rule: severity}, ["n02"])
    assert words in evidence(report, rule)


def test_without_a_majority_everyone_is_named_and_other_fabrics_are_apart(trio, lab):
    hosts = trio()[:2]
    hosts[1].hccn_tool("-i 0 -mtu -s size 1500", "-i 1 -mtu -s size 1500")
    (finding,) = judge(hosts)["findings"]
    assert ("there is no majority" in finding["message"], finding["hosts"]) == (True, ["n01", "n02"])
    assert findings(judge([hosts[1], lab("910A", name="n09", addressed=True)])) == {}
    apart = [probe(host, **BARE, npufleet_expect={"fabric": host.name}) for host in hosts]
    assert findings(build_report(apart)) == {}


def test_tls_that_was_not_read_is_never_taken_for_off(trio):
    hosts = trio()
    hosts[0].hccn_tool("-i 0 -tls -s enable 1", "-i 1 -tls -s enable 1")
    assert judge(hosts)["hosts"] == {"n01": "pass", "n02": "unknown", "n03": "unknown"}


def test_an_ipv6_host_among_ipv4_hosts(trio, lab):
    odd = lab(name="n04", **{**A2, "addressed": False})
    odd.hccn_tool(*(f"-i {key} -ip -inet6 -s ipv6_address fd00::{key + 1} prefix_length 64" for key in (0, 1)))
    assert (findings(judge([odd])), named(judge([*trio(), odd]), "peer-family")) == ({}, ["n04"])


def test_an_sdid_twice_in_one_pod(lab):
    hosts = [
        lab("A3", name=name, cards=[0], number=number, super_pod=pod)
        for name, number, pod in (("a", 1, 7), ("b", 1, 7), ("c", 1, 8))
    ]
    assert named(judge(hosts), "peer-sdid") == ["a", "b"]


def test_counters_count_only_since_the_baseline(lab):
    host, counter = lab(hcas=1), "/sys/class/infiniband/mlx5_0/ports/1/counters/symbol_error"
    host.write(counter, "40")
    baseline = probe(host)
    for count, expected in (
        (40, ""),
        (45, "mlx5_0:1 symbol_error: 5 more"),
        (3, "mlx5_0:1 symbol_error: 3 more"),
        (0, ""),
    ):
        host.write(counter, count)
        now = probe(host)
        now.baseline = baseline
        assert evidence(build_report([now]), "rdma-counters") == expected


def plan_of(hosts):
    return {
        host.name: {key: (f"LEAF-{key}", f"400GE 1/0/{number}") for key in (0, 1)}
        for number, host in enumerate(hosts, 1)
    }


def blocking(report):
    return [(it["rule"], it.get("devices")) for it in report["findings"] if it["severity"] != "warn"]


def test_a_dead_link_is_one_cause_and_its_chip_can_be_fenced(trio):
    hosts = trio()
    asked = {"ping": True, "cabling": plan_of(hosts)}
    faults.plant(hosts[1], {"link_down": [1]})
    report = judge(hosts, **asked)
    assert blocking(report) == [("link-down", {"n02": [1]})]
    assert "should be on LEAF-1 400GE 1/0/2" in evidence(report, "link-down")
    assert blocking(judge(hosts, **asked, fenced=[("n02", 1)])) == []
    assert ("cable-plan", {"n02": [1]}) in blocking(judge(hosts, **asked, gate_skip_rules=["link-down"]))
    hosts[1].misbehave("-i 0 -lldp", "print")
    assert blocking(judge(hosts, **asked, fenced=[("n02", 1)])) == [("cable-plan", {"n02": [0]})]


def test_cables_against_a_plan(trio):
    hosts = trio()
    plan = plan_of(hosts)
    assert findings(judge(hosts, cabling=plan)) == {}
    faults.plant(hosts[0], {"swapped_cables": [0, 1]})
    faults.plant(hosts[1], {"port": [1, {"switch_port": "400GE1/0/9"}]})
    hosts[2].misbehave("-i 0 -lldp", "print")
    report = judge(hosts, cabling=plan)
    assert {finding["hosts"][0]: finding["message"] for finding in report["findings"]} == {
        "n01": "Two cables are swapped",
        "n02": "A cable is not where the plan has it",
        "n03": "A planned cable cannot be confirmed",
    }
    assert "port 1 is on leaf-1 400GE1/0/9, and should be on LEAF-1 400GE 1/0/2" in evidence(report, "cable-plan")


@pytest.mark.parametrize(
    "text",
    [
        "host,npu,switch,port\nn01,0,leaf,GE1/0/1\n",
        "host,npu,switch,port\nn01\uff0c\uff10,leaf,GE1/0/1\n",
        '\ufeffsep=;\r\nRack 3;;;\r\n\r\nNote;Switch port;"Host Name";NPU;Switch\r\n'
        '"a;\nb";GE1/0/1 ;N01;0,0;leaf\r\n;;;;\r\n',
        "Server\tNPU ID\tLeaf\tInterface\rn01\tNPU0\tleaf\tGE1/0/1",
    ],
)
def test_a_plan_as_spreadsheets_save_it(tmp_path, text):
    (tmp_path / "plan.csv").write_bytes(text.encode())
    assert parse_plan("plan.csv", read_on_controller(tmp_path / "plan.csv")) == {("n01", 0): ("leaf", "GE1/0/1")}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("n01,x,s,p", "line 2: npu is 'x'"),
        (",0,s,p", "line 2: host is empty"),
        ("n01,0,s,1/2/2026", "looks like a date"),
        ("a,0,s,p\nb,0,S,p", "line 3: S p is also on line 2"),
        ("", "no rows"),
        ("\ufffd", "CSV UTF-8"),
    ],
)
def test_a_wrong_plan_names_its_line(rows, cause):
    with pytest.raises(Refusal, match=cause):
        parse_plan("plan.csv", f"host,npu,switch,port\n{rows}\n")


def ends_of(hosts, per_leaf, rails=4):
    return [
        End(f"n{host:04}", rail, f"{host}.{rail}", f"leaf-{rail}-{host // per_leaf}", (rail,))
        for host in range(hosts)
        for rail in range(rails)
    ]


@pytest.mark.parametrize(
    ("hosts", "per_leaf", "complete"), [(2, 2, True), (64, 8, True), (4096, 32, True), (512, 2, False)]
)
def test_pings_grow_linearly_and_cover_ports_and_leaf_pairs(hosts, per_leaf, complete):
    ends = ends_of(hosts, per_leaf, rails=1)
    plan = plan_pings(ends)
    assert len(plan.pairs) <= 4 * len(ends)
    assert {source for source, _ in plan.pairs} == {target for _, target in plan.pairs} == set(ends)
    leaves, crossed = (
        hosts // per_leaf,
        {frozenset((one.leaf, other.leaf)) for one, other in plan.pairs if one.leaf != other.leaf},
    )
    assert (len(crossed) == leaves * (leaves - 1) // 2, not plan.partly_covered) == (complete, complete)


@pytest.mark.parametrize(
    ("kind", "name", "breaks"),
    [
        (causes.PORT, "n0005 port 2", lambda *pair: "n0005 port 2" in map(str, pair)),
        (causes.HOST, "n0007", lambda *pair: any(end.host == "n0007" for end in pair)),
        (causes.LEAF, "leaf-1-2", lambda *pair: any(end.leaf == "leaf-1-2" for end in pair)),
        (causes.UPLINK, "leaf-1-2", lambda *pair: sum(end.leaf == "leaf-1-2" for end in pair) == 1),
        (
            causes.LEAF_PAIR,
            "leaf-0-1 and leaf-0-2",
            lambda *pair: {end.leaf for end in pair} == {"leaf-0-1", "leaf-0-2"},
        ),
    ],
)
def test_failed_pings_reduce_to_one_cause(kind, name, breaks):
    found = causes.find_causes({pair: not breaks(*pair) for pair in plan_pings(ends_of(16, 4)).pairs})
    assert [(cause.kind, cause.name, cause.rivals) for cause in found] == [(kind, name, ())]
    assert len(found[0].hosts) == {causes.LEAF: 4, causes.UPLINK: 4, causes.LEAF_PAIR: 8}.get(kind, 1)


def test_two_hosts_cannot_tell_whose_port_it_is():
    found = causes.find_causes({pair: pair[0].physical_id != 1 for pair in plan_pings(ends_of(2, 2)).pairs})
    assert [(cause.name, cause.rivals) for cause in found] == [
        ("n0000 port 1", ("n0001 port 1",)),
        ("n0001 port 1", ("n0000 port 1",)),
    ]


# For a physical id: the fault, its rule, and the words that name the port.
RANDOM_FAULTS = [
    lambda key: ({"link_down": [key]}, "link-down", f"port {key}"),
    lambda key: ({"stale_address": key}, "hccn-file-live", f"port {key} "),
    lambda key: ({"alarm": key}, "npu-health", f"/dev/davinci{key} "),
    lambda key: ({"hccn_tool": f"-i {key} -mtu -s size 1500"}, "peer-mtu", f"port {key}:"),
    lambda key: ({"hccn_tool": f"-i {key} -tls -s enable 1"}, "peer-tls", f"port {key}:"),
    lambda key: ({"port": [key, {"speed": 50000}]}, "peer-rate", f"port {key}:"),
    lambda key: ({"port": [key, {"forwards": False}]}, "fabric-ping", f"port {key}:"),
    lambda key: ({"unreachable_target": key}, "link-health", f"port {key} "),
    lambda key: ({"missing": f"/dev/davinci{key}"}, "npu-device-node", f"/dev/davinci{key} "),
]


@pytest.fixture
def _quick_pings(monkeypatch):
    """The lab's switches answer in this process, which spares a Python start for each ping."""
    launch = Runner.launch

    def answering(own, argv, command, *rest):
        if "-ping" not in argv:
            return launch(own, argv, command, *rest)
        return Answer(command, *switches.ping(own.files.read("/etc/lab"), " ".join(argv[1:])))

    monkeypatch.setattr(Runner, "launch", answering)


@pytest.mark.usefixtures("_quick_pings")
@pytest.mark.parametrize("seed", range(8))
def test_random_faults_in_a_random_fleet_are_named_on_their_host_and_port(lab, seed):
    chance = random.Random(seed)
    product, cards = chance.choice(["910A", "A2", "A3"]), sorted(chance.sample(range(8), 2))
    peers = [
        lab(product, name=f"n{number}", cards=cards, addressed=True, rack=f"r{number // 3}-")
        for number in range(chance.randint(5, 6))
    ]
    hosts = [*peers, lab(chance.choice(["310P", "A5", None]), name="other-20", hcas=chance.randint(1, 3))]
    assert judge(hosts, ping=True, probe_query_tls=True)["verdict"] == "pass"

    expected = []
    for host, make in zip(chance.sample(peers, 2), chance.sample(RANDOM_FAULTS, 2), strict=True):
        planted, rule, words = make(chance.choice(list(host.ports())))
        faults.plant(host, planted)
        expected.append((host.name, rule, words))
    report = judge(hosts, ping=True, probe_query_tls=True)
    assert {name for name, verdict in report["hosts"].items() if verdict != "pass"} == {name for name, _, _ in expected}
    for name, rule, words in expected:
        assert (named(report, rule), words in evidence(report, rule)) == ([name], True)


def test_a_host_with_every_link_down_fails_among_peers_that_are_up(trio, lab):
    hosts = trio()
    faults.plant(hosts[1], {"link_down": [0, 1]})
    assert (findings(judge(hosts)), named(judge(hosts, ping=True), "link-down")) == ({"link-down": "fail"}, ["n02"])
    assert judge(hosts, npufleet_expect={"device_fabric": False})["verdict"] == "pass"

    hosts[1] = lab(name="n04", **{**A2, "addressed": False}, planted={"link_down": [0, 1]})
    assert (judge(hosts)["verdict"], named(judge(hosts, ping=True), "fabric-ping")) == ("pass", ["n04"])
