import pytest
import yaml

from tests.integration.outputs import failed, succeeded
from tests.integration.test_converge_playbook import VERSIONS
from tests.lab import faults
from tests.support import evidence, findings

A2 = {"product": "A2", "cards": [0, 1], "addressed": True}
ODD = "<b>{{ 6 * 7 }}$(id)"
LATER_PLAY = yaml.safe_load(
    """
hosts: n01,n02
gather_facts: false
vars:
  own: "{{ probe_node.facts }}"
  first: "{{ hostvars.n01.probe_node.facts }}"
tasks:
  - assert:
      that: [probe_node.facts is mapping, hostvars.n01.probe_node.facts is mapping]
  - set_fact:
      kept: "{{ probe_node.facts }}"
  - debug:
      msg: >-
        {{ probe_node.name }} sees {{ own.SWITCH }}
        and {{ first.SWITCH }}, and has kept {{ kept.SWITCH }}
""".replace("SWITCH", "npufleet_npu.devices[0].port.lldp.system")
)


@pytest.mark.parametrize("versions", VERSIONS)
def test_pings_plan_checks_snapshots_and_odd_text(fleet_of, versions):
    tools, python = VERSIONS[versions]
    variables = {
        "ansible_python_interpreter": str(python),
        "cdi_state": "absent",
        "gate_ping": "true",
        "gate_cabling_plan": "plan.csv",
        "npufleet_expect": {"idle": True},
    }
    fleet = fleet_of({"n01": A2, "n02": A2, "n03": A2, "a<i>&'b": {"hcas": 1}}, all=variables)
    (fleet.folder / "plan.csv").write_text("Host;NPU;Switch;Port\r\nn01;0;leaf-0;400GE1/0/1\r\n")
    check = {"id": "site-motd", "passed": "{{ not motd.stat.exists }}", "message": "A note was left"}
    tasks = [
        {"stat": {"path": "{{ npufleet_root }}/etc/motd"}, "register": "motd"},
        {"set_fact": {"gate_checks": [check]}},
    ]
    (fleet.folder / "checks.yml").write_text(yaml.safe_dump(tasks))

    def play(name, *more):
        return fleet.play(name, "-e", "gate_tasks=checks.yml", *more, tools=tools)

    succeeded(play("collect", "-e", "npufleet_report_dir=before"))
    faults.plant(fleet["n01"], {"port": [0, {"switch": ODD}], "busy_npu": 1, "file": ["/proc/4242/comm", ODD]})
    faults.plant(fleet["n02"], {"port": [1, {"forwards": False}]})
    fleet["n03"].write("/etc/motd", "")
    result = play("gate", "-e", "gate_baseline=before", "-e", "gate_codes=EI0006")
    assert result.returncode == 2, result.stdout
    assert findings(fleet.report) == dict.fromkeys(("cable-plan", "fabric-ping", "npu-busy", "site-motd"), "fail"), (
        result.stdout
    )
    assert evidence(fleet.report, "fabric-ping") == "n02 port 1: 4 pings failed, and none passed"
    assert (f"port 0 is on {ODD}" in result.stdout, f"pid 4242 ({ODD})" in result.stdout) == (True, True)
    assert "EI0006 may be explained by cable-plan, fabric-ping" in result.stdout
    assert [change["after"] for change in fleet.report["changes"]] == [f"{ODD} 400GE1/0/1"]
    site = [{"import_playbook": "npufleet.ascend.gate"}, LATER_PLAY]
    later = succeeded(play(site, "-e", "gate_max_failed=75%", "-e", "gate_ping=no")).stdout
    assert f"n01 sees {ODD} and {ODD}, and has kept {ODD}" in later
    assert f"n02 sees leaf-0 and {ODD}, and has kept leaf-0" in later

    for host in fleet:
        host.launches()
    failed(play("gate", "-e", "gate_snapshots=before gate_ping=false"), "these facts are older than the finding")
    assert {it["rule"]: it["command"].rpartition(" -e ")[2] for it in fleet.report["incidents"]} == {
        "cable-plan": "gate_cabling_plan=plan.csv",
        "fabric-ping": "gate_ping=true",
        "site-motd": "gate_tasks=checks.yml",
    }
    assert fleet.report["hosts"]["a<i>&'b"] == "pass"
    assert (len(fleet.report["hosts"]), [host.launches() for host in fleet]) == (4, [[]] * 4)


@pytest.mark.parametrize("text", [None, "not: [a task list"])
def test_site_tasks_that_cannot_run_never_pass(fleet_of, text):
    fleet = fleet_of({"n01": {"hcas": 1}, "n02": {"hcas": 1}})
    if text:
        (fleet.folder / "checks.yml").write_text(text)
    result = fleet.play("gate", "-e", "gate_tasks=checks.yml")
    assert (result.returncode != 0, fleet.report["verdict"]) == (True, "fail"), result.stdout
    assert text or "there is no file" in evidence(fleet.report, "site-tasks")


def test_a_gate_on_snapshots_judges_every_host_once_and_its_failure_stops_later_plays(fleet_of):
    fleet = fleet_of({"n01": A2, "n02": {**A2, "faults": {"alarm": 0}}}, all={"cdi_state": "absent"})
    succeeded(fleet.play("collect"))
    later = {"hosts": "all", "gather_facts": False, "tasks": [{"debug": {"msg": "the next play"}}]}
    plays = [{"import_playbook": "npufleet.ascend.gate"}, later]
    stopped = failed(fleet.play(plays, "-e", "gate_snapshots=npufleet-report"), "Gate FAIL").stdout
    assert (fleet.report["hosts"], "the next play" in stopped) == ({"n01": "pass", "n02": "fail"}, False)
    tolerated = succeeded(fleet.play(plays, "-e", "gate_snapshots=npufleet-report gate_max_failed=1")).stdout
    assert (tolerated.count("Judge the fleet"), tolerated.count("the next play")) == (1, 2)
