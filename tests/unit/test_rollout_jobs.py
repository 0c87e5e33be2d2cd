"""A roll works around jobs: in a simulated cluster with its own clock, and through the role's task files."""

import json
import math
import random
import time
from types import SimpleNamespace

import pytest

from plugins.module_utils._slurm.nodes import _seconds_left
from plugins.plugin_utils._fleet import waiting
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._kubernetes.api import ApiError
from plugins.plugin_utils._rollout import locks, running_wave
from plugins.plugin_utils._rollout.drains.kubernetes import Kubernetes
from plugins.plugin_utils._rollout.drains.scheduler import Node, Occupation, Scheduler
from plugins.plugin_utils._rollout.journal import deferred
from plugins.plugin_utils._rollout.lineup import Lineup
from plugins.plugin_utils._rollout.roll import Roll
from plugins.plugin_utils._rollout.running_wave import RunningWave
from plugins.plugin_utils._rollout.turn import TURNS, Turn
from plugins.plugin_utils._rollout.waves import Candidate, plan_waves
from tests.integration.outputs import states
from tests.lab import faults
from tests.sequence import LabSequence
from tests.unit.test_rollout_plan import settings
from tests.unit.test_rollout_sequence import A2, COMMON, JOURNAL, task_file
from tests.unit.test_rollout_turn import STORED

ORDER, TIMEOUT, INSTALL = ["A2", "A3"], 600, 100


class Cluster(Scheduler):
    """`ends` says when each node's job ends. With the chance `churn`, a node in service gets a job at each look."""

    knows_nodes = True

    def __init__(self, hosts, ends, budget, seed=0, churn=0, broken=()):
        self.hosts, self.ends, self.budget = {one.name: one for one in hosts}, ends, budget
        self.dice, self.churn, self.broken = random.Random(seed), churn, broken
        self.now, self.held, self.changed, self.failed = 1.0, set(), {}, set()

    def sleep(self, seconds):
        self.now += seconds

    def nodes(self):
        for name in sorted(set(self.hosts) - self.held - set(self.drain(self.hosts))):
            if self.dice.random() < self.churn:
                self.ends[name] = self.now + self.dice.choice([50, 400, math.inf])
        return {name: Node(name, name not in self.held) for name in self.hosts}

    def occupations(self, names):
        return {name: Occupation("job 1", self.ends[name] - self.now) for name in self.drain(names)}

    def drain(self, names):
        return {name: "job 1" for name in names if self.ends.get(name, 0) > self.now}

    def hold(self, reasons, is_failure):
        self.held |= set(reasons)
        assert len(self.held) <= self.budget
        assert len({(self.hosts[name].generation, self.hosts[name].domain) for name in self.held - self.failed}) <= 1

    def release(self, names):
        self.held -= set(names)

    def change(self, names):
        assert set(names) <= self.held - set(self.drain(names)) - set(self.changed)
        for generation in {self.hosts[name].generation for name in names}:
            earlier = [name for name in self.changed if self.hosts[name].generation == generation]
            assert earlier[0] not in self.broken if earlier else len(names) == 1, "only a canary, until it has passed"
        self.changed.update(dict.fromkeys(names, self.now))
        self.failed |= set(names) & set(self.broken)
        self.now += INSTALL * bool(names)


def take_wave(roll, cluster, among):
    """Does for a wave what the task files do."""
    names = RunningWave(roll, cluster).admit({"n0": {"lock": roll.lock}}, among)
    wave = RunningWave(roll, cluster)
    for name in names:
        with TURNS.changing(name) as turn:
            turn.journal = {**STORED, "roll": roll.lock, "step": "drain", "state": "running"}
    wave.drain(wave.hold(wave.going(running_wave.Step.DRAIN))[1])
    cluster.change(empty := wave.going(running_wave.Step.DRAIN))
    for turn in wave.returning():
        cluster.release([turn.name])
        turn.journal = deferred(turn.journal, turn.busy)
        turn.save()
    for name in empty:
        with TURNS.changing(name) as turn:
            turn.journal["step"], turn.failure = ("install", "it broke") if name in cluster.broken else ("done", None)
    cluster.release(set(empty) - set(cluster.broken))
    wave.settle([Host(name, failure="not probed") for name in names])


