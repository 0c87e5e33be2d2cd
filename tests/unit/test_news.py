"""What the reports say of a finding's past, and of who is out."""

import json
import re

import pytest

from plugins.plugin_utils._incidents import ledger
from plugins.plugin_utils._report import console, page_links
from plugins.plugin_utils._report.page_devices import devices_of
from plugins.plugin_utils._topology import picture
from tests.graphs import discovered, graph_of
from tests.nights import START, Nights
from tests.sequence import LabSequence
from tests.world import World

FEC, DOWN, OFF = {"fec": "no"}, {"down": [1]}, {"off": True}


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path)


def past(report, rule):
    """The marks, and the hours from the first night to the finding's start."""
    (age,) = (it for it in report["ages"] if it["rule"] == rule)
    return " ".join(age["marks"]), (START.fromisoformat(age["since"]) - START).total_seconds() / 3600


@pytest.mark.parametrize(("rule", "fault"), [("link-fec", FEC), ("link-down", DOWN), ("host-unprobed", OFF)])
def test_a_finding_is_new_for_its_night_and_morning_and_recurring_when_it_returns(nights, rule, fault):
    nights.gate(0)
    seen = [past(nights.gate(hours, {"n001": fault}), rule) for hours in (24, 31, 47)]
    assert seen == [("new", 24), ("new", 24), ("", 24)]
    assert nights.gate(72)["ages"] == []
    seen = [past(nights.gate(hours, {"n001": fault}), rule) for hours in (96, 120)]
    assert seen == [("new recurring", 96), ("recurring", 96)]
    nights.gate(144)
    nights.gate(400)
    assert not any(entry.get("onsets") for entry in ledger.read(nights.history).hosts.values())
    assert past(nights.gate(424, {"n001": fault}), rule) == ("new", 424)


@pytest.mark.parametrize("before", [None, {"only": ["n002"]}, {"faults": {"n001": OFF}}, {"is_check": True}])
def test_the_first_sight_of_a_host_calls_nothing_new(nights, before):
    if before:
        nights.gate(-24, **before)
    for hours, marks in ((0, "first"), (7, "first"), (24, "")):
        report = nights.gate(hours, {"n001": FEC})
        assert past(report, "link-fec") == (marks, 0)
        assert not any(line.startswith("New") for line in console.notes(report))


@pytest.mark.parametrize("blind", [{"only": ["n002"]}, {"faults": {"n001": OFF}}, {"gate_rules": ["link-down"]}])
def test_a_run_that_cannot_see_a_warning_does_not_end_it(nights, blind):
    nights.gate(0)
    nights.gate(24, {"n001": FEC})
    nights.gate(48, **blind)
    assert past(nights.gate(72, {"n001": FEC}), "link-fec") == ("", 24)


def test_the_fault_of_a_new_board_is_not_recurring(nights):
    for hours, fault in ((0, {}), (24, {"alarm": 1}), (48, {"board": "C"})):
        nights.gate(hours, {"n001": fault})
    assert past(nights.gate(72, {"n001": {"alarm": 1, "board": "C"}}), "npu-health") == ("new", 72)


@pytest.mark.parametrize(
    ("rule", "old", "new", "variables", "why"),
    [
        ("link-down", DOWN, {"down": [0, 1]}, {}, "NPU 0 has it too"),
        ("link-fec", FEC, FEC, {"gate_severity": {"link-fec": "fail"}}, "it blocks now"),
        ("npu-link-errors", {"hccs_errors": 99}, {"hccs_errors": 999}, {}, "hccs_errors of NPU 0 has risen again"),
        # It comes with load, and is no wear.
        ("rdma-counters", {"resent": 99}, {"resent": 999}, {}, None),
        ("link-down", DOWN, {**DOWN, "hccs_errors": 999}, {}, None),
    ],
)
def test_what_is_getting_worse(nights, rule, old, new, variables, why):
    nights.gate(0)
    nights.gate(24, {"n001": old})
    for hours in (48, 55):
        report = nights.gate(hours, {"n001": new}, **variables)
        assert [it["why"] for it in report["ages"] if it["rule"] == rule] == [why]
        assert (f"Getting worse: {rule} on n001" in console.notes(report)) == bool(why)
    assert past(nights.gate(71, {"n001": new}, **variables), rule) == ("", 24)


def test_a_chip_that_is_gone_keeps_its_switch_port(nights):
    nights.gate(0)
    for hours in (24, 48, 72):
        nights.gate(hours, {"n001": {"gone": 1}})
    (port,) = devices_of(nights.hosts[0], [1])[1].links
    assert (port.cable, port.source) == ("leaf-1 400GE1/0/1", "last seen 2027-01-15 02:00 UTC")


def way_back(world):
    (held,) = world.gate()["out"]
    return held["way_back"], [
        re.search(r"ascend\.(\w+)", it)[1] + " by name" * ("repair_hosts" in it) for it in held["commands"]
    ]


