"""The state machine of a host's turn, and the wave and the drains around it."""

import json
import random
from types import SimpleNamespace

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._rollout.journal import STEP_NAMES, Step, is_unfinished
from plugins.module_utils._slurm import nodes as slurm_nodes
from plugins.plugin_utils._rollout.drains import daemon_sets
from plugins.plugin_utils._rollout.drains.scheduler import Node, Scheduler
from plugins.plugin_utils._rollout.host_steps import HostSteps
from plugins.plugin_utils._rollout.journal import advanced, failed, next_step
from plugins.plugin_utils._rollout.report import blame, write_report
from plugins.plugin_utils._rollout.turn import Turn
from tests.support import PROJECT
from tests.unit.test_rollout_plan import admitted, converged, subject

STORED = json.loads((PROJECT / "tests/stored/rollout-journal-schema-1.json").read_text())


@pytest.fixture
def a2(lab):
    return lambda name="n01": lab("A2", name, cards=[0], addressed=True)


def walk(journal, roll_id, one):
    """Each step that a roll takes, with the journal that it leaves."""
    heading, step = {**STORED, "roll": {**STORED["roll"], "id": roll_id}}, None
    while step is not Step.DONE:
        step = next_step(journal, roll_id, one.host, one.target)
        journal = json.loads(json.dumps(advanced(journal, step, heading, one.host)[0]))
        yield step.value, journal


def test_a_turn_that_the_first_release_left_at_any_step_is_finished(a2):
    due, sound = subject(a2()), subject(converged(a2("n02")))
    for step in STEP_NAMES[:-1]:
        for state, one in (("running", due), ("running", sound), ("failed", due), ("failed", sound)):
            steps, journals = zip(*walk({**STORED, "step": step, "state": state}, "new", one), strict=True)
            was_gated = one is sound and state == "running" and step in ("release", "soak")
            assert list(steps) == STEP_NAMES[4 if was_gated else 0 :]
            assert (journals[-1]["state"], journals[-1]["before"] == STORED["before"]) == ("done", step != "stage")


def test_no_series_of_kills_and_failures_releases_a_host_without_its_gate_or_forgets_it(a2):
    one, dice = subject(converged(a2())), random.Random(1)
    for _ in range(30):
        journal, is_gated, is_out = None, False, False
        for attempt in range(6):
            earlier = None
            for step, journal in walk(journal, f"r{attempt}", one):  # noqa: B020
                is_gated = earlier == "converge" or (is_gated and step in ("release", "soak", "done"))
                is_out, earlier = step != "done" and (is_out or step == "drain"), step
                assert is_gated or step in STEP_NAMES[:4]
                assert is_unfinished(journal) == is_out
                if dice.random() < 0.25:
                    break
            if step != "done" and dice.random() < 0.3:
                journal, is_gated = failed(journal, "a reason"), False


class Cluster(Scheduler):
    knows_nodes = True
    starting, calls = {}, []

    def nodes(self):
        return {name: Node(name, in_service=True) for name in ("n01", "n02", "n03")}

    def hold(self, reasons, is_failure):
        self.calls.append(("hold", dict(reasons)))

    def restart(self, names):
        self.calls.append(("restart", list(names)))
        return self.starting

    def release(self, names):
        self.calls.append(("release", list(names)))


@pytest.fixture
def wave(a2, tmp_path):
    """n02 and n03 are admitted."""
    subjects = [subject(a2(name), node=Node(name, True)) for name in ("n01", "n02", "n03")]
    limits = {"rollout_rollback": True, "rollout_release_timeout": 0, "npufleet_report_dir": str(tmp_path)}
    running = admitted(*subjects, scheduler=Cluster, **limits)
    running.subjects, running.scheduler.calls = {one.host.name: one for one in subjects}, []
    return running


def steps_of(wave, name):
    one = wave.subjects[name]
    return HostSteps(Turn.load(name), one.host, one.target, lambda *_: {"changed": True})


def note(wave, name, step):
    steps = steps_of(wave, name)
    steps.turn.note(step, steps.host, steps.call)


def test_a_step_takes_only_the_hosts_that_have_reached_it(wave):
    steps_of(wave, "n02").take(Step.STAGE)
    assert (wave.going(Step.DRAIN), wave.going(None)) == (["n02"], ["n02", "n03"])
    assert (steps_of(wave, "n02").take(Step.RELEASE), wave.going(Step.RELEASE)) == ({}, [])
    wave.fail({"n02": "its drain is stuck"})
    with pytest.raises(Refusal, match="its drain is stuck"):
        steps_of(wave, "n02").take(Step.INSTALL)
    assert steps_of(wave, "n02").fail("a task failed") == {"rolls_back": False}
    assert (steps_of(wave, "n02").take(Step.INSTALL), wave.going(Step.DRAIN)) == ({}, [])
    assert [Turn.load("n02").journal[key] for key in ("state", "reason")] == ["failed", "its drain is stuck"]


