import json

import pytest
import yaml

from tests.integration.outputs import diffs, recap, succeeded
from tests.lab.fleet import TOOLS
from tests.lab.programs import VERSIONS
from tests.support import NPU_SPEC, ROOTINFO, environment_of, spec_of

PAIR = {"product": "A2", "cards": [0, 1]}
RAILS = {"hccn_rails": [{"subnet": "10.1.0.0/24", "physical_ids": [0, 1]}]}
JINJA = "{{ 6 * 7 }}"


@pytest.mark.parametrize("versions", VERSIONS)
def test_every_playbook_on_the_newest_and_oldest_ansible_and_python(fleet_of, versions):
    """The oldest is ansible-core 2.15 on Python 3.9, with hosts on Python 3.7."""
    tools, python = VERSIONS[versions]
    hosts = {
        "n01": {**PAIR, "hcas": 2, "runtimes": {"dockerd": "26.1.4"}, "vars": {"transport_devices": "mlx5_1"}},
        "n02": {"product": "A5", "cards": [0], "dcmi": False, "faults": {"old_ranktable": True}},
    }
    consent = dict.fromkeys(("ranktable_quarantine", "cdi_configure_runtimes", "cdi_allow_restart"), "yes")
    fleet = fleet_of(hosts, all={**RAILS, **consent, "ranktable_jobs": [{"dest": "hccl.json", "hosts": "n01"}]})
    fleet["n01"].write("/etc/hccn.conf", f"# {JINJA} {{% broken\n")
    fleet["n02"].write(f"/usr/lib64/liburma-{JINJA}.so", "")

    def play(name, *more):
        return succeeded(fleet.play(name, "-e", f"ansible_python_interpreter={python}", *more, tools=tools))

    before = [host.fingerprint() for host in fleet]
    predicted = play("converge", "--check", "--diff")
    assert ([host.fingerprint() for host in fleet], (fleet.folder / "hccl.json").exists()) == (before, False)
    applied = play("converge", "--diff")
    assert (diffs(applied), recap(applied)) == (diffs(predicted), recap(predicted))
    assert len(diffs(applied)) > 10
    assert f"was moved to {ROOTINFO}.quarantined" in applied.stdout
    assert (f"would be moved to {ROOTINFO}" in predicted.stdout, "was moved" in predicted.stdout) == (True, False)
    assert "After a real run: docker 26.1.4: CDI enabled" in predicted.stdout
    assert "docker 26.1.4: CDI enabled" in applied.stdout
    assert JINJA in fleet["n02"].read(NPU_SPEC)
    assert json.loads(fleet["n01"].read("/etc/npufleet/nic-priority-matrix.json"))["cpu:0"] == [["mlx5_1"], []]
    assert (
        json.loads((fleet.folder / "hccl.json").read_text())["server_list"][0]["device"][1]["device_ip"] == "10.1.0.13"
    )

    ports = fleet["n01"].read("/etc/npufleet/MultiQpSrcPort.cfg")
    rerolled = play("reroll_paths", "--limit", "n01")
    assert fleet["n01"].read("/etc/npufleet/MultiQpSrcPort.cfg").splitlines()[1] != ports.splitlines()[1]
    assert "Restart" in rerolled.stdout
    assert "cannot move path 0" in rerolled.stdout
    seen = "{{ probe_node.name }} is an {{ ansible_facts.npufleet_npu.generation }}"
    (fleet.folder / "look.yml").write_text(json.dumps([{"debug": {"msg": seen}}, {"set_fact": {"gate_checks": []}}]))
    again = play("converge", "-e", "ranktable_verify=hccl.json gate_tasks=look.yml")
    assert recap(again) == {"n01": 0, "n02": 0}
    assert ("n01 is an A2" in again.stdout, "n02 is an A5" in again.stdout) == (True, True)
    assert (fleet.report["verdict"], fleet.report["findings"]) == ("pass", [])

    play("collect")
    (snapshot,) = fleet.folder.glob("npufleet-report/snapshot-*.json")
    fleet["n01"].path(NPU_SPEC).unlink()
    play("gate", "-e", json.dumps({"gate_snapshots": [str(snapshot)]}))
    assert fleet.report["hosts"] == {"n01": "pass", "n02": "pass"}


def test_a_clash_with_a_host_outside_the_limit_stops_before_any_change(fleet_of):
    fleet = fleet_of({"a-01": PAIR, "a-02": PAIR, "b-02": PAIR}, all=RAILS)
    before = [host.fingerprint() for host in fleet]
    result = fleet.play("converge", "--limit", "a-*")
    assert result.returncode == 2
    assert "10.1.0.14 is declared twice: for a-02 port 0 and b-02 port 0" in result.stdout
    assert [host.fingerprint() for host in fleet] == before


