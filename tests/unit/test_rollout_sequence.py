"""Rolls of configuration alone, through the task files of the role rollout."""

import json

import pytest

from plugins.module_utils._rollout.journal import STEP_NAMES
from tests import support
from tests.integration.outputs import states
from tests.lab import faults
from tests.sequence import LabSequence
from tests.support import NPU_SPEC, PROJECT

pytestmark = pytest.mark.slow

A2 = {"product": "A2", "cards": [0], "addressed": True}
COMMON = {"rollout_targets": {"A2": {}}, "rollout_drain": "none", "rollout_soak": 0, "probe_health": False}
LOCK = "/var/lib/npufleet/rollout-lock.json"
JOURNAL = LOCK.replace("lock", "journal")


def task_file(fleet, name, action, message):
    (fleet.folder / name).write_text(json.dumps([{f"ansible.builtin.{action}": {"msg": message}}]))
    return name


def test_a_plan_changes_nothing_and_a_roll_is_refused_for_each_cause(fleet_of):
    rows = {"n01": "row-1", "n02": "row-1", "n03": ""}
    fleet = fleet_of({name: {**A2, "vars": {"rollout_domain": row}} for name, row in rows.items()}, all=COMMON)
    run, before = LabSequence(fleet), [host.fingerprint() for host in fleet]
    assert run.playbook("rollout_plan") == {}
    assert run.play("rollout", check=True, npufleet_hosts="n01") == {}
    assert list(fleet.saved("partial/rollout-plan")["hosts"]) == ["n01"]
    plan = fleet.saved("rollout-plan")
    assert (plan["schema"], [wave["hosts"] for wave in plan["waves"]]) == (1, [["n03"], ["n01"], ["n02"]])

    assert "needs the whole inventory" in run.play("rollout", limit="n01", gate_fleet_size="4")["n01"]
    faults.plant(fleet["n02"], {"driver": "24.1.0"})
    refused = run.play("rollout", npufleet_rollout_plan={"digest": plan["digest"]})
    assert "has changed since its plan was approved. n02: other versions" in refused["n01"]
    assert [host.fingerprint() for host in fleet] == before


def test_a_roll_that_the_first_release_left_at_any_step_keeps_converge_off_and_is_finished(fleet_of):
    steps = {f"n0{number}": step for number, step in enumerate(STEP_NAMES[:-1], 1)}
    fleet = fleet_of(dict.fromkeys(steps, A2), all={**COMMON, "rollout_max_unavailable": 6})
    run = LabSequence(fleet)
    run.inventory["n03"]["npufleet_converge_roles"] = ["cdi"]
    lock, journal = (
        json.loads((PROJECT / f"tests/stored/rollout-{name}-schema-1.json").read_text()) for name in ("lock", "journal")
    )
    lock.update(journal["roll"], lock_hosts=["n01", "n02", "n03"])
    for host in fleet:
        host.write(JOURNAL, json.dumps({**journal, "step": steps[host.name]}))
        if host.name in lock["lock_hosts"]:
            host.write(LOCK, json.dumps(lock))
        if steps[host.name] in ("release", "soak"):
            support.write_cdi(host)
            support.write_transport(host)

    before = fleet["n02"].fingerprint()
    for playbook in ("converge", "reroll_paths"):
        assert list(run.playbook(playbook, limit="n02")) == ["n02"]
        assert f"at the step drain of the roll {lock['id']}" in run.output()
    assert fleet["n02"].fingerprint() == before

    hooks = {
        f"rollout_{word}_tasks": task_file(fleet, f"{word}.yml", "debug", f"hook: {{{{ inventory_hostname }}}} {word}")
        for word in ("drain", "release")
    }
    assert run.play("rollout", **hooks, rollout_drain="tasks", rollout_take_over=lock["id"]) == {}
    assert (set(states(fleet).values()), run.warnings) == ({"done"}, [])
    expected = [*(f"hook: {name} drain" for name in list(steps)[:4]), *(f"hook: {name} release" for name in steps)]
    assert sorted(line for line in run.said if line.startswith("hook: ")) == sorted(expected)
    for host in fleet:
        ended = json.loads(host.read(JOURNAL))
        assert (ended["state"], ended["before"] == journal["before"]) == ("done", host.name != "n01")
        assert (host.path(NPU_SPEC).exists(), host.path(LOCK).exists()) == (True, False)
        assert host.path("/etc/npufleet/transport-state.json").exists() == (host.name != "n03")


def test_a_host_whose_change_has_left_work_undone_fails_its_gate(fleet_of):
    fleet = fleet_of({"n01": A2}, all=COMMON)

    class LosingItsSpec(LabSequence):
        def module(self, host, name, arguments):
            # With the mark, the gate's own rule would miss the spec first.
            for path in (NPU_SPEC, "/etc/npufleet/cdi-state.json"):
                fleet[host].path(path).unlink(missing_ok=True)
            return super().module(host, name, arguments)

    assert list(LosingItsSpec(fleet).play("rollout")) == ["n01"]
    outcome = fleet.saved("rollout-report")["hosts"]["n01"]
    assert (outcome["state"], outcome["reason"]) == ("failed", "its change has left work undone: cdi")


def test_the_reason_of_a_failure_reaches_the_journal(fleet_of):
    fleet = fleet_of({"n01": A2}, all=COMMON)
    run = LabSequence(fleet)
    assert list(run.play("rollout", rollout_before_tasks=task_file(fleet, "stop.yml", "fail", "given up"))) == ["n01"]
    assert "n01: failed: given up" in run.output()
    journal = json.loads(fleet["n01"].read(JOURNAL))
    assert (journal["state"], journal["reason"]) == ("failed", "given up")
