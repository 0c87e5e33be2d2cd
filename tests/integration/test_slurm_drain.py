"""The drain through Slurm, against a real slurmctld."""

import pytest

from plugins.module_utils._slurm.nodes import update
from plugins.plugin_utils._rollout.drains.scheduler import QUARANTINE, Reach
from plugins.plugin_utils._rollout.drains.slurm import Slurm
from plugins.plugin_utils._steps.burn_in import busy_among
from tests.lab.daemon import wait_for
from tests.support import runner

pytestmark = pytest.mark.root


def drain_of(head):
    def call(_module, options):
        drain, resume, jobs_of = options.get("drain", {}), options.get("resume", []), options.get("jobs_of", [])
        return update(runner(head), drain, resume, jobs_of, False, options["holder"])

    return Slurm({"npufleet_slurm_host": "head"}, Reach(call, None, None, {"head": {}}), QUARANTINE)


def test_a_suspended_job_keeps_its_nodes_busy(fleet_of):
    fleet, names = fleet_of({"head": {}}), ["n01", "n02", "n03"]
    # Where Slurm counts memory, a suspended job keeps that, and its node stays mixed.
    slurm, drain = fleet.slurm.start(names, settings=["SelectTypeParameters=CR_Core"]), drain_of(fleet["head"])
    slurm.run("salloc", "--no-shell", "--nodelist=n01,n02", "--time=1-02:03:00")
    assert 93_700 < drain.occupations(names)["n02"].seconds <= 93_780
    assert drain.jobs(names) == {"n01": "job 1", "n02": "job 1"}
    assert busy_among(drain, {"a": "n01", "c": "n03"}, ["a", "c"]) == {"a": "the scheduler has job 1 on it"}
    slurm.run("scontrol", "suspend", "1")
    assert slurm.states()["n01"][0] == "idle"
    assert str(drain.occupations(names)["n02"]) == "busy with job 1, with no known end"
    drain.hold(dict.fromkeys(names, "sick"), False)
    assert drain.jobs(names) == drain.drain(names) == {"n01": "job 1", "n02": "job 1"}


def test_a_requested_reboot_hides_no_drain_and_is_not_cancelled(fleet_of):
    fleet, names = fleet_of({"head": {}}), ["n01", "n02"]
    slurm = fleet.slurm.start(names, settings=["RebootProgram=/usr/bin/true"])
    drain = drain_of(fleet["head"])
    slurm.run("scontrol", "update", "NodeName=n01", "State=DRAIN", "Reason=bad DIMM")
    drain.hold({"n02": "sick"}, False)
    slurm.run("scontrol", "reboot", "n01,n02")
    assert not drain.hold({"n01": "sick"}, False)
    assert not drain.release(names)
    assert [(node.is_held, node.is_ours) for node in drain.nodes().values()] == [(True, False), (True, True)]
    assert all(node.obstacle.endswith("waits for its reboot") for node in drain.nodes().values())
    assert list(drain.restart(names)) == ["n02"]
    assert all(state.startswith("reboot") for state, _reason in slurm.states().values())
    assert slurm.states()["n01"][1].startswith("bad DIMM")


def test_a_node_that_registers_too_little_keeps_slurms_reason(fleet_of):
    fleet = fleet_of({"head": {}})
    slurm, drain = fleet.slurm.start(["n01", "n02"], gres={"n01": "npu:2"}), drain_of(fleet["head"])
    assert [node.npus for node in drain.nodes().values()] == [2, None]
    sound = fleet["head"].read("/etc/slurm/slurm.conf")

    def configure(text):
        fleet["head"].write("/etc/slurm/slurm.conf", text)
        slurm.run("scontrol", "reconfigure")

    configure(sound.replace("NodeName=n01", "NodeName=n01 RealMemory=999999999"))
    wait_for(lambda: slurm.states()["n01"][0] == "inval")
    before, node = slurm.states()["n01"], drain.nodes()["n01"]
    assert (node.is_held, node.is_ours, node.in_service) == (True, False, False)
    assert not drain.hold({"n01": "sick"}, False)
    assert not drain.release(["n01"])
    assert slurm.states()["n01"] == before
    assert drain.restart(["n01"])["n01"].startswith("a valid registration (inval Low RealMemory")
    configure(sound)
    wait_for(lambda: not drain.restart(["n01"]))