@pytest.mark.parametrize("versions", VERSIONS)
def test_a_host_outside_the_limit_whose_plan_needs_its_facts_is_named(fleet_of, versions):
    outside = {"vars": {"hccn_ports": [{"physical_id": 0, "address": "{{ ansible_facts.site_address }}"}]}}
    fleet = fleet_of({"n01": PAIR, "n02": outside}, all=RAILS)
    result = succeeded(fleet.play("converge", "--check", "--limit", "n01", tools=VERSIONS[versions][0]))
    assert "n02: not compared" in result.stdout


def test_in_check_mode_a_refusal_fails_only_its_own_host(fleet_of):
    fleet = fleet_of(
        {"n01": {**PAIR, "faults": {"busy_npu": 1}}, "n02": PAIR, "n03": {"vars": {"npufleet_root": "/nowhere"}}},
        all=RAILS,
    )
    assert recap(fleet.play("converge", "--check"), "failed") == {"n01": 1, "n02": 0, "n03": 1}


def test_each_role_works_alone_with_its_own_variables(fleet_of):
    fleet = fleet_of({"n01": {**PAIR, "hcas": 2, "addressed": True, "faults": {"stale_address": 1}}})
    (fleet.folder / "old.json").write_text(json.dumps({"version": "1.0"}))

    def role(name, **variables):
        return fleet.play(
            [{"hosts": "all", "gather_facts": False, "roles": [{"role": f"npufleet.ascend.{name}", "vars": variables}]}]
        )

    checked = succeeded(role("hccn"))
    assert (recap(checked), "10.20.1.250 in the file" in checked.stdout) == ({"n01": 0}, True)
    succeeded(role("cdi", cdi_driver_mount="minimal"))
    assert "/usr/local/Ascend/driver/lib64" in [
        mount["hostPath"] for mount in spec_of(fleet["n01"])["containerEdits"]["mounts"]
    ]
    succeeded(role("transport", transport_devices={"near_npu": True}))
    assert environment_of(fleet["n01"])["MC_TE_FILTERS"] == "mlx5_0"
    result = role("ranktable", ranktable_jobs=[{"dest": "jobs/a.json", "devices": [1]}], ranktable_verify=["old.json"])
    assert (result.returncode, "server_list is missing" in result.stdout) == (2, True)
    assert json.loads((fleet.folder / "jobs/a.json").read_text())["server_list"][0]["device"][0]["device_id"] == "1"


DEPLOYER_INVENTORY = """\
[hccn]
192.0.2.1-192.0.2.4 step_len=2 ansible_ssh_user="root" deviceip=10.1.0.{index*2},10.2.0.{index*2} \
detectip=10.1.0.1,10.2.0.1 set_hostname=w-{str(index)+'x'} npufleet_root=HOSTS/h{index}/root

[hccn:vars]
gateways="10.1.0.1,10.2.0.1"
netmask="255.255.255.0"
roce_port=4791
bitmap="0,0,0,0,1,0,0,0"
dscp_tc="33:2,"
common_network="0.0.0.0/0"

[master]
# 10.10.10.1-10.10.10.9 step_len=3

[all:vars]
ansible_connection=local
ansible_python_interpreter=PYTHON
model_name="ds_r1"\t# 模型名称
"""


@pytest.mark.parametrize("versions", VERSIONS)
def test_an_ascend_deployer_inventory_works_as_windows_saved_it(fleet_of, versions):
    fleet = fleet_of(dict.fromkeys(("h1", "h2", "h3"), PAIR))
    text = DEPLOYER_INVENTORY.replace("HOSTS", str(fleet.folder / "hosts")).replace("PYTHON", str(TOOLS / "python"))
    (fleet.folder / "inventory_file").write_text(text, encoding="utf-8-sig", newline="\r\n")
    fleet.inventory.write_text(yaml.safe_dump({"plugin": "npufleet.ascend.ascend_deployer", "path": "inventory_file"}))
    result = succeeded(fleet.play("converge", "-e", "npufleet_converge_roles=hccn,cdi", tools=VERSIONS[versions][0]))
    assert list(fleet.report["hosts"]) == ["192.0.2.1", "192.0.2.3", "192.0.2.4"]
    port = fleet["h3"].ports()[1]
    assert (port["address"], port["gateway"], port["bitmap"], port["dscp"]) == (
        "10.2.0.6",
        "10.2.0.1",
        "0,0,0,0,1,0,0,0",
        {"33": 2},
    )
    assert "roce_port is read and not applied" in result.stdout
