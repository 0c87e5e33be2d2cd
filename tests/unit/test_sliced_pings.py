"""Slices that each see a part of the inventory ping each other's ports."""

import pytest

from tests.sequence import LabSequence
from tests.unit.test_fleet_rules import _quick_pings  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("_quick_pings")]

A2 = {"product": "A2", "cards": [0], "addressed": True}
SITE = {"cdi_state": "absent", "gate_ping": True, "gate_rules": "fabric-ping", "probe_health": False}
SLICES = (["n01", "n03"], ["n02", "n04"])
DEAD = {"faults": {"port": [0, {"forwards": False}]}}


def collect(fleet, artifacts, slices=SLICES, **variables):
    """As a workflow: each slice gets the earlier jobs' artifacts, and its own replace them by key."""
    merged = dict(artifacts)
    for names in slices:
        run = LabSequence(fleet)
        run.inventory = {name: run.inventory[name] for name in names}
        assert run.playbook("collect", awx_job_id=1, **artifacts, **variables) == {}
        merged.update(run.result("__gate_snapshot")["ansible_stats"]["data"])
    return merged


def judged(fleet, artifacts=None, history="history"):
    source = {"gate_snapshots": "artifacts", **artifacts} if artifacts else {}
    LabSequence(fleet).playbook("gate", gate_history=history, **source)
    left_out = [(item["reason"], item["hosts"]) for item in fleet.report["left_out"] if item["rule"] == "fabric-ping"]
    return fleet.report["hosts"], [it for it in fleet.report["findings"] if it["rule"] == "fabric-ping"], left_out


def blocked(result):
    return [name for name, verdict in result[0].items() if verdict != "pass"]


def test_two_rounds_find_what_one_gate_finds_and_one_round_says_what_it_lacks(fleet_of):
    fleet = fleet_of({"n01": A2, "n02": {**A2, **DEAD}, "n03": A2, "n04": A2}, all=SITE)
    first = collect(fleet, {})
    whole = judged(fleet, history="whole")
    assert (blocked(whole), whole[2]) == (["n02"], [])
    assert judged(fleet, collect(fleet, first, gate_snapshots="artifacts"), "twice") == whole

    once = judged(fleet, first, "once")
    assert "n02" in blocked(once)
    assert [hosts for reason, hosts in once[2] if "did not know all its peers" in reason] == [list(once[0])]


def test_a_fault_between_the_slices_is_found_and_pings_within_them_do_not_close_it(fleet_of):
    cut_off = {**A2, "rack": "b", "faults": {"port": [0, {"no_uplink": True}]}}
    fleet = fleet_of({"n01": A2, "n02": cut_off, "n03": A2, "n04": cut_off}, all=SITE)
    first = collect(fleet, {})
    found = judged(fleet, collect(fleet, first, gate_snapshots="artifacts"))
    assert blocked(found)
    assert found == judged(fleet, history="whole")
    assert blocked(judged(fleet, collect(fleet, {}))) == blocked(found)


def test_a_ping_to_an_address_that_is_gone_blames_nobody(fleet_of):
    fleet = fleet_of({"n01": A2, "n02": {**A2, **DEAD}, "n03": A2, "n04": A2}, all=SITE)
    second = collect(fleet, collect(fleet, {}), SLICES[:1], gate_snapshots="artifacts")
    run = LabSequence(fleet)
    run.off = {"n02", "n04"}
    run.inventory = {name: run.inventory[name] for name in SLICES[1]}
    run.playbook("collect", awx_job_id=1)
    hosts, findings, _ = judged(fleet, {**second, **run.result("__gate_snapshot")["ansible_stats"]["data"]})
    assert (hosts, findings) == ({"n01": "pass", "n02": "unknown", "n03": "pass", "n04": "unknown"}, [])
