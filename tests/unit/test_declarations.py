"""What the user declares is used or reported, and what was not seen does not pass."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from plugins.module_utils._hccn.ping import ping_all
from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._cdi import plan as cdi
from plugins.plugin_utils._fabric.cabling_plan import parse_plan
from plugins.plugin_utils._fabric.ping_plan import plan_pings
from plugins.plugin_utils._fabric.ports import pingable_ends
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._fleet.identity import HostNames
from plugins.plugin_utils._report import inputs
from plugins.plugin_utils._report.console import summary
from plugins.plugin_utils._report.document import Assessment, GateRun
from plugins.plugin_utils._report.junit import junit_text
from tests.lab import faults
from tests.lab.host import LabHost
from tests.support import NPU_SPEC, build_report, evidence, findings, gate, probe, runner, settings_from, write_cdi

NOW = GateRun(now=datetime(2027, 1, 1, tzinfo=UTC))
A2 = {"product": "A2", "cards": [0, 1], "addressed": True}
HEADER = "host,npu,switch,port\n"


def with_settings(host, **variables):
    return replace(host, settings=settings_from(variables))


def waived(rule="npu-health", **more):
    return {"gate_waivers": [{"rule": rule, "reason": "RMA", "expires": "2027-01-15", **more}]}


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    """n01 has a chip that warns and one in Alarm, n02 has two swapped cables, and n03 and n04 are sound."""
    folder = tmp_path_factory.mktemp("fleet")
    planted = {"n01": {"warning": 0, "alarm": 1}, "n02": {"swapped_cables": [0, 1]}, "n03": {}, "n04": {}}
    hosts = [LabHost.build(folder / name, **A2) for name in planted]
    for host in hosts:
        faults.plant(host, planted[host.name])
    return [probe(host) for host in hosts]


@pytest.fixture
def judged(probed):
    return lambda run=NOW, **variables: build_report([with_settings(host, **variables) for host in probed], run)


@pytest.mark.parametrize(
    ("word", "found"),
    [
        ("N01", ["n01"]),
        ("n01.dc.example", ["n01"]),
        ("n02", ["n02.a.example", "n02.b.example"]),
        ("n02.b.example", ["n02.b.example"]),
        ("n03", ["n03.a.example"]),
        ("n03.b.example", []),
        ("worker-4", ["10.0.0.4"]),
        ("10", []),
        ("n1", []),
    ],
)
def test_a_host_is_found_by_its_short_and_long_names(word, found):
    inventory = ["n01", "n02.a.example", "n02.b.example", "n03.a.example"]
    assert HostNames([Host("10.0.0.4", system={"hostname": "worker-4"})], inventory).find(word) == found


@pytest.mark.parametrize("day", ["2027/01/15", "2027-1-15", "2027.1.15", "2027年1月15日", " 2027-01-15 "])
def test_a_waivers_last_day_as_people_write_it(judged, day):
    assert "Waived until 2027-01-15" in json.dumps(judged(**waived(expires=day))["findings"])


@pytest.mark.parametrize(
    ("given", "verdict", "words"),
    [
        ({"hosts": None}, "fail", "has an empty list of hosts"),
        ({"hosts": ""}, "fail", "has an empty list of hosts"),
        ({"devices": ""}, "fail", "has an empty list of devices"),
        ({"hosts": ["n1"]}, "fail", "names n1, which is not in the inventory"),
        ({"hosts": "n01.dc.example, n03", "devices": "0, NPU 1"}, "pass", "names n03, where it matches no finding"),
        ({"hosts": ["n01"], "devices": [0, 7]}, "fail", "names the device 7, which has no finding"),
        ({"rule": "link-down"}, "fail", "the waiver of link-down matches no finding"),
    ],
)
def test_what_a_waiver_names_in_vain_is_reported(judged, given, verdict, words):
    report = judged(**waived(**given))
    assert (report["verdict"], words in evidence(report, "declared-unused")) == (verdict, True)
    assert (words in "\n".join(summary(report, "")), words in junit_text(report)) == (True, True)


def test_a_waiver_for_one_chip_passes_no_other(judged):
    report = judged(**waived(devices=[0]))
    assert [
        (item["severity"], item["evidence"]["n01"][0][:13])
        for item in report["findings"]
        if item["rule"] == "npu-health"
    ] == [
        ("fail", "/dev/davinci1"),
        ("waived", "/dev/davinci0"),
    ]
    assert "covers 2 devices: n01 device 0, n01 device 1" in "\n".join(summary(judged(**waived()), ""))


def test_a_limit_explains_a_waivers_host_and_a_group_that_lacks_it_does_not(judged, probed):
    limited = replace(NOW, limit="n0*", inventory=["n01", "n02", "n03", "n04", "n77"])
    assert "declared-unused" not in findings(judged(limited, **waived(hosts=["n01", "n77"])))
    report = build_report([probed[0], with_settings(probed[2], **waived(hosts=["n01"]))], NOW)
    assert (report["verdict"], "names n01, which is not given this waiver" in evidence(report, "declared-unused")) == (
        "fail",
        True,
    )


@pytest.mark.parametrize(
    ("broken", "declared", "rule"),
    [
        ("npu-smi", {"npufleet_expect": {"npu_count": 2}}, "npu-count"),
        ("npu-smi", {"npufleet_expect": {"idle": True}}, "npu-busy"),
        ("-link", {"npufleet_expect": {"device_fabric": True}}, "link-down"),
        ("-mtu", {"hccn_defaults": {"mtu": 8192}}, "hccn-drift"),
    ],
)
def test_a_waived_probe_error_passes_no_expectation_unread(lab, broken, declared, rule):
    host = lab(**A2, dcmi=False)
    host.misbehave(broken, "print", status=1)
    unread = probe(host)
    assert rule not in findings(build_report([with_settings(unread, **declared)], NOW))
    for excuse in (
        waived("probe-error"),
        {"gate_skip_rules": "probe-error"},
        {"gate_severity": {"probe-error": "warn"}},
    ):
        report = build_report([with_settings(unread, **declared, **excuse)], NOW)
        assert (report["verdict"], findings(report)[rule]) == ("fail", "unknown")


def planned(probed, tmp_path, text, inventory=(), own=None):
    (tmp_path / "plan.csv").write_text(text)
    given = {"gate_cabling_plan": str(tmp_path / "plan.csv"), "gate_skip_rules": "npu-health"}
    hosts = [with_settings(host, **given) if own in (None, host.name) else with_settings(host) for host in probed]
    return build_report(hosts, GateRun(unused_rows=inputs.add_cabling(hosts, inventory)))


def test_each_row_of_a_cabling_plan_is_used_or_reported(probed, tmp_path):
    rows = "#2,n03.dc.example,0,leaf-9,p1\n#3,n7,0,leaf-0,p2\n# a remark\n,n77,0,leaf-0,p3\n,#n04,0,leaf-9,p1\n"
    report = planned(probed, tmp_path, f"rack,{HEADER}{rows}", inventory=["n77"])
    assert (report["hosts"]["n03"], "should be on leaf-9 p1" in evidence(report, "cable-plan")) == ("fail", True)
    assert [line.split(" has ")[1] for line in evidence(report, "declared-unused").splitlines()] == [
        "rows for n7, which is not in the inventory",
        "rows for #n04, which is not in the inventory",
    ]
    with pytest.raises(Refusal, match="gives n03 NPU 0 two cables"):
        planned(probed, tmp_path, HEADER + "n03,0,a,1\nn03.dc.example,0,b,1\n")
    with pytest.raises(Refusal, match=r"gate_cabling_plan: there is no file .*absent\.csv"):
        inputs.read_cabling_plan(str(tmp_path / "absent.csv"))


def test_the_plan_of_a_later_group_is_checked(probed, tmp_path):
    report = planned(probed, tmp_path, HEADER + "n04,0,leaf-9,p1\nn03,0,leaf-9,p2\n", own="n04")
    assert (report["hosts"]["n04"], report["hosts"]["n03"]) == ("fail", "pass")
    assert "rows for n03, whose gate_cabling_plan is not this file" in evidence(report, "declared-unused")


def test_ports_that_the_plan_lacks_are_compared_with_the_peers(lab):
    hosts = [
        probe(lab(**{**A2, "cards": [0, 1, 2]}, name=f"n0{n}", planted={"swapped_cables": [0, 1]} if n == 2 else {}))
        for n in (1, 2, 3)
    ]
    for number, host in enumerate(hosts, 1):
        host.cabling = {2: parse_plan("a", f"{HEADER}a,2,leaf-2,400GE1/0/{number}")["a", 2]}
    assert "Two cables seem swapped" in json.dumps(build_report(hosts)["findings"])


def test_a_chosen_rule_that_did_not_run_passes_nothing(judged):
    report = judged(gate_rules="cable-plan")
    assert (set(report["hosts"].values()), findings(report)) == ({"unknown"}, {"rule-unchecked": "unknown"})
    report = judged(gate_rules="cable-plan, link-down")
    assert (report["verdict"], findings(report)) == ("pass", {"rule-unchecked": "warn"})
    report = judged(gate_rules="rdma-gid")
    assert (report["verdict"], findings(report)) == ("fail", {"nothing-checked": "fail"})


def test_a_code_calls_only_checked_rules_clean(judged):
    (line,) = judged(GateRun(codes=["EI0006"]), gate_skip_rules="link-down")["explanations"]
    clean, unchecked = line.split("not checked: ")
    assert (unchecked, "link-health" in clean) == (
        "link-down, tls-certificate, cable-plan, peer-tls, fabric-ping",
        True,
    )


@pytest.mark.parametrize(
    ("minimum", "passes"), [("v25.2.0", False), ("V24.1.RC3", True), ("24.1.0", False), ("9.0", True)]
)
def test_the_oldest_driver_as_people_write_it(judged, minimum, passes):
    assert ("npu-expected" not in findings(judged(npufleet_expect={"min_driver_version": minimum}))) == passes


def test_coverage_says_what_a_run_has_proven(probed):
    def coverage(run=NOW, **variables):
        hosts = [*(with_settings(host, **variables) for host in probed), Host("away", failure="unreachable")]
        return {name: group for group in Assessment(hosts, run).coverage() for name in group["hosts"]}

    plain, narrow = coverage(), coverage(gate_rules="cable-peers")
    assert (plain["n01"]["blocked_by"], narrow["n01"]["blocked_by"]) == (("npu-health",), ())
    assert not {"fabric-ping", "cable-plan", "npu-busy", "burn-in-port"} & set(plain["n03"]["cleared"])
    assert {"npu-device-node", "peer-mtu"} <= set(plain["n03"]["cleared"])
    assert ("npu-health" in narrow["n01"]["cleared"], plain["away"]["cleared"]) == (False, ())
    assert "peer-mtu" not in coverage(GateRun(inventory=[f"n0{number}" for number in range(9)]))["n03"]["cleared"]


def test_an_older_generations_hccn_conf_stays_out_of_containers(lab):
    host = lab("A5", cards=[0], planted={"file": ["/etc/hccn.conf", "tls_enable_0=0\n"]})
    write_cdi(host)
    host.write("/etc/hccn.conf", "address_0=10.20.0.11\nnetmask_0=255.255.255.0\n")
    assert "must not mount /etc/hccn.conf" in evidence(gate(host), "cdi-stale")
    write_cdi(host)
    assert ("hccn.conf" in host.read(NPU_SPEC), findings(gate(host))) == (False, {"hccn-generation": "warn"})
    assert cdi.plan(probe(host)).problems == []


def test_peers_are_evidence_of_chips_and_ports(lab):
    bare = {"product": "A2", "cards": [0, 1, 2, 3], "hcas": 1}
    hosts = [lab(name=f"n0{number}", **bare) for number in range(1, 7)]
    faults.plant(hosts[0], {"chips_off_bus": [3]})
    faults.plant(hosts[1], {"chips_off_bus": [0, 1, 2, 3]})
    faults.plant(hosts[2], {"unsupported": "-ip -g"})
    report = gate(*hosts)
    assert {(item["rule"], item["severity"], *item["hosts"]) for item in report["findings"]} >= {
        ("npu-missing", "fail", "n01"),
        ("npu-missing", "warn", "n02"),
        ("port-silent", "unknown", "n03"),
    }
    assert (gate(hosts[1])["findings"], gate(hosts[2])["findings"]) == ([], [])


def test_only_a_host_that_runs_containers_needs_a_cdi_spec(probed):
    assert "cdi-missing" not in findings(build_report([probed[2]]))
    for variables in ({"cdi_state": "present"}, {"npufleet_expect": {"containers": True}}):
        assert findings(build_report([with_settings(probed[2], **variables)]))["cdi-missing"] == "fail"


def test_a_host_without_a_driver_is_told_to_install_one(lab):
    report = gate(lab(**A2, planted={"no_driver": True}))
    assert [(item["rule"], item["fix"][:22]) for item in report["findings"] if item["severity"] != "warn"] == [
        ("npu-not-in-driver", "Install the NPU driver")
    ]


def test_tls_that_is_on_elsewhere_says_where(lab):
    hosts = [lab(**A2, planted={"hccn_tool": "-i 0 -tls -s enable 1"}), lab(**A2, name="n02")]
    assert "it is on at n01" in evidence(gate(*hosts), "peer-tls")


def pinged(lab_hosts, quiet=()):
    hosts = [probe(host, gate_ping=host.name not in quiet, gate_rules="fabric-ping") for host in lab_hosts]
    pairs = plan_pings(pingable_ends(host for host in hosts if host.name not in quiet)).pairs
    for host, lab_host in zip(hosts, lab_hosts, strict=True):
        own = [
            {"physical_id": one.physical_id, "address": other.address} for one, other in pairs if one.host == host.name
        ]
        host.pings = ping_all(runner(lab_host), own)
    return build_report(hosts)


def test_a_host_is_not_blamed_for_its_only_peers_chip(lab):
    hosts = [lab(**A2, name=f"n0{number}") for number in range(1, 6)]
    for number, host in enumerate(hosts[:2], 1):
        host.hccn_tool(*(f"-i {key} -ip -s address 10.30.{key}.{number} netmask 255.255.255.0" for key in (0, 1)))
    faults.plant(hosts[1], {"alarm": 1, "port": [1, {"forwards": False}]})
    assert [name for name, verdict in pinged(hosts)["hosts"].items() if verdict != "pass"] == ["n02"]
    faults.plant(hosts[1], {"chip_off_bus": 1})
    assert "fabric-ping" not in findings(pinged(hosts))
    assert "fabric-ping" not in findings(pinged(hosts[2:], quiet=["n03"]))


def test_evidence_is_cut_and_says_so(lab):
    report = gate(lab("A2", cards=[0], planted={"file": ["/etc/hccn.conf", "junk\n" * 20_000]}))
    assert (len(json.dumps(report)) < 30_000, "cut here: 19936 more lines" in evidence(report, "hccn-syntax")) == (
        True,
        True,
    )
