"""Quarantine, release and repair, through the role's own steps, on lab hosts and a scheduler in memory."""

import copy
import json
from dataclasses import replace
from tempfile import TemporaryDirectory
from unittest import mock

import pytest

from plugins.module_utils._host.errors import Gaps, Refusal
from plugins.module_utils._repair import records
from plugins.module_utils._rollout import lock
from plugins.plugin_utils._cdi import plan as cdi
from plugins.plugin_utils._incidents.opening import bare_cause
from plugins.plugin_utils._labels.values import wanted_labels
from plugins.plugin_utils._ranktable.job_table import generate
from plugins.plugin_utils._repair import breaker, preflight
from plugins.plugin_utils._repair.decide import Case
from plugins.plugin_utils._repair.report import write_report
from plugins.plugin_utils._repair.run import MAX_ROUNDS, RepairRun
from plugins.plugin_utils._repair.subject import Subject
from plugins.plugin_utils._report.causes import no_charges
from plugins.plugin_utils._report.document import Assessment, GateRun
from plugins.plugin_utils._rollout.drains import kubernetes
from plugins.plugin_utils._rollout.drains.catalogue import DRAINS
from plugins.plugin_utils._rollout.drains.scheduler import Node, Scheduler
from plugins.plugin_utils._steps.repair import RUN
from plugins.plugin_utils._topology import build
from tests.lab import faults
from tests.lab.host import LabHost
from tests.sequence import Sequence
from tests.support import (
    NPU_SPEC,
    PROJECT,
    EverySetting,
    evidence,
    findings,
    gate,
    probe,
    runner,
    settings_from,
    write_cdi,
)

COVERED = {"npu-fenced", "host-quarantined"}
NOW = "2027-01-10T03:00:00+00:00"
A2 = {"product": "A2", "cards": [0, 1], "addressed": True}
RESET = {"repair_allow_reset": True}
_VARIABLES = {
    "rollout_drain": "slurm",
    "driver_idle_timeout": 0,
    "driver_return_timeout": 0,
    "rollout_drain_timeout": 0,
}


def settings(**variables):
    return settings_from({**_VARIABLES, **variables}, EverySetting)


class Killed(BaseException):
    pass


class Site(Sequence, Scheduler):
    """One lab host with its node. `play` runs the task files of the role repair."""

    knows_nodes = True

    def __init__(self, lab_host):
        super().__init__({"n01": {"npufleet_root": str(lab_host.root), **_VARIABLES}} if lab_host else {})
        self.host, self.reason, self.foreign, self.jobs = lab_host, None, None, ""
        self.steps_left, self._probes = -1, {}

    def check(self):
        pass

    def match(self, identities):
        return self.nodes(), {}

    def step(self):
        self.steps_left -= 1
        if self.steps_left == -1:
            raise Killed

    def nodes(self):
        is_held = bool(self.reason or self.foreign)
        return {"n01": Node("n01", not is_held, is_held, bool(self.reason), self.foreign or "", self.reason or "")}

    def hold(self, reasons, is_failure):
        assert not self.foreign
        self.reason = reasons["n01"]
        self.step()

    def drain(self, names):
        return {"n01": self.jobs} if self.jobs else {}

    def release(self, names):
        self.reason = None
        self.step()

    def facts(self):
        """The hardware is asked only in a state that has not been seen."""
        paths = (self.host.hardware / "state.json", *map(self.host.path, (NPU_SPEC, "/etc/hccn.conf")))
        key = tuple(path.exists() and path.read_text() for path in paths)
        if key not in self._probes:
            self._probes[key] = probe(self.host, probe_health=True).record()["facts"]
        facts = self._probes[key]
        kept = records.read_repairs(runner(self.host).files, Gaps())
        return {**facts, "npufleet_host": {**facts["npufleet_host"], **kept}}

    def module(self, host, name, arguments):
        if name == "node_facts":
            return {"changed": False, "text": json.dumps(self.facts())}
        assert self.reason or name not in ("_npu_remedy", "hccn")
        result = super().module(host, name, arguments)
        if result["changed"] and name != "_rollout_lock":
            self.step()
        return result

    def play(self, mode, **variables):
        """Returns the host's last order. Each run has a new controller, which lacks the history of the others."""
        with TemporaryDirectory() as folder, mock.patch.dict(DRAINS, slurm=lambda *_: self):
            self.inventory["n01"].update(npufleet_report_dir=folder)
            super().play("repair", "main.yml" if mode == "repair" else f"{mode}.yml", **variables)
        assert "repair_result" in self.registered["n01"], self.failures
        assert not self.host.path(lock.PATH).exists()
        return RUN.get().orders.get("n01")

    @property
    def record(self):
        return self.facts()["npufleet_host"]["quarantine"]

    @property
    def tries(self):
        return [(attempt["remedy"], attempt["outcome"]) for attempt in self.record["journal"]]


