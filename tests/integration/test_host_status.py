"""Ansible's recap, from which Tower takes each host's status, fails just the hosts that we call failed."""

import json

import pytest
import yaml

from tests.integration.outputs import recap
from tests.integration.test_gate_playbook import AWAY
from tests.lab.fleet import TOOLS
from tests.lab.programs import NEWEST_CONTROLLER, OLDEST_CONTROLLER
from tests.sequence import PLAYBOOKS, LabSequence

GOOD, BAD, OFF = {"hcas": 1}, {"hcas": 1, "faults": {"hca_down": "mlx5_0"}}, {"vars": AWAY}
TOWER = {"awx_job_id": 1}
NO_TABLE = {"npufleet_converge_roles": "ranktable", "ranktable_verify": "nowhere.json"}
# The command, the second host and the variables. Then the exit code, the failed hosts and the cause in the artifacts.
CASES = {
    "snapshots": ("gate", BAD, {"gate_snapshots": "npufleet-report"}, 2, ["b"], None),
    "tolerated-in-tower": ("gate", BAD, {"gate_max_failed": 1, **TOWER}, 0, ["b"], None),
    "unread-in-tower": ("collect", OFF, TOWER, 0, ["b"], None),
    "slice": ("gate", GOOD, {"gate_fleet_size": 3}, 2, [], None),
    "secret": ("gate", GOOD, {"gate_max_failed": "slack://hunter2"}, 2, [], "gate_max_failed is 'slack://..."),
    "oldest-no-snapshot": ("gate", GOOD, {"gate_snapshots": "nowhere"}, 2, [], "there is no snapshot at"),
    "newest-wrong-tag": ("repair --tags typo", GOOD, {}, 2, [], "cannot run with --tags typo"),
    "no-folder": ("gate", GOOD, {"npufleet_report_dir": "inventory.yml/below"}, 2, [], "inventory.yml/below"),
    "after-the-verdict": ("converge", BAD, NO_TABLE, 2, ["b"], "nowhere.json"),
    "repair": ("repair", OFF, {"rollout_drain": "none"}, 2, ["b"], None),
    "own-failure": ("support_bundle", OFF, {}, 2, ["b"], "b: unreachable"),
}
CONTROLLERS = {"oldest": OLDEST_CONTROLLER, "newest": NEWEST_CONTROLLER}


@pytest.mark.parametrize("case", CASES)
def test_the_recap_and_the_artifacts(fleet_of, case):
    command, second, variables, code, hosts, cause = CASES[case]
    fleet, tools = fleet_of({"a": GOOD, "b": second}), CONTROLLERS.get(case.partition("-")[0], TOOLS)
    if case == "snapshots":
        LabSequence(fleet).playbook("collect")
    result = fleet.play(*command.split(), "-e", json.dumps(variables), tools=tools, ANSIBLE_SHOW_CUSTOM_STATS="1")
    failed = [name for column in ("failed", "unreachable") for name, count in recap(result, column).items() if count]
    assert (result.returncode, failed) == (code, hosts), result.stdout
    artifacts = result.stdout.partition("CUSTOM STATS")[2]
    assert cause in artifacts if cause else "npufleet_failure" not in artifacts, result.stdout
    assert ("hunter2" in artifacts, "no-hosts" in artifacts) == (False, False)
    if cause and not hosts:
        assert cause in artifacts.partition('"npufleet_gate"')[2]
    if cause and not hosts and case != "no-folder":
        assert cause in fleet.report["findings"][0]["message"]


def test_each_playbook_rescues_its_failures_and_then_fails():
    """A rescue without the plays that follow it would turn a failure into exit code 0."""
    paths = set(PLAYBOOKS.glob("[!_]*.yml")) - {PLAYBOOKS / "capture.yml"}
    assert paths
    for path in paths:
        plays = yaml.safe_load(path.read_text())
        rescuing = [index for index, play in enumerate(plays) if "tasks/rescue.yml" in str(play)]
        assert rescuing, path.name
        for index in rescuing:
            assert plays[index + 1]["ansible.builtin.import_playbook"] in ("_stop.yml", "_end.yml"), path.name
            assert plays[index + 1]["vars"] == {"__npufleet_playbook": path.stem}
        assert plays[-1]["ansible.builtin.import_playbook"] == "_end.yml", path.name
