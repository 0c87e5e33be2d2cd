"""The installed node check as the scripts of real slurmds, and repair's takeover of what it has drained."""

import re
from contextlib import suppress

import pytest

from plugins.module_utils._slurm.nodes import update
from tests.lab import faults
from tests.lab.daemon import wait_for
from tests.node_check import EPILOG, HEALTH_CHECK, PATH, PROLOG, check, command, install
from tests.sequence import LabSequence
from tests.support import PROJECT, runner

pytestmark = pytest.mark.root

MARK = "/var/lib/npufleet/check-mark.json"
VARIABLES = {
    "node_check_drain": True,
    "node_check_timeout": 15,
    "rollout_drain": "slurm",
    "npufleet_slurm_host": "head",
    "rollout_lock_hosts": "n01",
}


def example_settings():
    text = (PROJECT / "examples/slurm/slurm.conf").read_text()
    text = re.sub(rf"(\w+)={PATH}", r"\1=/opt/\1", text).replace("Interval=300", "Interval=2")
    text = text.replace("SchedulerParameters=", "SchedulerParameters=batch_sched_delay=0,")
    return [text, "SlurmdParameters=config_overrides", "SelectTypeParameters=CR_Core"]


class Cluster:
    def __init__(self, fleet_of, cards, *names):
        hosts = {name: {"product": "A2", "cards": cards, "ports": False} for name in names}
        self.fleet, self.names = fleet_of({**hosts, "head": {}}, all=VARIABLES), names
        self.slurm = self.fleet.slurm.start(
            [*names, "cpu1"],
            gres=dict.fromkeys(names, f"npu:{len(cards)} CPUs=4"),
            files={"gres.conf": f"NodeName={','.join(names)} Name=npu File=/dev/davinci[0-{cards[-1]}]\n"},
            settings=example_settings(),
        )
        for name in names:
            install(self.fleet[name], **VARIABLES)
            self.slurm.give_clients(self.fleet[name])

    def equip(self, name, *scripts):
        for script in scripts:
            self.slurm.equip(name, script, command(self.fleet[name]))

    def run_job(self, name, *options):
        job = self.slurm.submit(name, "echo it ran", *options)
        wait_for(lambda: job not in self.slurm.run("squeue", "-h", "-o", "%A").split())

    def reason(self, name):
        return self.slurm.states()[name][1]

    def comment(self, name):
        return self.slurm.run("sinfo", "-h", "-p", "all", "-n", name, "-O", "Comment:0").strip()

    def update(self, names, *settings):
        self.slurm.run("scontrol", "update", f"NodeName={names}", *settings)

    def play(self, playbook, **variables):
        sequence = LabSequence(self.fleet)
        sequence.playbook(playbook, npufleet_hosts="n*", **variables)
        return sequence.output()


