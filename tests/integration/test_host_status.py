"""Ansible's recap, from which Tower takes each host's status, fails just the hosts that we call failed."""

import json

import pytest

from tests.integration.outputs import recap
from tests.integration.test_gate_playbook import AWAY

GOOD, BAD, OFF = {"hcas": 1}, {"hcas": 1, "faults": {"hca_down": "mlx5_0"}}, {"vars": AWAY}
TOWER = {"awx_job_id": 1}
# The playbook, its second host and its variables; the exit code, the failed hosts, and the cause in the artifacts.
CASES = {
    "blocked": ("gate", BAD, {}, 2, ["b"], None),
    "tolerated": ("gate", BAD, {"gate_max_failed": 1}, 0, [], None),
    "tolerated-in-tower": ("gate", BAD, {"gate_max_failed": 1, **TOWER}, 0, ["b"], None),
    "unread-in-tower": ("collect", OFF, TOWER, 0, ["b"], None),
    "slice": ("gate", GOOD, {"gate_fleet_size": 3}, 2, [], None),
    "wrong-variable": ("gate", GOOD, {"gate_history_days": "slack://hunter2/x"}, 2, [], "gate_history_days"),
    "no-snapshot": ("gate", GOOD, {"gate_snapshots": "nowhere"}, 2, [], "there is no snapshot at"),
    "no-match": ("converge", GOOD, {"npufleet_hosts": "typo"}, 2, [], "No host matches"),
    "no-folder": ("gate", GOOD, {"npufleet_report_dir": "inventory.yml/below"}, 2, [], "inventory.yml/below"),
    "repair": ("repair", OFF, {"rollout_drain": "none"}, 2, ["b"], None),
    "export": ("export", OFF, {}, 2, ["b"], None),
    "own-failure": ("support_bundle", OFF, {}, 2, ["b"], "b: unreachable"),
}


def run(fleet, playbook, variables, *arguments, **options):
    result = fleet.play(playbook, "-e", json.dumps(variables), *arguments, ANSIBLE_SHOW_CUSTOM_STATS="1", **options)
    failed = [name for column in ("failed", "unreachable") for name, count in recap(result, column).items() if count]
    return result, failed


@pytest.mark.parametrize(("playbook", "second", "variables", "code", "hosts", "cause"), CASES.values(), ids=CASES)
def test_the_recap_and_the_artifacts(fleet_of, playbook, second, variables, code, hosts, cause):
    result, failed = run(fleet_of({"a": GOOD, "b": second}), playbook, variables)
    assert (result.returncode, failed) == (code, hosts), result.stdout
    artifacts = result.stdout.partition("CUSTOM STATS")[2]
    assert cause in artifacts if cause else "npufleet_failure" not in artifacts, result.stdout
    assert "hunter2" not in artifacts