@pytest.fixture
def site(lab):
    return lambda **planted: Site(lab(**A2, planted=planted))


def cure(site):
    with site.host.changing() as state:
        for chip in state["chips"]:
            chip.update(health="OK", codes=[], is_broken=False)


def test_a_reset_needs_consent_and_an_idle_host_and_then_cures(site):
    one = site(alarm=1, busy_npu=0)
    assert "Its remedy needs repair_allow_reset" in one.play("repair").why
    assert one.reason.startswith("npu-health: An NPU reports 8C03A000")
    assert f"since {one.record['since']}: npu-health" in evidence(gate(one.host), "host-quarantined")
    one.jobs = "job 7"
    assert "(rollout_drain_timeout) for job 7" in one.play("repair", **RESET).why
    one.jobs = ""
    assert "waited driver_idle_timeout for process 4242" in one.play("repair", **RESET).why
    assert (one.host.history(), one.tries) == ([], [])
    with one.host.changing_chip(0) as chip:
        chip["pids"] = []
    assert (one.play("repair", **RESET).state, one.reason, one.host.history()) == ("released", None, ["reset 0,1"])
    assert one.play("repair", **RESET) is None

    since = one.record["since"]
    faults.plant(one.host, {"alarm": 1})
    order = one.play("repair", **RESET, repair_allow_reboot=True)
    assert (order.state, one.tries, one.reboots) == ("ticket", [("reset", "done"), ("reboot", "done")], ["n01"])
    for words in ("serial 1023B0000101, slot 1", "code 8C03A000", "reboot (NPU 1): done", f"History\n  {since} npu-h"):
        assert words in order.ticket
    assert one.play("release").state == "stuck"
    cure(one)
    assert one.play("repair", **RESET).state == "ticket"
    assert one.play("release").state == "ticket"
    assert (one.play("release", repair_hosts="n01").state, one.reason, one.tries) == ("released", None, [])


class Relapsing(Site):
    """No remedy helps, and the record forgets each try, so only the limit of rounds ends the run."""

    def module(self, host, name, arguments):
        if name == "_npu_remedy":
            self.remedies = [*getattr(self, "remedies", ()), arguments["reset"]]
            return {"changed": True}
        return super().module(host, name, arguments)

    def facts(self):
        facts = super().facts()
        if record := facts["npufleet_host"]["quarantine"]:
            record["journal"] = []
        return facts


def test_a_run_whose_faults_never_end_stops_at_its_limit_of_rounds(lab):
    one = Relapsing(lab(**A2, planted={"alarm": 1}))
    order = one.play("repair", **RESET)
    assert (order.state, len(one.remedies), bool(one.reason)) == ("stuck", MAX_ROUNDS - 1, True)
    assert order.why.startswith(f"it has not settled in {MAX_ROUNDS} rounds. It was due for this: drain, then reset")
    assert one.result("repair_result")["verdict"] == "fail"


