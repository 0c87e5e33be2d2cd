"""What converge and its roles decide and refuse, through their task files."""

import pytest

from tests.sequence import LabSequence
from tests.support import ENV_FILE, NPU_SPEC, ROOTINFO, evidence, findings

pytestmark = pytest.mark.slow

PAIR = {"product": "A2", "cards": [0, 1]}
RAILS = {"hccn_rails": [{"subnet": "10.1.0.0/24", "physical_ids": [0, 1]}]}


def test_a_host_whose_roles_leave_out_hccn_holds_up_a_move_to_a_new_subnet(fleet_of):
    addressed = {**PAIR, "addressed": True}
    fleet = fleet_of({"n01": addressed, "n02": {**addressed, "vars": {"npufleet_converge_roles": "cdi"}}}, all=RAILS)
    refused = LabSequence(fleet).playbook("converge", check=True)
    assert "without n02 (npufleet_converge_roles leaves out hccn)" in refused["n01"]


def test_a_refusal_fails_its_host_and_stops_nothing_else(fleet_of):
    fleet = fleet_of(
        {"n01": {**PAIR, "faults": {"busy_npu": 1}}, "n02": PAIR, "n03": {"vars": {"npufleet_root": "/nowhere"}}},
        all=RAILS,
    )
    assert LabSequence(fleet).playbook("converge")
    assert fleet.report["hosts"] == {"n01": "fail", "n02": "pass", "n03": "unknown"}
    assert "hccn_allow_busy" in evidence(fleet.report, "converge-failed")
    assert (fleet["n01"].ports()[0]["address"], fleet["n01"].path(NPU_SPEC).exists()) == (None, True)


def test_a_bad_ranktable_stays_without_consent_and_roles_can_be_chosen(fleet_of):
    fleet = fleet_of({"n01": {"product": "A5", "cards": [0], "faults": {"old_ranktable": True}}})
    run = LabSequence(fleet)
    run.playbook("converge", npufleet_converge_roles="cdi,ranktable")
    assert "set ranktable_quarantine" in run.output()
    assert findings(fleet.report) == {"ranktable-generation": "fail"}
    assert (fleet["n01"].path(ROOTINFO).exists(), fleet["n01"].path(ENV_FILE).exists()) == (True, False)
    run.playbook("converge", npufleet_converge_roles="cid")
    assert "npufleet_converge_roles takes" in run.output()


def test_a_narrow_run_does_not_shrink_a_jobs_table(fleet_of):
    jobs = [{"dest": "all.json"}, {"dest": "both.json", "hosts": ["n01", "n02"]}, {"dest": "one.json", "hosts": "n01"}]
    fleet = fleet_of({"n01": PAIR, "n02": PAIR}, all={"ranktable_jobs": jobs})
    run = LabSequence(fleet)
    assert (run.playbook("converge", npufleet_hosts="n01"), run.warnings) == ({}, [])
    assert {path.name for path in fleet.folder.glob("*.json")} == {"description.json", "one.json"}


def test_a_later_hosts_missing_cabling_plan_is_refused_before_any_probe(fleet_of):
    fleet = fleet_of({"n01": PAIR, "n02": {**PAIR, "vars": {"gate_cabling_plan": "absent.csv"}}})
    assert "gate_cabling_plan: there is no file" in LabSequence(fleet).playbook("converge")["n01"]
    assert [host.launches() for host in fleet] == [[], []]


def test_ranktable_is_refused_without_a_job(fleet_of):
    assert "No host has ranktable_jobs" in LabSequence(fleet_of({"n01": PAIR})).playbook("ranktable")["n01"]
