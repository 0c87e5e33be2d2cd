"""export, ranktable and the module hccn, and what the role topology says when a host is down."""

import json
import re
from datetime import UTC, datetime

import yaml

from plugins.plugin_utils._snapshot.format import dump
from tests.integration.outputs import failed, succeeded
from tests.integration.test_gate_playbook import AWAY
from tests.lab.programs import NEWEST_CONTROLLER, OLDEST_CONTROLLER
from tests.support import PROJECT, probe

HOSTS = {"n01": {"product": "A2", "cards": [0], "addressed": True}, "n02": {"vars": AWAY}}


def test_export_writes_the_same_from_hosts_and_from_snapshots_and_keeps_the_plan(fleet_of):
    fleet = fleet_of(HOSTS)
    cables = fleet.folder / "npufleet-report/cables.csv"
    failed(fleet.play("export", tools=OLDEST_CONTROLLER), "The files lack what could not be read on n02")
    live = cables.read_text().splitlines()
    assert (live[1], live[2].startswith("# n02,"), "unreachable" in live[2]) == ("n01,0,leaf-0,400GE1/0/1,", True, True)
    assert "n01,optics,0," in cables.with_name("assets.csv").read_text()

    (fleet.folder / "old.json").write_text(dump([probe(fleet["n01"], probe_health=True)], datetime.now(UTC)))
    fleet["n01"].launches()
    offline = ("export", "-e", "gate_snapshots=old.json", "--limit", "n01")
    failed(fleet.play(*offline, "-e", f"gate_cabling_plan={cables}"), "is the gate_cabling_plan")
    assert cables.read_text().splitlines() == live
    succeeded(fleet.play(*offline, tools=NEWEST_CONTROLLER))
    assert (cables.read_text().splitlines(), fleet["n01"].launches()) == (live[:2], [])


def test_ranktable_writes_its_table_and_nothing_else(fleet_of):
    fleet = fleet_of({**HOSTS, "n01": {**HOSTS["n01"], "faults": {"file": ["/etc/hccl_rootinfo.json", "{"]}}})
    before = fleet["n01"].fingerprint()
    variables = {"ranktable_quarantine": True, "ranktable_jobs": [{"dest": "a.json", "hosts": "n01"}]}
    result = succeeded(fleet.play("ranktable", "-e", json.dumps(variables)))
    assert json.loads((fleet.folder / "a.json").read_text())["server_list"][0]["server_id"] == "n01"
    assert (fleet["n01"].fingerprint(), (fleet.folder / "npufleet-report").exists()) == (before, False)
    assert f"the controller: {fleet.folder}/a.json" in result.stdout


def test_a_refused_topology_names_the_way_on(fleet_of):
    fleet = fleet_of({"n02": HOSTS["n02"]}, all={"topology_install": "topology.conf"})
    play = [{"hosts": "all", "gather_facts": False, "roles": ["npufleet.ascend.topology"]}]
    failed(fleet.play(play), "n02 could not be read", "-e topology_max_missing=N")


def test_the_manuals_example_of_the_module_hccn_addresses_a_port(fleet_of):
    fleet = fleet_of({"n01": {"product": "A2", "cards": [0]}})
    (example,) = re.findall(r"```yaml\n(- name:.*?)```", (PROJECT / "docs/hccn.md").read_text(), re.DOTALL)
    in_the_lab = {"npufleet.ascend.hccn": {"root": "{{ npufleet_root }}"}}
    play = {"hosts": "all", "gather_facts": False, "module_defaults": in_the_lab, "tasks": yaml.safe_load(example)}
    succeeded(fleet.play([play]))
    assert fleet["n01"].ports()[0]["address"] == "10.20.0.17"
    assert "gateway_0=10.20.0.1\n" in fleet["n01"].read("/etc/hccn.conf")
