"""The node check's answers to its schedulers: the budget, the job's leftovers, and what repair makes of them."""

import json
import random
import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._host.files import HostFiles
from plugins.module_utils._repair.records import CHECK_MARK_PATH
from plugins.plugin_utils._check import claims, visit
from plugins.plugin_utils._check.callers import DETECTOR, EPILOG, HEALTH_CHECK, NHC, PROLOG, Caller
from plugins.plugin_utils._check.claims import Row
from plugins.plugin_utils._check.leftovers import EndedJob
from plugins.plugin_utils._check.sight import TOO_SLOW, Sight
from plugins.plugin_utils._check.slurm import held_by
from plugins.plugin_utils._check.taking_out import BlockedNode, withdraw
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._repair.takeover import as_taken_over
from plugins.plugin_utils._rollout.drains.scheduler import Node
from tests.lab.host import LabHost
from tests.support import PROJECT, probe
from tests.unit.test_repair import Site

STORED = (PROJECT / "tests/stored/check-mark-schema-1.json").read_text()
SERVING = Row("npu:8", False, "none", "")
SETTINGS = {"node_check_drain": True, "node_check_max_drained": "10%", "node_check_timeout": 0.01}


def sight_of(*rules, severity="fail"):
    found = [{"rule": rule, "severity": severity, "message": "Sick", "evidence": {"n": ["here"]}} for rule in rules]
    return Sight(Host("n"), found, [])


class Controller:
    """One node's clients of a Slurm in memory. `turn` is called before each request."""

    are_installed = True

    def __init__(self, nodes, name=0, turn=lambda: None):
        self.nodes, self.name, self.turn = nodes, name, turn

    def rows(self):
        self.turn()
        return self.nodes[self.name], [row for name, row in enumerate(self.nodes) if name != self.name]

    def own_row(self):
        return self.rows()[0]

    def update(self, *settings):
        self.turn()
        given = {key.lower(): value for key, __, value in (one.partition("=") for one in settings)}
        state = {"is_out": given.pop("state") == "DRAIN"} if "state" in given else {}
        self.nodes[self.name] = self.nodes[self.name]._replace(**given, **state)


def take_out(folder, slurm, *rules, caller=PROLOG, **settings):
    files = HostFiles(str(folder))
    return BlockedNode(Caller(caller), files, {**SETTINGS, **settings}, slurm, sight_of(*rules)).take_out()


def interleave(works, rng):
    """Runs the works at once. Each calls its argument before a step, and the seed says whose step is next."""
    batons, paused = [threading.Semaphore(0) for __ in works], threading.Semaphore(0)
    live = list(range(len(works)))

    def run(number):
        def turn():
            paused.release()
            batons[number].acquire()

        try:
            turn()
            works[number](turn)
        finally:
            live.remove(number)
            paused.release()

    for number in range(len(works)):
        threading.Thread(target=run, args=(number,), daemon=True).start()
        paused.acquire()
    while live:
        # Some nodes run far ahead of the others.
        batons[rng.choice(live[: rng.randint(1, len(live))])].release()
        paused.acquire()


def test_no_order_of_steps_takes_out_more_than_the_budget(tmp_path):
    counts = set()
    for seed in range(120):
        rng = random.Random(seed)
        nodes, limit = [SERVING] * rng.randint(4, 7), rng.randint(1, 3)

        def work_of(name, nodes=nodes, limit=limit):
            return lambda turn: take_out(tmp_path, Controller(nodes, name, turn), "a", node_check_max_drained=limit)

        interleave([work_of(name) for name in range(len(nodes))], rng)
        assert all("npufleet-check a " in row.comment for row in nodes)
        counts.add(limit - sum(row.is_out for row in nodes))
    assert counts == {0, 1, 2, 3}


def claimant(*rules, age=0, **fields):
    return SERVING._replace(comment=claims.with_claim("", rules, time.time() - age), **fields)


