"""What only a real reboot and a real kill can show of a repair."""

import json

import pytest

from tests.integration.outputs import failed
from tests.lab.ssh_host import start_fleet


@pytest.mark.root
def test_a_repair_that_was_killed_goes_on_to_the_reboot_and_ends_in_a_ticket(fleet_of):
    variables = {
        **dict.fromkeys(("repair_allow_reset", "repair_allow_reboot"), True),
        "rollout_drain": "none",
        "rollout_lock_hosts": "head",
    }
    sick = {"product": "A2", "cards": [0], "addressed": True, "faults": {"broken_chip": 0}}
    fleet = start_fleet(fleet_of({"n01": sick, "head": {"hcas": 1}}, all=variables))

    assert fleet.play_until("repair, n01: reboot", "repair")
    dead = json.loads(fleet["head"].read("/var/lib/npufleet/rollout-lock.json"))["id"]
    failed(fleet.play("repair", "-e", f"rollout_take_over={dead}"), "n01 ticket")
    assert fleet.saved("repair")["hosts"]["n01"]["state"] == "ticket"
    assert (fleet["n01"].history().count("reboot"), bool(fleet["n01"].ports()[0]["address"])) == (1, True)
    (bundle,) = (fleet.folder / "npufleet-report/bundles").iterdir()
    assert str(bundle) in fleet.saved("repair")["tickets"]["n01"]