@pytest.fixture
def rolled(monkeypatch):
    def run(cluster, max_failed=0):
        clock = SimpleNamespace(monotonic=lambda: cluster.now, sleep=cluster.sleep)
        for module in (waiting, running_wave):
            monkeypatch.setattr(module, "time", clock)
        hosts = cluster.hosts.values()
        records = {one.name: {**STORED["record"], "generation": one.generation, "domain": one.domain} for one in hosts}
        waves = plan_waves(list(hosts), ORDER, cluster.budget, 0)
        plan = {"waves": waves, "hosts": records, "down": [], "max_unavailable": cluster.budget}
        roll = Roll(
            {**plan, "max_failed": max_failed}, own, locks.new_lock(["n0"], []), {n: n for n in records}, Lineup(ORDER)
        )
        for one in hosts:
            Turn(one.name, "", one.generation, False, {}, {"roll": roll.lock}, None, True).save()
        for among in (*(wave["hosts"] for wave in waves), None):
            roll.lineup.may_wait, roll.has_more = among is None, True
            while roll.has_more:
                take_wave(roll, cluster, among or list(records))
                assert len(roll.waves) <= 4 * len(records), "it ends"
        assert cluster.held == cluster.failed, "only a host that has failed stays out"
        return roll

    own = settings(rollout_drain_timeout=TIMEOUT)
    return run


def test_any_jobs_leave_the_budget_the_domains_and_the_canary_intact(rolled):
    seen = set()
    for seed in range(80):
        dice = random.Random(seed)
        hosts = [Candidate(f"n{n}", dice.choice(ORDER), dice.choice("xy")) for n in range(dice.randint(1, 14))]
        share, churn = dice.choice([0, 0.4, 1]), dice.choice([0, 0, 0.2])
        ends = {one.name: dice.choice([30, 300, 900, 2000, math.inf]) for one in hosts if dice.random() < share}
        broken = [one.name for one in hosts if dice.random() < 0.06]
        cluster = Cluster(hosts, dict(ends), dice.randint(2, 6), seed, churn, broken)
        roll = rolled(cluster, max_failed=dice.randint(0, 1))
        assert (set(roll.in_state("failed")), roll.in_state("running")) == (cluster.failed, [])
        assert set(roll.in_state("done", "failed")) == set(cluster.changed)
        if not cluster.failed:
            left = set(cluster.hosts) - set(cluster.changed)
            assert set(roll.in_state("deferred")) == left
            assert churn or left == set(cluster.drain(left)), "a host whose job has ended has had its chance"
        if not (ends or churn or broken):
            assert roll.waves == roll.plan["waves"]
        seen |= {outcome["state"] for outcome in roll.outcomes.values()}
    assert seen == {"done", "failed", "deferred"}


def test_idle_hosts_of_every_domain_go_before_the_busy_ones_which_go_by_their_ends(rolled):
    hosts = [Candidate(f"n{n}", "A2", domain) for n, domain in enumerate("xxxyyz")]
    cluster = Cluster(hosts, {"n0": math.inf, "n1": 900, "n3": 700}, budget=1)
    roll = rolled(cluster)
    assert (list(cluster.changed), cluster.changed["n5"]) == (["n2", "n4", "n5", "n3", "n1"], 1 + 2 * INSTALL)
    assert roll.outcomes["n0"]["reason"] == "busy with job 1, with no known end"


def test_an_empty_host_waits_only_a_minute_for_its_wave_and_the_others_go_on_draining(rolled):
    cluster = Cluster([Candidate(f"n{n}", "A2") for n in range(3)], {"n1": 150, "n2": 650}, budget=2)
    roll = rolled(cluster)
    assert [wave["hosts"] for wave in roll.waves] == [["n0"], ["n1", "n2"], ["n2"]]
    assert 210 <= cluster.changed["n1"] <= 240


def test_a_stop_puts_back_a_host_that_was_still_draining(rolled):
    cluster = Cluster([Candidate(f"n{n}", "A2") for n in range(3)], {"n1": 150, "n2": 650}, 2, broken=["n1"])
    assert rolled(cluster).outcomes["n2"]["reason"] == "the roll stopped while it waited for job 1"


def test_jobs_that_never_end_cost_three_timeouts_however_many_they_are(rolled):
    hosts = [Candidate(f"n{n}", "A2") for n in range(12)]
    cluster = Cluster(hosts, {one.name: math.inf for one in hosts}, budget=4)
    assert (len(rolled(cluster).in_state("deferred")), cluster.now) == (12, 1 + 3 * TIMEOUT)


def test_slurms_time_left_is_read_in_each_of_its_forms():
    dice = random.Random(1)
    for seconds in (int(10 ** dice.uniform(0, 7)) for _ in range(200)):
        days, clock = seconds // 86400, time.strftime("%H:%M:%S", time.gmtime(seconds))
        text = f"{days}-{clock}" if days else clock.removeprefix("00:").removeprefix("0")
        assert [_seconds_left(state, text) for state in ("RUNNING", "SUSPENDED", "COMPLETING")] == [seconds, None, 0]
    assert {_seconds_left("RUNNING", text) for text in ("UNLIMITED", "NOT_SET", "INVALID", "", "1-2", "5")} == {None}