@pytest.mark.parametrize(
    ("others", "limit", "goes"),
    [
        ([], "10%", True),
        ([claimant("a")], "10%", False),
        ([claimant("a")] * 2, "10%", False),
        ([claimant("a"), *[SERVING] * 3], "10%", True),
        ([claimant("a"), *[SERVING] * 3], 1, False),
        ([SERVING] * 3, 0, False),
        ([*[claimant("a")] * 3, *[SERVING] * 36], "10%", True),
        ([*[claimant("a")] * 3, *[SERVING._replace(gres="")] * 36], "10%", False),
        ([claimant("b")] * 4, 1, True),
        ([claimant("a", gres="npu:4")], 1, True),
        ([claimant("a", age=4000)], 1, True),
        ([claimant("a", age=4000, is_out=True, reason="Epilog error")], 1, False),
        ([SERVING._replace(is_out=True, reason="Epilog error")], 1, True),
        ([SERVING._replace(is_out=True, reason="npufleet-check: b, a: Sick")], 1, False),
        ([SERVING._replace(is_out=True, reason="NHC: npufleet-check: a: Sick")], 1, False),
        ([claimant("a", is_out=True, reason="npufleet-quarantine: a: Sick")], 1, True),
        ([claimant("a", is_out=True, reason="npufleet: roll")], 1, True),
    ],
)
def test_who_uses_the_budget(tmp_path, others, limit, goes):
    nodes = [SERVING, *others]
    answer = take_out(tmp_path, Controller(nodes), "a", node_check_max_drained=limit)
    assert (answer.status, nodes[0].is_out, "Not drained" in answer.text) == (goes, goes, not goes)


def test_a_cause_of_its_own_takes_out_a_node_that_has_the_common_one_too(tmp_path):
    nodes = [SERVING, *[claimant("a")] * 4]
    assert take_out(tmp_path, Controller(nodes), "a", "b").status == 1
    assert nodes[0].reason == "npufleet-check: a, b: Sick (here)"


def silent():
    raise Refusal("`sinfo` did not answer")


@pytest.mark.parametrize("caller", [PROLOG, EPILOG, HEALTH_CHECK, NHC])
def test_each_caller(tmp_path, caller):
    nodes = [SERVING]
    assert take_out(tmp_path, Controller(nodes), "a", caller=caller).status == 1
    assert nodes[0].is_out == (caller != NHC)

    nodes = [held := SERVING._replace(is_out=True, reason="bad DIMM"), *[claimant("a")] * 4]
    assert take_out(tmp_path, Controller(nodes), "a", caller=caller).status == 1
    assert nodes[0] == held

    answer = take_out(tmp_path, Controller([SERVING], turn=silent), "a", caller=caller)
    assert (answer.status, "Not drained, since Slurm has not" in answer.text) == (caller == HEALTH_CHECK, True)

    assert take_out(tmp_path, SimpleNamespace(are_installed=False), "a", caller=caller).status == 1
    mark = json.loads((tmp_path / CHECK_MARK_PATH[1:]).read_text())
    assert len(mark["failed_at"]) == (caller in (PROLOG, EPILOG))


def test_a_health_check_without_consent_asks_nothing_of_slurm(tmp_path):
    answer = take_out(tmp_path, None, "a", caller=HEALTH_CHECK, node_check_drain=False)
    assert answer == (1, "FAIL a: Sick: here. Not drained, since that needs node_check_drain: true")


@given(st.text(), st.booleans())
def test_a_claim_leaves_the_sites_comment_as_it_was(comment, twice):
    claimed = claims.with_claim(comment, ["a", "b-c"], 5)
    claimed = claims.with_claim(claimed, ["a", "b-c"], 7) if twice else claimed
    assert SERVING._replace(comment=claimed).rules(9) == {"a", "b-c"}
    assert claims.without_claim(claimed) == comment


def test_only_a_node_in_service_withdraws_its_claim(tmp_path):
    nodes, mark = [SERVING], tmp_path / CHECK_MARK_PATH[1:]
    take_out(tmp_path, Controller(nodes), "a")
    for turn, is_out in ((lambda: None, True), (silent, False)):
        nodes[0] = before = nodes[0]._replace(is_out=is_out)
        withdraw(Caller(EPILOG), HostFiles(str(tmp_path)), Controller(nodes, turn=turn))
        assert (nodes[0], mark.exists()) == (before, True)
    withdraw(Caller(EPILOG), HostFiles(str(tmp_path)), Controller(nodes))
    assert (nodes[0].comment, mark.exists()) == ("", False)


SICK, LEFT, WELL, UNSURE = sight_of("a"), sight_of("npu-busy"), sight_of(), sight_of("b", severity="unknown")