def test_each_script_drains_a_sick_node_and_repair_returns_it(fleet_of):
    cluster = Cluster(fleet_of, [0, 1], "n01", "n02", "n03")
    fleet, slurm, shared = cluster.fleet, cluster.slurm, cluster.fleet["n01"]
    faults.plant(fleet["n02"], {"alarm": 0})
    faults.plant(fleet["n03"], {"alarm": 1})
    cluster.equip("n02", "HealthCheckProgram")
    cluster.equip("n03", "Prolog")
    slurm.submit("n03", "echo it ran")

    # Another job has NPU 0, and Slurm does not know its process, as with a container.
    slurm.submit("n01", "/opt/sleep 300", "--gres=npu:1")
    wait_for(lambda: slurm.states()["n01"][0] == "mixed")
    faults.plant(shared, {"busy_npu": 0})
    cluster.equip("n01", "Prolog", "Epilog")
    cluster.run_job("n01", "--gres=npu:1")
    assert (slurm.folder / "nodes/n01/tmp/out").read_text() == "it ran\n"
    assert slurm.states()["n01"] == ("mixed", "none")

    # A process below the other job's slurmstepd needs no word from Slurm, on whichever chip it is.
    for process in slurm.processes().glob("[0-9]*"):
        with suppress(OSError):
            shared.write(f"/proc/{process.name}/status", (process / "status").read_text())
            shared.write(f"/proc/{process.name}/cmdline", (process / "cmdline").read_text())
    (sleeper,) = (it.parent.name for it in shared.path("/proc").glob("*/cmdline") if "sleep\x00300" in it.read_text())
    with shared.changing_chip(1) as chip:
        chip["pids"] = [int(sleeper)]
    with shared.changing_chip(0) as chip:
        chip["pids"] = []
    assert check(shared, **EPILOG).stdout.startswith("PASS")

    faults.plant(shared, {"busy_npu": 0})
    faults.plant(shared, {"busy_npu": 1})
    cluster.run_job("n01", "--gres=npu:1")
    assert cluster.reason("n01") == "npufleet-check: npu-busy: A process holds an NPU (NPU 1: pid 4242 (unnamed))"
    wait_for(lambda: all(cluster.reason(name).startswith("npufleet-check: npu-health: ") for name in ("n02", "n03")))
    assert not (slurm.folder / "nodes/n03/tmp/out").exists()
    slurm.equip("n02", "HealthCheckProgram", ["/bin/true"])
    slurm.run("scancel", "--state=PENDING")

    fleet["n03"].repair()
    assert check(fleet["n03"], SLURMD_NODENAME="n03").returncode == 0
    assert not update(runner(fleet["head"]), {"n02": "a roll"}, ["n03"], [], False, "rollout")["changed"]
    assert slurm.states()["n03"][0] == "drained"
    output = cluster.play("repair", repair_allow_reset=True)
    assert "n01 stuck: npu-busy: A process holds an NPU (NPU 1" in output
    assert "n02 released: it passes the gate after reset\nn03 released: it passes the gate\n" in output
    assert cluster.reason("n01").startswith("npufleet-quarantine: npu-busy: ")
    with shared.changing_chip(1) as chip:
        chip["pids"] = []
    assert "n01 released" in cluster.play("repair", limit="n01")
    assert [cluster.reason(name) for name in cluster.names] == ["none"] * 3


def test_one_cause_spares_the_fleet_and_no_other_drain_is_touched(fleet_of):
    cluster = Cluster(fleet_of, [0], "n01", "n02", "n03")
    fleet, slurm = cluster.fleet, cluster.slurm
    cluster.update("n01", "Comment=rack 3 | row 2")
    for name in cluster.names:
        faults.plant(fleet[name], {"alarm": 0})
        cluster.equip(name, "Epilog")
    slurm.submit(",".join(cluster.names), "true", "--nodes=3")
    wait_for(lambda: all("npu-health" in cluster.comment(name) for name in cluster.names))
    wait_for(lambda: not slurm.run("squeue", "-h"))
    spared = [name for name in cluster.names if slurm.states()[name][0] == "idle"]
    assert spared
    answer = check(fleet[spared[0]], **{**PROLOG, "SLURMD_NODENAME": spared[0]})
    assert answer.returncode == 0
    assert (
        "Not drained, since npu-health blocks 3 of 3 like nodes, and node_check_max_drained allows 2" in answer.stdout
    )

    cluster.update("n01", "State=DRAIN", "Reason=bad DIMM")
    assert check(fleet["n01"], **HEALTH_CHECK).returncode == 1
    assert cluster.reason("n01") == "bad DIMM"
    for name in cluster.names:
        fleet[name].repair()
    cluster.update("n01", "State=RESUME")
    assert check(fleet["n01"], **PROLOG).returncode == 0
    assert (cluster.comment("n01"), fleet["n01"].path(MARK).exists()) == ("rack 3 | row 2", False)

    # Slurm's own reason is taken over only after a failure of the check, here on a node without clients.
    fleet["n01"].remove("/usr/bin/sinfo")
    faults.plant(fleet["n01"], {"alarm": 0})
    slurm.equip("n02", "Epilog", ["/bin/false"])
    slurm.equip("n03", "Epilog", ["/bin/true"])
    cluster.update("n02", "State=DRAIN", "Reason=so that it can be resumed")
    cluster.update("n02", "State=RESUME")
    cluster.update("n03", "State=DRAIN", "Reason=NHC: npufleet-check: host-unprobed: The probe did not end")
    cluster.run_job("n01,n02", "--nodes=2")
    assert [cluster.reason("n01"), cluster.reason("n02")] == ["Epilog error"] * 2
    fleet["n01"].repair()
    assert "Repair: 2 released" in cluster.play("repair")
    assert [cluster.reason(name) for name in cluster.names] == ["none", "Epilog error", "none"]
