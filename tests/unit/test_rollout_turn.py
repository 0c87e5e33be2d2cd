"""The state machine of a host's turn, and the wave and the drains around it."""

import json
import random
from types import SimpleNamespace

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._rollout.journal import STEP_NAMES, Step, is_unfinished
from plugins.module_utils._slurm import nodes as slurm_nodes
from plugins.plugin_utils._rollout.drains import daemon_sets
from plugins.plugin_utils._rollout.drains.kubernetes import Kubernetes, _must_leave
from plugins.plugin_utils._rollout.drains.scheduler import Node, Scheduler
from plugins.plugin_utils._rollout.host_steps import HostSteps
from plugins.plugin_utils._rollout.journal import advanced, failed, next_step
from plugins.plugin_utils._rollout.report import blame, write_report
from plugins.plugin_utils._rollout.turn import TURNS
from tests.support import PROJECT
from tests.unit.test_rollout_plan import admitted, converged, settings, subject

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
    return HostSteps(TURNS.get(name), one.host, settings(), one.target, lambda *_: {"changed": True}, pytest.fail)


def note(wave, name, step):
    steps = steps_of(wave, name)
    steps.turn.note(step, steps.host, steps.call)


def test_a_step_takes_only_the_hosts_that_have_reached_it(wave):
    steps_of(wave, "n02").take(Step.STAGE)
    assert (wave.going(Step.DRAIN), wave.roll.in_state("running")) == (["n02"], ["n02", "n03"])
    assert (steps_of(wave, "n02").take(Step.RELEASE), wave.going(Step.RELEASE)) == ({"changed": False}, [])
    wave.fail({"n02": "its drain is stuck"})
    with pytest.raises(Refusal, match="its drain is stuck"):
        steps_of(wave, "n02").take(Step.INSTALL)
    assert steps_of(wave, "n02").fail("a task failed") is False
    assert (steps_of(wave, "n02").take(Step.INSTALL), wave.going(Step.DRAIN)) == ({"changed": False}, [])
    assert [TURNS.get("n02").journal[key] for key in ("state", "reason")] == ["failed", "its drain is stuck"]


def test_a_failed_host_stays_out_gets_its_services_back_and_takes_the_blame(wave):
    note(wave, "n02", Step.DONE)
    note(wave, "n03", Step.INSTALL)
    assert steps_of(wave, "n03").fail("the installer exited with 1") is True
    assert TURNS.get("n03").journal["state"] == "running"
    assert steps_of(wave, "n03").fail("no way back") is False
    wave.settle([wave.subjects[name].host for name in ("n02", "n03")])
    assert wave.scheduler.calls == [("hold", {"n03": "failed: the installer exited with 1"}), ("restart", ["n03"])]
    report, _ = write_report(wave.roll, is_over=True)
    ((name, message),) = blame(report).items()
    assert (name, message.partition(". ")[2]) == (
        "n03",
        "n03: failed: the installer exited with 1; the rollback failed: no way back",
    )
    report["hosts"]["n03"]["state"] = "deferred"
    assert blame(report) == {}


def test_a_host_gets_no_jobs_before_its_services_run(wave):
    wave.scheduler.starting = {"n02": "a ready pod"}
    assert wave.release(["n02", "n03"])[1] == {"n02": "waited 0 s (rollout_release_timeout) for a ready pod"}
    assert wave.scheduler.calls[-1] == ("release", ["n03"])


def slurm_reads(sinfo, squeue="", jobs_of=()):
    def run(program, _arguments):
        return SimpleNamespace(checked=lambda: SimpleNamespace(stdout=sinfo if program.endswith("sinfo") else squeue))

    runner = SimpleNamespace(files=SimpleNamespace(program=lambda path, *_: path), run=run)
    return slurm_nodes.update(runner, {}, [], list(jobs_of), check_mode=True)["nodes"]


@pytest.mark.parametrize(
    ("flags", "reason", "in_service", "foreign"),
    [
        *((flags, "none", True, False) for flags in ("idle+maintenance+reserved", "idle+blocked", "mixed+planned")),
        ("idle+maintenance+not_responding", "none", False, False),
        ("down+not_responding", "Not responding", False, False),
        ("mixed+reboot_requested", "reboot requested", False, False),
        ("mixed+reboot_requested", "new BIOS", False, True),
        ("idle+fail+maintenance", "bad DIMM", False, True),
        ("down+drain+not_responding", "Not responding", False, True),
        ("down+maintenance", "bad PSU", False, True),
    ],
)
def test_a_slurm_node_is_judged_by_its_flags(flags, reason, in_service, foreign):
    node = slurm_reads(f"n01|maint|{flags}|(null)|Unknown|{reason}\n")["n01"]
    assert (node["in_service"], node["foreign"]) == (in_service, foreign)


@pytest.mark.parametrize(
    ("gres", "npus"), [("(null)", None), ("gpu:2", None), ("npu", 1), ("nic:2,npu:a:3(S:0,1),npu:310:4(S:1)", 7)]
)
def test_slurm_hands_out_the_npus_of_every_type(gres, npus):
    assert slurm_reads(f"n01|idle|idle|{gres}|Unknown|none\n")["n01"]["npus"] == npus


def test_a_slurm_job_is_found_on_each_node_of_its_list():
    names = ["r1n08", "r2n10", "r2n11", "r2n12", "r1n8", "login"]
    sinfo = "".join(f"{name}|idle|idle|(null)|Unknown|none\n" for name in names)
    squeue = "7|RUNNING|0:05|r[1-2]n[08-10,12],login\n8_1|RUNNING|UNLIMITED|r1n08\n9|COMPLETING|1:00|\n"
    nodes = slurm_reads(sinfo, squeue, names)
    assert [node.get("jobs") for node in nodes.values()] == [
        {"7": 5, "8_1": None},
        {"7": 5},
        None,
        {"7": 5},
        None,
        {"7": 5},
    ]


def test_a_drain_waits_for_a_service_too_but_only_a_job_makes_a_node_busy():
    def pod(name, owner, phase="Running", limits=()):
        metadata = {"namespace": "a", "name": name, "ownerReferences": [{"kind": owner}]}
        spec = {"containers": [{"resources": {"limits": limits}}]}
        return {"metadata": metadata, "spec": spec, "status": {"phase": phase}}

    pods = {
        "n01": [pod("plugin", "DaemonSet"), pod("done", "Job", "Succeeded")],
        "n02": [pod("dns", "ReplicaSet")],
        "n03": [pod("serve", "ReplicaSet", "Pending", {"huawei.com/Ascend910": 1})],
    }
    drain = Kubernetes({}, None)
    drain._api = SimpleNamespace(items=lambda _path, **asked: pods[asked["fieldSelector"].partition("=")[2]])
    assert [pod["metadata"]["name"] for own in pods.values() for pod in filter(_must_leave, own)] == ["dns", "serve"]
    assert drain.jobs(list(pods)) == {"n03": "pod a/serve"}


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
