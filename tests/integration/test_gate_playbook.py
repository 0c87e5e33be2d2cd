import json

import pytest

from tests.integration.outputs import recap, succeeded
from tests.lab import faults
from tests.support import evidence, findings, gate

# Fails at once, and opens no socket.
AWAY = {"ansible_connection": "ssh", "ansible_ssh_common_args": "-F /dev/null -o ProxyCommand=false"}
NO_CDI = {"cdi_state": "absent"}


def test_costs_one_execution_a_host_and_changes_no_byte(fleet_of):
    fleet = fleet_of({"n01": {"product": "A2", "addressed": True, "hcas": 2}, "n02": {"product": "A5"}}, all=NO_CDI)
    before = [host.fingerprint() for host in fleet]
    result = fleet.play("gate", "-vvv")
    assert result.returncode == 0, result.stdout
    assert sorted(line.split()[0] for line in result.stdout.splitlines() if " EXEC " in line) == ["<n01>", "<n02>"]
    assert [host.fingerprint() for host in fleet] == before
    assert recap(result) == {"n01": 0, "n02": 0}
    assert {key: fleet.report[key] for key in ("schema", "verdict", "hosts")} == {
        "schema": 1,
        "verdict": "pass",
        "hosts": {"n01": "pass", "n02": "pass"},
    }


def test_a_host_that_cannot_be_probed_blocks_whatever_the_fact_cache_says(fleet_of):
    fleet = fleet_of({name: {"hcas": 1} for name in ("away", "good", "mistyped", "unrooted")})
    cache = {"ANSIBLE_CACHE_PLUGIN": "jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(fleet.folder / "cache")}
    succeeded(fleet.play("gate", **cache))
    for name, variables in {
        "away": AWAY,
        "mistyped": {"npufleet_expect": {"npus": 8}},
        "unrooted": {"npufleet_root": "/nowhere"},
    }.items():
        fleet.set_variables(name, variables)
    result = fleet.play("gate", **cache)
    assert fleet.report["hosts"] == {"away": "unknown", "good": "pass", "mistyped": "unknown", "unrooted": "unknown"}
    assert (result.returncode, recap(result, "failed")) == (2, {"away": 1, "good": 0, "mistyped": 1, "unrooted": 1})
    for words in ("unreachable: ", "npufleet_expect.npus", "root /nowhere is not a directory"):
        assert words in evidence(fleet.report, "host-unprobed")

    assert fleet.play("gate", "--limit", "away").returncode == 2
    assert (fleet.report["hosts"], fleet.report["limit"]) == ({"away": "unknown"}, "away")


@pytest.mark.parametrize("arguments", [["-e", "npufleet_hosts=typo"], ["-e", "npufleet_hosts=n01", "--limit", "n02"]])
def test_no_matching_host_fails_and_replaces_the_report(fleet_of, arguments):
    fleet = fleet_of({"n01": {"hcas": 1}, "n02": {"hcas": 1}})
    assert fleet.play("gate", *arguments).returncode == 2
    assert findings(fleet.report) == {"no-hosts": "fail"}


@pytest.mark.parametrize("arguments", [[], ["--limit", "rack1"]])
def test_an_empty_inventory_fails(fleet_of, arguments):
    fleet = fleet_of({})
    result = fleet.play("gate", *arguments)
    assert result.returncode != 0
    assert "No host matches" in result.stdout or "The inventory is empty" in result.stdout


def test_a_users_play_can_read_the_verdict_and_the_facts(fleet_of):
    fleet = fleet_of({"n01": {"product": "A2", "cards": [0], "hcas": 1}})
    faults.plant(fleet["n01"], {"alarm": 0})
    root = {"root": "{{ npufleet_root }}"}
    checks = [
        "gate_result.verdict == 'fail'",
        "npu.ansible_facts.npufleet_npu == ansible_facts.npufleet_npu",
        "rdma.ansible_facts.npufleet_rdma.devices[0].name == 'mlx5_0'",
    ]
    tasks = [
        {"npufleet.ascend.npu_facts": root, "register": "npu"},
        {"npufleet.ascend.rdma_facts": root, "register": "rdma"},
        {
            "include_role": {"name": "npufleet.ascend.gate"},
            "vars": {"gate_enforce": "false", "npufleet_report_dir": "elsewhere"},
        },
        {"assert": {"that": checks}},
    ]
    succeeded(fleet.play([{"hosts": "all", "gather_facts": False, "tasks": tasks}], "--check"))
    assert (fleet.folder / "elsewhere/gate.json").is_file()


@pytest.mark.parametrize(("leaves", "verdict"), [(True, "unknown"), (False, "fail")])
def test_one_blocked_host_stops_the_others_too(fleet_of, leaves, verdict):
    fleet = fleet_of({"n01": {"hcas": 1}, "n02": {"hcas": 1, "faults": {"hca_down": "mlx5_0"}}})
    leave = {"fail": {}, "when": [leaves, "inventory_hostname == 'n02'"]}
    tasks = [leave, {"import_role": {"name": "npufleet.ascend.gate"}}, {"debug": {"msg": "LAUNCHED"}}]
    result = fleet.play([{"hosts": "all", "gather_facts": False, "tasks": tasks}])
    assert ("LAUNCHED" in result.stdout, fleet.report["hosts"]) == (False, {"n01": "pass", "n02": verdict})


def test_a_run_that_ends_early_leaves_no_earlier_pass(fleet_of):
    fleet = fleet_of({"n01": {"hcas": 1}})
    (fleet.folder / "npufleet-report").mkdir()
    (fleet.folder / "npufleet-report/gate.json").write_text(json.dumps(gate(fleet["n01"])))
    assert fleet.report["verdict"] == "pass"
    assert "Is it link-down?" in fleet.play("gate", "-e", "gate_skip_rules=link-dwn").stdout
    assert fleet.report["verdict"] == "fail"