@pytest.mark.parametrize(
    ("caller", "looks", "settled"),
    [
        (PROLOG, [WELL], WELL),
        (None, [SICK], SICK),
        (PROLOG, [UNSURE, WELL], WELL),
        (PROLOG, [UNSURE, UNSURE], UNSURE),
        (NHC, [SICK, SICK], SICK),
        (NHC, [SICK, UNSURE], SICK),
        (PROLOG, [SICK, replace(UNSURE, own_fault=TOO_SLOW)], SICK),
        (EPILOG, [LEFT, LEFT, LEFT, WELL], WELL),
        (EPILOG, [LEFT] * 4, LEFT),
    ],
)
def test_a_block_is_looked_at_again(monkeypatch, caller, looks, settled):
    left = iter(looks)
    monkeypatch.setattr(visit.Visit, "look", lambda *__: next(left))
    assert visit.Visit(Caller(caller), None, SETTINGS, time.monotonic() + 1).settled_look() is settled
    assert list(left) == []


def test_the_lines_for_the_detector_and_for_nhc():
    assert Caller(DETECTOR).answer("fail", "npu-health: " + "芯" * 40, {}) == (1, "npu-health: " + "芯" * 22)
    assert Caller(DETECTOR).own_fault("broken") == (2, "npufleet-check: broken")
    assert Caller(NHC).answer("fail", "a: it's `x` $(y) *\n", {}).text == "FAIL a: its x (y) n"


# Lines of `scontrol --details show job`, from Slurm 26.05.
JOB = "JobId=1 JobName=job\n   JOB_GRES=npu:{}\n     Nodes={} CPU_IDs=0 Mem=0 GRES={}\n"


@pytest.mark.parametrize(
    ("listing", "held"),
    [
        (JOB.format(1, "n02", "npu:1(IDX:1)"), {1}),
        (JOB.format(6, "m1,n[01-03,7]", "nic:1(IDX:1),npu:910b:3(IDX:0,2-3)"), {0, 2, 3}),
        (JOB.format(2, "n01", "npu:1(IDX:0)") + "     Nodes=n02 CPU_IDs=0 Mem=0 GRES=npu:1(IDX:3)\n", {3}),
        (JOB.format(1, "n02", ""), {0, 1, 2, 3}),
        (JOB.format(1, "n[0-999999999]", "npu:1(IDX:2)"), {2}),
        ("JobId=1 JobName=npu\n   JOB_GRES=(null)\n     Nodes=n02 CPU_IDs=0 Mem=0 GRES=\n", set()),
    ],
)
def test_the_chips_of_a_job(listing, held):
    assert held_by(listing, "n02", "npu", 4) == held


@given(*[st.text("n0129[],-:()IDXpu \n")] * 2)
def test_any_listing_is_read(nodes, gres):
    assert held_by(JOB.format(1, nodes, gres), "n02", "npu", 2) <= {0, 1}


@pytest.fixture(scope="module")
def idle_host(tmp_path_factory):
    lab_host = LabHost.build(tmp_path_factory.mktemp("idle") / "n01", product="A2", cards=[0, 1], ports=False)
    return probe(lab_host, probe_health=True)


SCOPE = "0::/system.slice/slurmstepd.scope"
STEP = {"9/status": "Name:\tslurmstepd\nPPid:\t1\nUid:\t0\t0\n", "9/cmdline": "slurmstepd: [8.batch]\0"}
CHILD = {"5/status": "Name:\tpython\nPPid:\t9\nUid:\t1000\t1000\n"}
UNASKED, SILENT = "Slurm must not be asked", "Slurm does not answer"


def blamed(host, folder, proc, indexes, **chip):
    """The blocking rules after job 7, if NPU 1 is as `chip` says and Slurm gives the job these indexes."""
    for name, text in proc.items():
        (folder / "proc" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "proc" / name).write_text(text)

    def indexes_of(*__):
        assert indexes != UNASKED
        return silent() if indexes == SILENT else indexes

    first, second = host.npu["devices"]
    host = replace(host, npu={**host.npu, "devices": [first, {**second, **chip}]})
    job = EndedJob(HostFiles(str(folder)), SimpleNamespace(indexes_of=indexes_of))
    return [one["rule"] for one in job.add_leftovers(Sight(host, [], [])).blocking]


