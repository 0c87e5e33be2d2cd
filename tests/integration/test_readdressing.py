"""What only Ansible can show of a readdressing: whose variables count, and who knows that a host is drained."""

import json

RAILS = {"hccn_rails": [{"subnet": "10.1.0.0/24", "physical_ids": [0, 1]}]}


def test_hosts_that_cannot_follow_stop_a_readdressing_before_any_change(fleet_of):
    addressed = {"product": "A2", "cards": [0, 1], "addressed": True}
    fleet = fleet_of(
        {
            "n01": {**addressed, "vars": {"hccn_allow_split": True, "hccn_allow_busy": True}},
            "n02": addressed,
            "n03": {**addressed, "faults": {"busy_npu": 0}},
            "n04": {"vars": {"npufleet_root": "/nowhere"}},
            "n05": addressed,
        }
    )
    plays = [{"hosts": "all", "gather_facts": False, "vars": RAILS, "roles": ["npufleet.ascend.hccn"]}]
    before = [host.fingerprint() for host in fleet]
    result = fleet.play(plays, "--limit", "!n05")
    assert (
        "n02 would leave 10.20.0.0/24, 10.20.1.0/24 without n03 (NPU 0 (pid 4242) may be running a job),"
        " n04 (unreachable, or its probe failed), n05 (not part of this run)."
    ) in result.stdout
    assert (result.returncode, [host.fingerprint() for host in fleet]) == (2, before)

    result = fleet.play("rollout_plan", "-e", json.dumps(RAILS), "--limit", "!n05")
    assert "n02, n03 would leave 10.20.0.0/24, 10.20.1.0/24 without n04 (" in result.stdout
