"""The task files of burn_in, on folder hosts whose stand-in tools call each other."""

import json

import pytest

from tests.integration.test_burn_in_playbook import FOLDER, HOST, LOCK, RESET, load_calls
from tests.lab.standins.perftest import leftovers
from tests.sequence import LabSequence
from tests.support import evidence

pytestmark = pytest.mark.slow
# The driver's bit for this cause of a low clock.
HEAT = 1 << 2


def test_a_burn_in_is_refused_without_consent(fleet_of):
    fleet = fleet_of({"n01": HOST, "n02": HOST})
    assert "Allow it with burn_in_consent=true" in LabSequence(fleet).playbook("burn_in")["n01"]
    assert [host.launches() for host in fleet] == [[], []]


def test_a_slow_port_is_named_and_a_busy_host_is_left_alone(fleet_of):
    planted = {"n01": {"load_tools": True}, "n02": {"slow_port": 0}, "n03": {}, "n04": {"busy_npu": 0}}
    variables = {"probe_health": False, "rollout_lock_hosts": "n01"}
    fleet = fleet_of({name: {**HOST, "faults": own} for name, own in planted.items()}, all=variables)
    run = LabSequence(fleet)

    assert run.playbook("burn_in", check=True, limit="n01,n02") == {}
    assert all(text in run.output() for text in ("n01 with n02: 0", "Expected time", "burn_in_consent=true"))
    assert ([load_calls(host) for host in fleet], fleet["n01"].path(LOCK).exists()) == ([[]] * 4, False)

    # As with one fork, no two modules ever run at the same time.
    assert set(run.playbook("burn_in", burn_in_consent="true", burn_in_hosts="n0*")) == {"n02", "n04"}
    assert fleet.report["hosts"] == {"n01": "pass", "n02": "fail", "n03": "pass", "n04": "unknown"}, run.output()
    finding, untested = (item for item in fleet.report["findings"] if item["rule"].startswith("burn-in"))
    assert (untested["rule"], untested["hosts"]) == ("burn-in-untested", ["n04"])
    assert finding["evidence"]["n02"][0].startswith("port 0, cabled to leaf-0 400GE1/0/2: 98.0 Gb/s with n0")
    assert "Left out: n04, since process 4242 is on NPU 0" in run.output()
    assert [chip["value"] for chip in fleet.saved("burn-in")["hosts"]["n01"]["chips"]] == [313.7, 1538, 24.8, 27.6]
    page = (fleet.folder / "npufleet-report/gate.html").read_text()
    assert '"slow","98.0 Gb/s, and its peers reach 196.0 Gb/s"' in page
    calls = load_calls(fleet["n02"])
    assert (calls[0], "-tclass 132" in calls[1], calls[-1], load_calls(fleet["n04"])) == (RESET, True, RESET, [])
    assert not any(leftovers(it.hardware) or it.path(LOCK).exists() or it.path(FOLDER).exists() for it in fleet)


def test_a_repair_keeps_its_lock_through_the_burn_in_of_a_host_that_it_has_cured(fleet_of):
    variables = {"rollout_lock_hosts": "n02", "rollout_drain": "none", "burn_in_tests": "ports"}
    # It is meant for the acceptance of new hosts, and a repair must not wait for it.
    variables["burn_in_duration"] = 86400
    fleet = fleet_of({"n01": {**HOST, "faults": {"alarm": 0}}, "n02": HOST, "n03": HOST}, all=variables)
    locks = []

    class Watched(LabSequence):
        def module(self, host, name, arguments):
            if name in ("_burn_in_load", "_repair_record"):
                locks.append(json.loads(fleet["n02"].read(LOCK))["id"])
            return super().module(host, name, arguments)

    run = Watched(fleet)
    assert run.playbook("repair", repair_allow_reset=True, repair_burn_in="release", burn_in_consent=True) == {}
    assert run.result("repair_result")["hosts"]["n01"]["state"] == "released"
    assert [name for name, host in fleet.saved("burn-in")["hosts"].items() if host["is_subject"]] == ["n01"]
    assert (len(set(locks)), locks[0].startswith("repair-"), fleet["n02"].path(LOCK).exists()) == (1, True, False)


def test_a_missing_tool_fails_a_test_that_was_named_and_is_shown_last_otherwise(fleet_of):
    hosts = {"n01": {**HOST, "faults": {"load_tools": True}}, "n02": HOST}
    fleet = fleet_of(hosts, all={"probe_health": False, "burn_in_consent": True, "rollout_lock_hosts": "n01"})
    run = LabSequence(fleet)

    assert set(run.playbook("burn_in", burn_in_tests="chips")) == {"n02"}
    assert run.result("burn_in_result")["proven"] == ["n01"]
    assert "chips: ascend-dmi is not installed" in evidence(fleet.report, "burn-in-incomplete")
    assert run.playbook("burn_in", burn_in_tests="chips", burn_in_required_tests="none") == {}
    assert run.playbook("burn_in", burn_in_tests=" ") == {}
    assert run.said[-2].startswith("The test chips did not run in full on n02: ascend-dmi is not installed")
    assert run.said[-1] == "Not run, since no host has a part for it: hcas, hccl"
    for wrong, words in (
        ({"burn_in_tests": "ports", "burn_in_required_tests": "chips"}, "has chips, but burn_in_tests has only ports"),
        ({"burn_in_duration": 1}, "burn_in_duration needs probe_health"),
    ):
        assert words in run.playbook("burn_in", **wrong)["n01"]


def test_a_soak_finds_heat_under_load_and_release_soaks_as_long_as_the_incident_asks(fleet_of):
    planted = {"load_tools": True, "loaded_signs": [0, {"causes": [HEAT] * 3, "celsius": 99}]}
    variables = {"burn_in_consent": True, "burn_in_tests": "chips", "burn_in_duration": 86400, "rollout_drain": "none"}
    fleet = fleet_of({"n01": {**HOST, "faults": planted}}, all=variables)
    run = LabSequence(fleet)

    assert run.playbook("burn_in", check=True) == {}
    assert ("for 24 h of load" in run.output(), load_calls(fleet["n01"])) == (True, [])
    assert set(run.playbook("burn_in", burn_in_duration=4)) == {"n01"}
    assert "800 of 1800 MHz at 0% load, 99 C" in evidence(fleet.report, "burn-in-soak")
    assert fleet.saved("burn-in")["hosts"]["n01"]["soak"]["loaded"] >= 4

    run.playbook("quarantine")
    assert run.playbook("release", repair_burn_in="release") == {}, run.output()
    assert run.result("repair_result")["hosts"]["n01"]["state"] == "released"
    assert fleet.saved("burn-in")["hosts"]["n01"]["soak"]["duration"] == 4