def test_a_failed_host_stays_out_gets_its_services_back_and_takes_the_blame(wave):
    note(wave, "n02", Step.DONE)
    note(wave, "n03", Step.INSTALL)
    assert steps_of(wave, "n03").fail("the installer exited with 1") == {"rolls_back": True}
    assert Turn.load("n03").journal["state"] == "running"
    assert steps_of(wave, "n03").fail("no way back") == {"rolls_back": False}
    wave.settle([wave.subjects[name].host for name in ("n02", "n03")])
    assert wave.scheduler.calls == [("hold", {"n03": "failed: the installer exited with 1"}), ("restart", ["n03"])]
    report, _ = write_report(wave.roll, is_over=True)
    ((name, message),) = blame(report, ["n01", "n02", "n03"]).items()
    assert (name, message.partition(". ")[2]) == (
        "n03",
        "n03: failed: the installer exited with 1; the rollback failed: no way back",
    )
    assert list(blame(report, ["n02", "n01"])) == ["n01"]


def test_a_host_gets_no_jobs_before_its_services_run(wave):
    wave.scheduler.starting = {"n02": "a ready pod"}
    assert wave.release(["n02", "n03"])[1] == {"n02": "waited 0 s (rollout_release_timeout) for a ready pod"}
    assert wave.scheduler.calls[-1] == ("release", ["n03"])


@pytest.mark.parametrize(
    ("line", "in_service"),
    [
        *((f"{state}|none", True) for state in ("idle", "maint", "blocked", "allocated$", "mixed$", "mixed-")),
        *((line, False) for line in ("maint*|none", "maint|bad DIMM", "down$|bad PSU", "drained$|x", "reboot^|none")),
    ],
)
def test_a_reservation_or_a_block_leaves_a_slurm_node_in_service(line, in_service):
    answer = SimpleNamespace(status=0, stdout=f"n01|{line}\n")
    runner = SimpleNamespace(files=SimpleNamespace(program=lambda *_: "sinfo"), run=lambda *_, **__: answer)
    assert slurm_nodes.update(runner, {}, [], [], check_mode=True)["nodes"]["n01"]["in_service"] == in_service


def daemon_set(name, **spec):
    return {"metadata": {"namespace": "a", "name": name}, "spec": {"template": {"spec": spec}}}


def test_a_daemonset_is_stopped_only_by_a_label_that_stops_no_other():
    term = {"matchExpressions": [{"key": "worker", "operator": "In", "values": ["dls"]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    known = [
        daemon_set("plugin", nodeSelector={"kubernetes.io/os": "linux", "worker": "dls", "accelerator": "910"}),
        daemon_set("plugin-310", nodeSelector={"accelerator": "310"}),
        daemon_set("exporter", nodeSelector={"worker": "dls"}),
        daemon_set("noded", affinity=affinity),
        daemon_set("network", nodeSelector={"feature.node.kubernetes.io/pci": "true"}),
    ]
    assert daemon_sets.switches(["a/plugin"], known) == {"a/plugin": ("accelerator", "910")}
    for named, cause in (
        (["a/plugin", "a/exporter"], "the label worker would stop a/exporter, but also a/noded"),
        (["a/network"], "a/network needs a label of the site's own"),
        (["plugin"], "there is no DaemonSet plugin"),
    ):
        with pytest.raises(Refusal, match=cause):
            daemon_sets.switches(named, known)


def test_a_label_is_restored_unless_someone_has_changed_it():
    node = {"metadata": {"name": "n01", "labels": {"one": "1", "two": "2"}, "annotations": {}}}
    for running in ({"a/plugin": ("one", "1")}, {"a/plugin": ("one", "1"), "a/exporter": ("two", "2")}):
        for part, values in daemon_sets.stopping(running, node)["metadata"].items():
            node["metadata"][part].update(values)
    assert daemon_sets.stopping(running, node) is None
    assert daemon_sets.restarting(node) == {"metadata": {"labels": {"one": "1", "two": "2"}}}
    node["metadata"]["labels"]["two"] = "theirs"
    assert daemon_sets.restarting(node) == {"metadata": {"labels": {"one": "1"}}}
    node["metadata"]["annotations"][daemon_sets.STOPPED] = "[]"
    with pytest.raises(Refusal, match="of the Node n01 is damaged"):
        daemon_sets.restarting(node)