def test_the_way_back_is_what_release_asks_for():
    world = World()
    world.faults["n02"].add("link")
    world.play("quarantine")
    assert way_back(world) == (
        "The playbook release puts it back once the gate has cleared it of link-down.",
        ["release"],
    )
    world.variables = {
        "gate_waivers": [{"rule": "link-down", "hosts": ["n02"], "reason": "Known", "expires": "2030-01-01"}]
    }
    assert (way_back(world)[1], world.play("release")["n02"].state) == (["release by name"], "stuck")

    world = World()
    world.faults["n02"].add("slow")
    world.play("quarantine", loaded=world.inventory)
    assert way_back(world)[1] == ["burn_in", "release"]

    world = World()
    world.faults["n02"].add("link")
    assert world.play("repair")["n02"].state == "ticket"
    world.faults["n02"].clear()
    assert way_back(world)[0] == "Follow its ticket. A person can put it back by name now, since no fault is open."


def shown(fleet):
    """Who is out by gate.json and by gate.html, the warnings of that, and their hosts in gate.prom."""
    report, folder = fleet.report, fleet.folder / "npufleet-report"
    page = json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', (folder / "gate.html").read_text())[1])
    own = {
        it["rule"]: sorted(it["hosts"]) for it in report["findings"] if it["rule"] in ("host-quarantined", "npu-fenced")
    }
    counts = re.findall(
        r'affected_hosts\{rule="(host-quarantined|npu-fenced)".* (\d+)', (folder / "gate.prom").read_text()
    )
    assert (page["out"], dict(counts)) == (report["out"], {rule: str(len(names)) for rule, names in own.items()})
    return [(it["host"], it["npu"]) for it in report["out"]], own


@pytest.mark.slow
@pytest.mark.parametrize("is_damaged", [False, True])
def test_the_reports_show_the_state_after_the_last_action(fleet_of, is_damaged):
    host = {"product": "A2", "cards": [0, 1], "addressed": True}
    variables = {
        "rollout_lock_hosts": "n03",
        "rollout_drain": "none",
        "repair_max_unavailable": 3,
        "probe_health": False,
    }
    fleet = fleet_of({"n01": {**host, "faults": {"alarm": 0}}, "n02": host, "n03": host}, all=variables)
    run = LabSequence(fleet)
    if is_damaged:
        (history := fleet.folder / "npufleet-report/history").mkdir(parents=True)
        (history / "incidents.json").write_text("{")
    run.playbook("quarantine", check=True)
    assert (shown(fleet), fleet.report["updated"]) == (([], {}), None)
    run.playbook("quarantine")
    assert (shown(fleet), bool(fleet.report["updated"])) == (([("n01", None)], {"host-quarantined": ["n01"]}), True)
    run.playbook("quarantine", repair_hosts="n02")
    assert shown(fleet) == ([("n01", None), ("n02", None)], {"host-quarantined": ["n01", "n02"]})
    run.playbook("release", repair_hosts="n02")
    assert shown(fleet) == ([("n01", None)], {"host-quarantined": ["n01"]})
    if is_damaged:
        return
    run.playbook("converge", limit="n02")
    run.playbook("quarantine", repair_hosts="n02", repair_chips=[1])
    assert shown(fleet) == ([("n01", None), ("n02", 1)], {"npu-fenced": ["n02"], "host-quarantined": ["n01"]})
    run.playbook("release", repair_hosts="n02")
    assert shown(fleet) == ([("n01", None)], {"host-quarantined": ["n01"]})


@pytest.mark.parametrize("folder", ["", "partial/"])
def test_the_pages_link_to_each_other_only_when_both_are_there(nights, lab, folder):
    def other(page):
        return re.search(r'name="other-page" content="(.*?)"', (nights.folder / page).read_text())[1]

    nights.gate(0)
    assert other("gate.html") == ""
    (nights.folder / folder).mkdir(exist_ok=True)
    (nights.folder / folder / "topology.html").write_text(
        picture.page_text(graph_of([discovered(lab("A2", cards=[0]))]))
    )
    page_links.connect(nights.folder)
    expected = (f"{folder}topology.html", "../gate.html" if folder else "gate.html")
    assert (other("gate.html"), other(f"{folder}topology.html")) == expected
    (nights.folder / folder / "topology.html").unlink()
    nights.gate(24)
    assert other("gate.html") == ""


@pytest.mark.parametrize(
    ("sick", "description", "lost"),
    [
        (2, {"planted": {"link_down": [1]}}, "npu1"),
        (3, {"planted": {"link_down": [1]}}, "npu1"),
        (2, {"planted": {"chip_off_driver": 1}}, "npu1"),
        # A smaller model has lost nothing.
        (2, {"cards": [0]}, None),
    ],
)
def test_the_topology_marks_those_that_have_lost_a_rail_however_many(lab, sick, description, lost):
    sound = {"cards": [0, 1], "addressed": True}
    hosts = [discovered(lab("A2", f"n0{n}", **{**sound, **(description if n <= sick else {})})) for n in (1, 2, 3)]
    marks = re.findall(r'"host odd"[^>]*>(\w+)<em>(.*?)</em>', picture.page_text(graph_of(hosts)))
    assert marks == [(f"n0{n}", f"{lost}: no switch") for n in range(1, sick + 1) if lost]
