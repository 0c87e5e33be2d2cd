"""The playbook burn_in, on folder hosts whose stand-in tools call each other."""

import json

from tests.integration.outputs import succeeded
from tests.lab.daemon import wait_for
from tests.lab.standins.perftest import leftovers

HOST = {"product": "A2", "cards": [0], "addressed": True}
LOCK, FOLDER = "/var/lib/npufleet/rollout-lock.json", "/run/npufleet-burn-in"
RESET = "hccn_tool -i 0 -roce_test reset"


def load_calls(host):
    return [line for line in host.launches() if "-roce_test" in line or line.startswith(("ascend-dmi", "mpirun"))]


def test_a_host_resets_its_ports_after_the_controller_is_killed(fleet_of):
    variables = {"burn_in_timeout": 1, "burn_in_seconds": 1, "probe_timeout": 6, "probe_health": False}
    fleet = fleet_of({"n01": HOST, "n02": HOST}, all={**variables, "rollout_lock_hosts": "n02"})
    host = fleet["n01"]
    assert "n01 with n02: 0" in succeeded(fleet.play("burn_in", "--check")).stdout
    assert (load_calls(host), fleet["n02"].path(LOCK).exists()) == ([], False)

    # The partner's module dies with the controller. Should it be quicker, it still does not call the receiver.
    fleet["n02"].misbehave("ib_send_bw", "print", status=1)
    assert fleet.play_until("changed: [n01]", "burn_in", "--forks", "1", "-e", "burn_in_consent=true")
    wait_for(lambda: leftovers(host.hardware))
    assert json.loads(fleet["n02"].read(LOCK))["id"].startswith("burn-in-")
    wait_for(host.path(f"{FOLDER}/results.json").exists)
    assert (leftovers(host.hardware), load_calls(host)[-1]) == ([], RESET)