@pytest.fixture
def _job_7(monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setenv("SLURM_JOB_SLUID", "sAFDMB72C85S00")


@pytest.mark.usefixtures("_job_7")
@pytest.mark.parametrize(
    ("proc", "indexes", "is_blamed"),
    [
        ({}, {1}, True),
        ({}, {0}, False),
        ({}, SILENT, True),
        (STEP, SILENT, False),
        ({**STEP, **CHILD}, UNASKED, False),
        ({**STEP, **CHILD, "9/status": STEP["9/status"].replace("\t0\t0", "\t1000\t1000")}, {1}, True),
        ({"5/environ": "SLURM_JOB_ID=8\0"}, {1}, True),
        ({"5/environ": "SLURM_JOB_ID=7\0"}, {0}, False),
        ({"5/cgroup": f"{SCOPE}/job_8/step_0/user/task_0\n"}, UNASKED, False),
        ({"5/cgroup": f"{SCOPE}/job_77/step_0/user/task_0\n"}, UNASKED, False),
        ({"5/cgroup": f"{SCOPE}/sAFDMB72C85700/step_0\n"}, UNASKED, False),
        ({"5/cgroup": "5:cpu:/\n4:freezer:/slurm/uid_1000/job_8/step_0\n"}, UNASKED, False),
        ({"5/cgroup": f"{SCOPE}/job_7/step_0\n"}, set(), True),
        ({"5/cgroup": f"{SCOPE}/sAFDMB72C85S00/step_0\n"}, set(), True),
        ({"5/cgroup": "0::/user.slice/user-1000.slice/user@1000.service/slurmstepd.scope/job_8\n"}, {1}, True),
    ],
)
def test_whose_process_it_is(idle_host, tmp_path, proc, indexes, is_blamed):
    assert blamed(idle_host, tmp_path, proc, indexes, pids=[5]) == ["npu-busy"] * is_blamed


@pytest.mark.usefixtures("_job_7")
def test_held_memory_and_the_sites_policy(idle_host, tmp_path, monkeypatch):
    def under(**policy):
        return replace(idle_host, settings={**idle_host.settings, **policy})

    assert blamed(idle_host, tmp_path, {}, UNASKED) == []
    assert blamed(idle_host, tmp_path, {}, {1}, memory_used_mib=40000) == ["npu-memory-held"]
    assert blamed(idle_host, tmp_path, {}, {0}, memory_used_mib=40000) == []
    assert blamed(under(gate_severity={"npu-memory-held": "warn"}), tmp_path, {}, {1}, memory_used_mib=40000) == []
    assert blamed(under(gate_skip_rules=["npu-busy"]), tmp_path, {}, UNASKED, pids=[5]) == []
    for named, rules in (("0", []), ("0,1", ["npu-busy"])):
        monkeypatch.setenv("SLURM_JOB_GPUS", named)
        assert blamed(idle_host, tmp_path, STEP, SILENT, pids=[5]) == rules


@pytest.mark.parametrize(("later", "is_ours"), [(-300, False), (0, True), (20, True), (300, False)])
def test_slurms_own_reason_is_ours_only_just_after_the_checks_failure(later, is_ours):
    mark = json.loads(STORED)
    node = Node("n01", False, True, script_failed_at=mark["failed_at"][0] + later)
    assert as_taken_over(node, Host("n01", system={"check_mark": mark})).is_ours == is_ours
    assert not as_taken_over(node, Host("n01")).is_ours


def test_repair_proves_a_leftover_gone(lab):
    site = Site(lab("A2", cards=[0, 1], ports=False, planted={"busy_npu": 1}))
    site.reason = "npu-memory-held: Memory is in use"
    assert "npu-busy: A process holds an NPU (NPU 1" in site.play("repair").why
    site.host.write(CHECK_MARK_PATH, STORED)
    with site.host.changing_chip(0) as chip:
        chip["used"] = 40000
    assert site.play("repair").why.endswith("Its remedy needs repair_allow_reset")
    assert site.play("release").state == "stuck"
    with site.host.changing_chip(0) as chip:
        chip["used"] = 3000
    assert (site.play("repair").state, site.reason) == ("released", None)
