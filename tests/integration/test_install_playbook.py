"""The first driver, on SSH hosts, since the installer knows no other root and the host must reboot."""

import json
import platform

import pytest

from plugins.module_utils._driver.installer import UNFINISHED
from tests.integration.outputs import failed, recap, succeeded
from tests.lab import faults, packages
from tests.lab.ssh_host import start_fleet
from tests.support import NPU_SPEC


@pytest.mark.root
def test_a_new_host_is_installed_in_two_runs_and_one_with_a_driver_is_left_alone(fleet_of, tmp_path):
    a2 = {"product": "A2", "cards": [0], "ports": False}
    variables = {
        "rollout_targets": {"A2": packages.newer(tmp_path, "A2")},
        "driver_allow_reboot": True,
        # An SSH host has no boot loader.
        "driver_boot_kernel": platform.release(),
    }
    fleet = start_fleet(
        fleet_of({"n01": a2, "n02": {**a2, "ports": True, "faults": {"new_host": True}}}, all=variables)
    )
    old, new = fleet
    faults.plant(new, {"driver_user": True})
    before = [host.fingerprint() for host in fleet]

    checked = succeeded(fleet.play("install", "--check", "--diff"))
    assert "n01: left alone, since it has a driver (24.1.rc3). The playbook rollout" in checked.stdout
    assert (recap(checked), [host.fingerprint() for host in fleet]) == ({"n01": 0, "n02": 2}, before)

    new.misbehave("installer firmware", "fail", times=1)
    failed(fleet.play("install"), "firmware_7.7.0.6.236.run exited with 1")
    assert (fleet.report["hosts"]["n02"], old.fingerprint()) == ("unknown", before[0])
    assert new.path(UNFINISHED).exists()

    succeeded(fleet.play("install", "-e", json.dumps({"npufleet_hosts": "n02"})))
    driver, firmware = packages.NEWER["A2"]
    assert new.history() == [f"install driver {driver}", *[f"install firmware {firmware}"] * 2, "reboot"]
    assert (new.versions(), new.path(NPU_SPEC).exists()) == ((driver, firmware), True)
    assert fleet.report["hosts"] == {"n02": "pass"}
    assert not new.path(UNFINISHED).exists()
