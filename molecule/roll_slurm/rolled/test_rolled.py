import json
import threading
import time

from tests.integration.outputs import failed, recap, states, succeeded
from tests.lab import observer, packages
from tests.lab.daemon import wait_for

DOMAINS = {"a3-01": 1, "a3-02": 2, "a3-03": 2}


def test_a_roll_waits_for_jobs_and_leaves_a_foreign_drain(fleet):
    slurm, ended = fleet.slurm, []
    slurm.run("scontrol", "update", "NodeName=a3-03", "State=DRAIN", "Reason=bad fan")
    slurm.run("salloc", "--no-shell", "-w", "a3-01")
    targets = ("-e", json.dumps({"rollout_targets": {"A3": packages.newer(fleet.folder, "A3")}}))

    failed(fleet.play("rollout", *targets, "-e", "rollout_drain_timeout=1"), "a3-01 failed, and rollout_max_failed")
    reason = "npufleet: failed: the drain waited 1 s (rollout_drain_timeout) for job 1"
    assert list(slurm.states().values()) == [("draining", reason), ("idle", "none"), ("drained", "bad fan")]
    assert [host.events() for host in fleet] == [[]] * 4

    def end_the_job():
        wait_for(lambda: "resumed" in slurm.states()["a3-01"][1], 600)
        time.sleep(8)
        ended.append(time.time())
        slurm.run("scancel", "1")

    threading.Thread(target=end_the_job, daemon=True).start()
    result = succeeded(fleet.play("rollout", *targets))
    assert "wave 1/3, A3 sp-1 canary resumed: waiting for job 1 on a3-01" in result.stdout
    assert states(fleet) == {**dict.fromkeys(DOMAINS, "done"), "head": "no-target"}
    assert observer.assert_limits_held(fleet, observer.slurm_changes(slurm), 2, DOMAINS, ["a3-03"]) == 2
    assert fleet["a3-01"].events()[0][0] > ended[0]
    assert {fleet[name].versions() for name in DOMAINS} == {packages.NEWER["A3"]}
    assert list(slurm.states().values()) == [*[("idle", "none")] * 2, ("drained", "bad fan")]
    assert set(recap(succeeded(fleet.play("rollout", *targets))).values()) == {0}
