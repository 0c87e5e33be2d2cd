"""The playbook burn_in, on folder hosts whose stand-in tools call each other."""

import json

from tests.lab.daemon import wait_for
from tests.lab.standins.perftest import leftovers

HOST = {"product": "A2", "cards": [0], "addressed": True}
LOCK, FOLDER = "/var/lib/npufleet/rollout-lock.json", "/run/npufleet-burn-in"
RESET = "hccn_tool -i 0 -roce_test reset"


def load_calls(host):
    return [line for line in host.launches() if "-roce_test" in line or line.startswith(("ascend-dmi", "mpirun"))]


def test_a_slow_port_is_named_and_a_busy_host_is_left_alone(fleet_of):
    planted = {"n01": {"load_tools": True}, "n02": {"slow_port": 0}, "n03": {}, "n04": {"busy_npu": 0}}
    variables = {"probe_health": False, "rollout_lock_hosts": "n01"}
    fleet = fleet_of({name: {**HOST, "faults": own} for name, own in planted.items()}, all=variables)

    preview = fleet.play("burn_in", "--check", "--limit", "n01,n02")
    assert preview.returncode == 0, preview.stdout
    assert all(text in preview.stdout for text in ("n01 with n02: 0", "Expected time", "burn_in_consent=true"))
    assert ([load_calls(host) for host in fleet], fleet["n01"].path(LOCK).exists()) == ([[]] * 4, False)

    # With one fork, no two modules ever run at the same time.
    run = fleet.play("burn_in", "--forks", "1", "-e", "burn_in_consent=true", "-e", "burn_in_hosts=n0*")
    assert run.returncode == 2, run.stdout
    assert fleet.report["hosts"] == {"n01": "pass", "n02": "fail", "n03": "pass", "n04": "unknown"}, run.stdout
    finding, untested = (item for item in fleet.report["findings"] if item["rule"].startswith("burn-in"))
    assert (untested["rule"], untested["hosts"]) == ("burn-in-untested", ["n04"])
    assert finding["evidence"]["n02"][0].startswith("port 0, cabled to leaf-0 400GE1/0/2: 98.0 Gb/s with n0")
    assert "Left out: n04, since process 4242 is on NPU 0" in run.stdout
    assert [chip["value"] for chip in fleet.saved("burn-in")["hosts"]["n01"]["chips"]] == [313.7, 1538, 24.8, 27.6]
    page = (fleet.folder / "npufleet-report/gate.html").read_text()
    assert '"slow","98.0 Gb/s, and its peers reach 196.0 Gb/s"' in page
    calls = load_calls(fleet["n02"])
    assert (calls[0], "-tclass 132" in calls[1], calls[-1], load_calls(fleet["n04"])) == (RESET, True, RESET, [])
    assert not any(leftovers(it.hardware) or it.path(LOCK).exists() or it.path(FOLDER).exists() for it in fleet)


def test_a_host_resets_its_ports_after_the_controller_is_killed(fleet_of):
    variables = {"burn_in_timeout": 1, "burn_in_seconds": 1, "probe_timeout": 6, "probe_health": False}
    fleet = fleet_of({"n01": HOST, "n02": HOST}, all={**variables, "rollout_lock_hosts": "n02"})
    host = fleet["n01"]
    assert "Allow it with burn_in_consent=true" in fleet.play("burn_in").stdout
    assert host.launches() == []

    # The partner's module dies with the controller. Should it be quicker, it still does not call the receiver.
    fleet["n02"].misbehave("ib_send_bw", "print", status=1)
    assert fleet.play_until("changed: [n01]", "burn_in", "--forks", "1", "-e", "burn_in_consent=true")
    wait_for(lambda: leftovers(host.hardware))
    assert json.loads(fleet["n02"].read(LOCK))["id"].startswith("burn-in-")
    wait_for(host.path(f"{FOLDER}/results.json").exists)
    assert (leftovers(host.hardware), load_calls(host)[-1]) == ([], RESET)