def test_a_damaged_record_is_named_and_releases_nothing(site):
    one = site()
    one.play("quarantine", repair_hosts="n01")
    one.host.write(records.PATHS["quarantine"], one.host.read(records.PATHS["quarantine"])[:40])
    assert "quarantine.json is damaged" in evidence(gate(one.host), "host-quarantined")
    order = Case(Subject(probe(one.host), settings()), NOW).order("release")
    assert (order.state, "quarantine.json is damaged" in order.why) == ("stuck", True)


def test_a_fence_counts_only_while_our_spec_keeps_jobs_off_the_chip(site):
    one = site(alarm=1)
    write_cdi(one.host)
    one.play("quarantine", repair_fence=True)
    assert (gate(one.host)["verdict"], gate(one.host, cdi_state="absent")["verdict"]) == ("pass", "fail")


def test_a_port_is_restored_and_a_stale_spec_converged(site):
    one = site()
    write_cdi(one.host)
    one.host.write(NPU_SPEC, one.host.read(NPU_SPEC).replace("davinci1", "davinci7"))
    faults.plant(one.host, {"port": [1, {"address": "10.20.1.99"}]})
    order = one.play("repair", **RESET, repair_allow_converge=True, repair_allow_restore=True)
    assert (order.state, one.tries, one.host.history()) == ("released", [("converge", "done"), ("restore", "done")], [])


def test_someone_elses_drain_is_never_touched(site):
    one = site(alarm=1)
    one.foreign = "drained bad fan"
    order = one.play("repair", **RESET)
    assert (order.state, "bad fan" in order.why, one.host.history()) == ("stuck", True, [])
    cure(one)
    assert "Someone else still holds" in one.play("release").why


def test_a_fence_leaves_the_chip_out_everywhere_until_it_is_sound(site):
    one = site(alarm=1)
    write_cdi(one.host)
    assert (one.play("quarantine", repair_fence=True).state, one.reason) == ("fenced", None)
    host = probe(one.host)
    assert ("davinci1" in one.host.read(NPU_SPEC), cdi.plan(host).changes, cdi.plan(host).problems) == (False, [], [])
    report = Assessment([host], GateRun()).report()
    assert (report["verdict"], findings(report)["npu-health"]) == ("pass", "warn")
    assert f"since {host.fences[1]['since']}: npu-health: An NPU reports" in evidence(report, "npu-fenced")
    assert [device["device_id"] for device in generate([host])["server_list"][0]["device"]] == ["0"]
    with pytest.raises(Refusal, match="n01: NPU 1 is fenced"):
        generate([host], "0,1")
    assert wanted_labels(host, {"npu_count": "count"}, {}, None, True).labels == {"count": "1"}
    member = build._member(host, None)
    assert member.place.devices == ["/dev/davinci0"]
    assert "no NPU would be left" in one.play("quarantine", repair_hosts="n01", repair_chips=[0]).why
    assert "it has no NPU 9" in one.play("quarantine", repair_hosts="n01", repair_chips=[9]).why
    assert "NPU 1 stays fenced" in one.play("release").why

    fences = one.host.read(records.PATHS["fences"])
    one.host.write(records.PATHS["fences"], fences.replace('"physical_id": 1', '"physical_id": "1"'))
    damaged = probe(one.host)
    assert "fences.json is damaged" in cdi.plan(damaged).problems[0]
    with pytest.raises(Refusal, match=r"fences\.json is damaged"):
        generate([damaged], "0")
    one.host.write(records.PATHS["fences"], fences)
    cure(one)
    assert "NPU 1 serves again" in one.play("release").why
    assert ("davinci1" in one.host.read(NPU_SPEC), one.host.path(records.PATHS["fences"]).exists()) == (True, False)


