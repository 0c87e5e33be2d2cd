"""What only Ansible can show about variables and tags."""

import json

import pytest

from tests.integration.outputs import failed, succeeded
from tests.lab.programs import VERSIONS
from tests.support import ENV_FILE, NPU_SPEC, evidence, findings

A2 = {"product": "A2", "cards": [0], "addressed": True}


@pytest.mark.parametrize("tools", [tools for tools, _ in VERSIONS.values()], ids=list(VERSIONS))
def test_under_any_tags_a_playbook_gives_a_verdict_or_refuses(fleet_of, tools):
    fleet = fleet_of({"n01": A2})
    succeeded(fleet.play("converge", "--tags", "cdi,hccn", "--skip-tags", "hccn", tools=tools))
    assert [fleet["n01"].path(path).exists() for path in (NPU_SPEC, ENV_FILE)] == [True, False]
    assert fleet.report["verdict"] == "pass"
    failed(fleet.play("gate", "--tags", "gaet", tools=tools), "cannot run with --tags gaet")
    assert fleet.report["verdict"] == "fail"


def test_a_sites_playbook_can_skip_ours_and_nothing_else_can(fleet_of):
    fleet = fleet_of({"n01": A2})
    site = [{"import_playbook": "npufleet.ascend.converge"}, {"import_playbook": "npufleet.ascend.gate"}]
    succeeded(fleet.play(site, "--tags", "gate", "--skip-tags", "always"))
    assert (fleet.report["verdict"], fleet["n01"].path(NPU_SPEC).exists()) == ("pass", False)
    result = fleet.play("gate", "--skip-tags", "tagged")
    assert (result.returncode != 0, "with nothing to do" in result.stdout) == (True, True)


@pytest.mark.parametrize(
    ("playbook", "variables", "words"),
    [
        ("gate", {"gate_enforce": False}, "gate_enforce differs between n01 and n02: true and false"),
        ("gate", {"cdi_state": None}, "n02: cdi_state is blank, which hides its value from the group all"),
        ("converge", {"hccn_rail": []}, "n02: hccn_rail is not one of our variables, and hccn_rails is unset"),
        ("reroll_paths", {"npufleet_hosts": "n01"}, "Give it with -e"),
    ],
)
def test_a_mistake_in_a_later_group_is_refused_before_any_probe(fleet_of, playbook, variables, words):
    fleet = fleet_of({"n01": A2, "n02": {**A2, "groups": ["late"]}}, all={"cdi_state": "absent"}, late=variables)
    failed(fleet.play(playbook), words)
    assert [host.launches() for host in fleet] == [[], []]


def test_each_group_gets_what_it_declares_and_a_sick_host_holds_up_only_its_own_job(fleet_of):
    first = {"npufleet_converge_roles": "transport", "ranktable_jobs": [{"dest": "sick.json"}]}
    # One of our own task files has this name too, and neither may stand in for the other.
    first.update(gate_tasks="checks.yml")
    late = {"npufleet_converge_roles": "ranktable, cdi", "ranktable_jobs": [{"dest": "sound.json"}], "gate_codes": "E1"}
    late.update(gate_cabling_plan="plan.csv", gate_pings=3, npufleet_ignore_variables="gate_pings")
    fleet = fleet_of(
        {"n01": {**A2, "faults": {"alarm": 0}, "vars": first}, "n02": {**A2, "groups": ["late"]}}, late=late
    )
    (fleet.folder / "plan.csv").write_text("host,npu,switch,port\nn02.dc.example,0,leaf-0,400GE1/0/2\nn7,0,a,b\n")
    seen = "{{ ansible_facts.npufleet_npu.generation }}, {{ probe_node.facts.npufleet_npu.devices | length }} chip"
    check = {"id": "site-seen", "passed": False, "message": "The site objects", "evidence": seen}
    (fleet.folder / "checks.yml").write_text(json.dumps([{"set_fact": {"gate_checks": [check]}}]))
    result = fleet.play("converge", "-e", "gate_enforce=y npufleet_hosts= gate_max_failed=")
    failed(result, "sick.json was not written, because the gate blocks n01", "rows for n7", "E1: no rule")
    assert evidence(fleet.report, "site-seen") == "A2, 1 chip"
    assert [[host.path(path).exists() for path in (NPU_SPEC, ENV_FILE)] for host in fleet] == [
        [False, True],
        [True, False],
    ]
    assert [server["server_id"] for server in json.loads((fleet.folder / "sound.json").read_text())["server_list"]] == [
        "n02"
    ]
    assert not (fleet.folder / "sick.json").exists()


def test_a_failure_of_converge_reaches_one_gate_and_no_later_one(fleet_of):
    fleet = fleet_of({"n01": {**A2, "vars": {"cdi_extra_mounts": [{"host_path": "relative"}]}}})

    def gate(folder):
        return {
            "include_role": {"name": "npufleet.ascend.gate"},
            "vars": {"gate_enforce": False, "npufleet_report_dir": folder},
        }

    tasks = [{"include_role": {"name": "npufleet.ascend.converge"}}, gate("first"), gate("npufleet-report")]
    succeeded(
        fleet.play([{"hosts": "all", "gather_facts": False, "tasks": tasks}], "-e", "npufleet_converge_roles=cdi")
    )
    assert "not an absolute path" in evidence(
        json.loads((fleet.folder / "first/gate.json").read_text()), "converge-failed"
    )
    assert "converge-failed" not in findings(fleet.report)