def test_a_node_is_busy_until_the_last_deadline_of_its_pods_or_their_jobs():
    started = {"startTime": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 3600))}

    def pod(job, **spec):
        owner = {"apiVersion": "batch/v1", "kind": "Job", "name": job}
        metadata = {"namespace": "a", "name": job, "ownerReferences": [owner]}
        return {"metadata": metadata, "spec": {"containers": [], **spec}, "status": started}

    def get(path):
        if path != "/apis/batch/v1/namespaces/a/jobs/short":
            raise ApiError("forbidden", 403)
        return {"spec": {"activeDeadlineSeconds": 7200}, "status": started}

    pods = {
        "n01": [pod("short", activeDeadlineSeconds=90_000)],
        "n02": [pod("short"), pod("hidden", activeDeadlineSeconds=10_800)],
        "n03": [pod("short"), pod("hidden")],
    }
    drain = Kubernetes({}, None)
    drain._api = SimpleNamespace(get=get, items=lambda _path, **asked: pods[asked["fieldSelector"].partition("=")[2]])
    ends = [found.seconds for found in drain.occupations(list(pods)).values()]
    assert ends == pytest.approx([3600, 7200, math.inf], abs=60)


def hooked(fleet):
    words = ("drain", "before", "after", "release")
    line = "hook: {{ inventory_hostname }} "
    files = {f"rollout_{word}_tasks": task_file(fleet, f"{word}.yml", "debug", line + word) for word in words}
    return {**files, "rollout_drain": "tasks", "driver_idle_timeout": 0, "rollout_lock_hosts": ["n01"]}


def hooks_of(run):
    return [line.removeprefix("hook: ") for line in run.said if line.startswith("hook: ")]


def end_the_job(host):
    with host.changing_chip(0) as chip:
        chip["pids"] = []


@pytest.mark.slow
def test_a_canary_that_gets_a_job_is_replaced_and_put_back_even_after_a_kill(fleet_of):
    fleet = fleet_of({"n01": A2, "n02": A2}, all=COMMON)
    run, variables = LabSequence(fleet), hooked(fleet)
    assert run.playbook("rollout_plan", **variables) == {}
    variables["rollout_digest"] = fleet.saved("rollout-plan")["digest"]

    class Killed(LabSequence):
        def module(self, host, name, arguments):
            journal = arguments.get("journal") or {}
            if journal.get("step") == "drain":
                faults.plant(fleet[host], {"busy_npu": 0})
            if journal.get("state") == "deferred":
                raise KeyboardInterrupt
            return super().module(host, name, arguments)

    with pytest.raises(KeyboardInterrupt):
        Killed(fleet).play("rollout", **variables)
    variables["rollout_take_over"] = json.loads(fleet["n01"].read(JOURNAL))["roll"]["id"]
    assert list(run.play("rollout", **variables)) == ["n01"]
    assert states(fleet) == {"n01": "deferred", "n02": "done"}
    assert hooks_of(run) == [
        f"{name} {word}" for name in ("n01", "n02") for word in ("drain", "before", "after", "release")
    ]
    assert "Roll INCOMPLETE: 1 deferred, 1 done. n01: deferred: busy with process 4242" in run.output()
    assert json.loads(fleet["n02"].read(JOURNAL))["canary"]
    assert run.play("transport", limit="n01", check=True) == {}

    end_the_job(fleet["n01"])
    assert run.play("rollout", **variables) == {}


@pytest.mark.slow
def test_a_plan_puts_a_host_with_a_process_last_and_says_why(fleet_of):
    fleet = fleet_of({"n01": {**A2, "faults": {"busy_npu": 0}}, "n02": A2}, all=COMMON)
    run = LabSequence(fleet)
    assert run.playbook("rollout_plan") == {}
    assert [wave["hosts"] for wave in fleet.saved("rollout-plan")["waves"]] == [["n02"], ["n01"]]
    assert "n01: busy with process 4242" in run.output()


@pytest.mark.slow
def test_a_busy_host_that_an_earlier_roll_has_changed_stays_out(fleet_of):
    fleet = fleet_of({"n01": {**A2, "faults": {"busy_npu": 0}}}, all=COMMON)
    fleet["n01"].write(JOURNAL, json.dumps({**STORED, "step": "install", "state": "failed"}))
    run = LabSequence(fleet)
    run.play("rollout", **hooked(fleet))
    assert (states(fleet), hooks_of(run)) == ({"n01": "failed"}, ["n01 drain", "n01 before"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("message", "state"),
    [
        ("The command action failed to execute in the expected time frame (3600) and was terminated", "deferred"),
        ("Task failed: Timed out after 3600 second(s).", "deferred"),
        ("the scheduler refuses", "failed"),
    ],
)
def test_the_sites_drain_is_undone_only_if_it_ran_out_of_time(fleet_of, message, state):
    fleet = fleet_of({"n01": A2}, all=COMMON)
    run = LabSequence(fleet)
    run.play("rollout", **{**hooked(fleet), "rollout_drain_tasks": task_file(fleet, "stuck.yml", "fail", message)})
    assert (states(fleet), set(hooks_of(run))) == ({"n01": state}, {"n01 release"} if state == "deferred" else set())
