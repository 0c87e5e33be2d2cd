import json
import threading
import time

from tests.integration.outputs import failed, recap, states, succeeded
from tests.lab import observer, packages
from tests.lab.daemon import wait_for

DOMAINS = {"a3-01": 1, "a3-02": 2, "a3-03": 2}


def test_a_roll_goes_around_a_job_then_waits_for_it_and_leaves_a_foreign_drain(fleet):
    slurm, ended = fleet.slurm, []
    slurm.run("scontrol", "update", "NodeName=a3-03", "State=DRAIN", "Reason=bad fan")
    slurm.run("salloc", "--no-shell", "-w", "a3-01")
    targets = ("-e", json.dumps({"rollout_targets": {"A3": packages.newer(fleet.folder, "A3")}}))

    result = failed(fleet.play("rollout", *targets, "-e", "rollout_drain_timeout=1"), "Roll INCOMPLETE")
    assert "wave 1/3, A3 sp-2 canary: 1 host (a3-02)" in result.stdout
    assert "a3-01: deferred: busy with job 1, with no known end" in result.stdout
    assert states(fleet) == {"a3-01": "deferred", "a3-02": "done", "a3-03": "done", "head": "no-target"}
    assert list(slurm.states().values()) == [("allocated", "none"), ("idle", "none"), ("drained", "bad fan")]
    assert fleet["a3-01"].events() == []
    approval = ("-e", f"rollout_digest={fleet.saved('rollout-plan')['digest']}")

    def end_the_job():
        wait_for(lambda: slurm.states()["a3-01"][0] == "draining", 600)
        time.sleep(8)
        ended.append(time.time())
        slurm.run("scancel", "1")

    threading.Thread(target=end_the_job, daemon=True).start()
    result = succeeded(fleet.play("rollout", *targets, *approval))
    assert "wave 1/1, A3 sp-1 canary: waiting for job 1 on a3-01" in result.stdout
    assert states(fleet) == {**dict.fromkeys(DOMAINS, "at-target"), "a3-01": "done", "head": "no-target"}
    assert observer.assert_limits_held(fleet, observer.slurm_changes(slurm), 2, DOMAINS, ["a3-03"]) == 2
    assert fleet["a3-01"].events()[0][0] > ended[0]
    assert {fleet[name].versions() for name in DOMAINS} == {packages.NEWER["A3"]}
    assert list(slurm.states().values()) == [*[("idle", "none")] * 2, ("drained", "bad fan")]
    assert set(recap(succeeded(fleet.play("rollout", *targets))).values()) == {0}
