"""The adopted folder as Ansible itself reads it. The job page shows the way from a list of names to a verdict."""

import json
import shutil

import pytest

from tests.integration.outputs import succeeded
from tests.lab.programs import VERSIONS

A2 = {"product": "A2", "cards": [0], "addressed": True}


@pytest.mark.parametrize("versions", VERSIONS)
def test_the_folder_works_anywhere_on_the_newest_and_oldest_ansible(fleet_of, versions):
    tools, _ = VERSIONS[versions]
    fleet = fleet_of({"n01": A2, "n02": A2}, all={"probe_health": False})
    before = [host.fingerprint() for host in fleet]
    first = succeeded(fleet.play("adopt", "-e", "probe_query_tls=true", tools=tools))
    assert [host.fingerprint() for host in fleet] == before
    assert (
        f"Next: ansible-playbook -i {fleet.inventory} -e probe_query_tls=true -i npufleet-report/adopted"
        in first.stdout
    )

    moved = fleet.folder / "site/inventory/npus"
    shutil.move(fleet.folder / "npufleet-report/adopted", moved)
    # Before the hosts' own source, and within a folder.
    listed = succeeded(fleet.run("ansible-inventory", "-i", moved.parent, "-i", fleet.inventory, "--list", tools=tools))
    variables = json.loads(listed.stdout[listed.stdout.index("{\n") :])["_meta"]["hostvars"]["n02"]
    assert variables["npufleet_expect"]["npu_count"] == 1
    assert str(moved / "host_vars/cables.csv") in str(variables["gate_cabling_plan"])

    again = succeeded(fleet.play("adopt", "-i", moved, tools=tools))
    assert ("The files are up to date" in again.stdout, "KEPT" in again.stdout) == (True, False)
    assert "WARNING" not in listed.stdout + again.stdout
    assert not list(fleet.folder.glob("npufleet-report/*"))
