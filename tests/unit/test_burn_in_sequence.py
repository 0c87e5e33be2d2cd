"""The task files of burn_in, on folder hosts whose stand-in tools call each other."""

import json

import pytest

from tests.integration.test_burn_in_playbook import FOLDER, HOST, LOCK, RESET, load_calls
from tests.lab.standins.perftest import leftovers
from tests.sequence import LabSequence

pytestmark = pytest.mark.slow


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