@pytest.mark.parametrize(
    ("planted", "before", "mode", "variables", "ends"),
    [
        ("alarm", None, "repair", RESET, "released"),
        ("broken_chip", None, "repair", {**RESET, "repair_allow_reboot": True}, "ticket"),
        ("alarm", None, "quarantine", {"repair_fence": True}, "out"),
        ("alarm", "quarantine", "release", {"repair_fence": True}, "released"),
    ],
)
def test_killed_after_any_step_a_rerun_ends_in_the_same_state(site, tmp_path, planted, before, mode, variables, ends):
    one = site(**{planted: 1})
    one.hands_out_chips = True
    write_cdi(one.host)
    if before:
        one.play(before, **variables)
        cure(one)
    hardware, reason, spec = one.host.state, one.reason, one.host.read(NPU_SPEC)
    kept = {path: one.host.read(path) for path in records.PATHS.values() if one.host.path(path).exists()}

    def outcome():
        record, fences = one.record, one.facts()["npufleet_host"]["fences"]
        tries = [attempt["remedy"] for attempt in record["journal"]]
        return record["state"], tries, (one.reason or "")[:40], [it["reason"] for it in fences], one.host.read(NPU_SPEC)

    one.steps_left = -1
    one.play(mode, **variables)
    wanted, steps = outcome(), -1 - one.steps_left
    assert (wanted[0], steps >= 4) == (ends, True)
    for number in range(steps):
        with one.host.changing() as state:
            state.update(copy.deepcopy(hardware))
        for path in records.PATHS.values():
            one.host.path(path).unlink(missing_ok=True)
        for path, text in {**kept, NPU_SPEC: spec}.items():
            one.host.write(path, text)
        one.reason, one.steps_left = reason, number
        with pytest.raises(Killed):
            one.play(mode, **variables)
        one.play(mode, **variables)
        assert outcome() == wanted, number


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return probe(LabHost.build(tmp_path_factory.mktemp("fleet") / "n01", **A2))


def subject(sound, name="n01", causes=(), node=None, record=None, variables=None, **more):
    own = settings(**variables or {})
    host = replace(sound, name=name, settings=own, system={**sound.system, "quarantine": record})
    charges = {**no_charges(), "blocking": list(causes), "hold": record}
    return Subject(host, own, node or Node(name, in_service=True), charges=charges, **more)


@pytest.mark.parametrize(
    ("cause", "state"),
    [
        ({"rule": "link-down", "chips": [0]}, "ticket"),
        ({"rule": "npu-health", "chips": [0], "remedy": "replace"}, "ticket"),
        ({"rule": "probe-error", "severity": "unknown"}, "stuck"),
        ({"rule": "npu-not-in-driver", "remedy": "reboot"}, "repairing"),
    ],
)
def test_only_a_remedy_that_fits_is_tried(sound, cause, state):
    consents = {f"repair_allow_{remedy}": True for remedy in records.REMEDIES}
    order = Case(subject(sound, causes=[{**bare_cause("", "x"), **cause}], variables=consents), NOW).order("repair")
    assert (order.state, order.attempt and order.attempt["remedy"]) == (
        state,
        "reboot" if state == "repairing" else None,
    )


def stored(name):
    return json.loads((PROJECT / f"tests/stored/{name}-schema-1.json").read_text())


def test_tries_count_for_a_week_and_for_their_own_chip(sound):
    record = {**stored("quarantine"), "state": "released"}

    def state(now=NOW, chip=1):
        causes = [{**record["causes"][0], "remedy": "reset", "chips": [chip]}]
        return Case(subject(sound, causes=causes, record=record, variables=RESET), now).order("repair").state

    assert (state(), state(chip=0), state("2027-01-18T03:00:00+00:00")) == ("ticket", "repairing", "repairing")


def planned(sound, messages, down=0, named=False, approved=None, **variables):
    """Ten hosts. The first have a cause each, and the last are down and outside --limit."""
    fleet = [subject(sound, f"n{number}") for number in range(10)]
    for one, message in zip(fleet, messages, strict=False):
        one.charges["blocking"], one.is_named = [bare_cause("link-down", message)], named
    for one in fleet[10 - down :]:
        one.node = Node(one.host.name, in_service=False)
    run = RepairRun("quarantine", settings(**variables), approved=approved)
    run.plan(fleet, [one.host.name for one in fleet[: 10 - down]], Site(None), NOW)
    return run


@pytest.mark.parametrize(
    ("messages", "more", "words"),
    [
        ("abc", {}, None),
        ("abcd", {}, "4 hosts would be out, and repair_max_unavailable allows 3"),
        ("ab", {"down": 2}, "To go: n0, n1. Out already: n8, n9"),
        ("", {"down": 9}, None),
        ("aab", {}, None),
        ("aaa", {}, "one cause hits 3 hosts (n0, n1, n2), and repair_max_same_cause allows 2: link-down: a"),
        ("aaa", {"named": True}, None),
        ("aaaa", {"named": True}, "4 hosts would be out"),
    ],
)
def test_the_breaker(sound, tmp_path, messages, more, words):
    run = planned(sound, messages, repair_max_unavailable="30%", npufleet_report_dir=str(tmp_path), **more)
    report = write_report(run, is_check=False)
    assert sum(bool(order.hold and order.record) for order in run.orders.values()) == (0 if words else len(messages))
    assert (report["verdict"], words is None or words in report["summary"][1]) == ("fail" if words else "pass", True)


def test_only_approved_hosts_are_touched(sound):
    run = planned(sound, "ab", approved=["n1"], repair_max_unavailable=5)
    assert [(order.state, bool(order.hold)) for order in run.orders.values()] == [("stuck", False), ("out", True)]


def test_no_run_goes_beside_a_roll(sound):
    one = subject(sound, causes=[bare_cause("link-down", "x")])
    one.host.system["unfinished_roll"] = {"id": "r1", "controller": "c", "state": "running"}
    with pytest.raises(Refusal, match="The roll r1 from c is at work on n01"):
        RepairRun("repair", settings()).plan([one], ["n01"], Site(None), NOW)
    assert Case(one, NOW).order("repair").hold is None


def test_a_roll_and_a_quarantine_never_lift_each_others_cordon():
    owner = {"manager": kubernetes.MANAGER, "fieldsV1": {"f:spec": {"f:unschedulable": {}}}}
    for holder, other in (("rollout", "quarantine"), ("quarantine", "rollout")):
        metadata = {"name": "n01", "annotations": {f"npufleet.io/{holder}": "x"}, "managedFields": [owner]}
        node = {"metadata": metadata, "spec": {"unschedulable": True}}
        assert (kubernetes._releasing(other, node), "spec" in kubernetes._releasing(holder, node)) == (None, True)
        # An annotation that has outlived someone's uncordon.
        patch = kubernetes._holding(other, "y", False, {**node, "spec": {}})
        assert patch["metadata"]["annotations"] == {f"npufleet.io/{holder}": None, f"npufleet.io/{other}": "y"}


def test_the_stored_files_open_and_only_its_id_resets_the_breaker(lab):
    host = lab(hcas=1)
    files = runner(host).files
    for name, path in records.PATHS.items():
        host.write(path, json.dumps(stored(name)))
        assert {"schema": 1, **records.exchange(files, name, None, "other", False)["content"]} == stored(name)
    silent = {"b": {"content": None}}
    assert breaker.standing({**silent, "c": records.exchange(files, "breaker", None, None, False)})["id"] == "b1a2b3c4d"
    assert probe(host).system["breaker"]["id"] == "b1a2b3c4d"
    assert breaker.standing({"c": records.exchange(files, "breaker", None, "b1a2b3c4d", False)}) is None
    for results in ({}, {**silent, "c": {"failure": "damaged"}}):
        with pytest.raises(Refusal, match="cannot be read"):
            breaker.standing(results)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"rollout_drain": None}, "needs rollout_drain"),
        ({"repair_chips": "1"}, "repair_chips needs the playbook quarantine, and repair_hosts"),
        ({"repair_max_same_cause": "half"}, "repair_max_same_cause is 'half'"),
    ],
)
def test_wrong_variables_are_refused(variables, words):
    with pytest.raises(Refusal, match=words):
        preflight.run_settings("quarantine", {"n01": settings(**variables)})
