"""One run may gate, load and probe its groups in separate plays. Each host keeps what was found of it."""

import json

import pytest

from plugins.plugin_utils._fleet.probes import probe_of
from plugins.plugin_utils._steps import handover, repair
from tests.sequence import Sequence
from tests.support import PROJECT, findings

A2 = {"cards": [0, 1], "addressed": True}
FAILED_CHECK = [{"id": "site-x", "passed": False, "message": "It is wrong"}]


@pytest.fixture
def run(lab, tmp_path):
    variables = {"npufleet_report_dir": str(tmp_path), "probe_health": False}
    return Sequence({name: {"npufleet_root": str(lab("A2", name, **A2).root), **variables} for name in ("n01", "n02")})


def test_a_burn_in_waits_for_the_next_gate_of_each_host(run, tmp_path):
    run.play("probe", gate_enforce=False)
    record = json.loads((PROJECT / "tests/stored/burn-in-schema-1.json").read_text())
    handover.leave_burn_in({**record, "fabric": []}, ["n01", "n02"])
    slow = []
    for name in ("n02", "n01"):
        run.next_play([name], "gate")
        slow.append("burn-in-port" in findings(json.loads((tmp_path / "gate.json").read_text())))
    assert (slow, handover.LOADED_IN.find_each(run.inventory)) == ([False, True], {})


def test_a_later_probe_of_some_hosts_leaves_the_facts_of_the_others(run):
    run.play("probe")
    run.next_play(["n01"], "probe", "attempt.yml")
    assert probe_of("n02")["facts"]["npufleet_npu"]["generation"] == "A2"


def test_collect_runs_the_checks_also_where_the_gate_will_read_snapshots(run, tmp_path):
    shared = {"gate_snapshots": str(tmp_path), "gate_checks": FAILED_CHECK}
    assert run.play("gate", "collect.yml", **shared) == {}
    assert run.play("gate", **shared)
    assert findings(json.loads((tmp_path / "gate.json").read_text()))["site-x"] == "fail"


def test_a_tilde_is_the_home_folder(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    run.play("gate", npufleet_report_dir="~/tilde-report")
    run.play("ranktable", ranktable_jobs=[{"dest": "~/tilde.json", "hosts": ["n01"]}], ranktable_verify="~/tilde.json")
    assert run.failures == {}
    assert [(tmp_path / "home" / name).is_file() for name in ("tilde-report/gate.json", "tilde.json")] == [True, True]


def test_repair_refuses_a_hosts_wrong_variable_before_it_contacts_any(run):
    run.off = set(run.inventory)
    failures = run.play("repair", rollout_drain="none", repair_allow_reboot="ys")
    assert "repair_allow_reboot" in failures["n01"]


def test_a_lock_host_whose_task_broke_off_may_have_the_breaker_and_one_that_is_off_has_no_say(run, monkeypatch):
    run.off = {"n02"}
    run.play("repair", "quarantine.yml", rollout_drain="none", check=True)
    assert run.result("repair_result")["breaker"] is None

    run.off, put = set(), repair.BREAKERS.put
    monkeypatch.setattr(repair.BREAKERS, "put", lambda answer, name: name == "n02" or put(answer, name))
    failures = run.play("repair", "quarantine.yml", rollout_drain="none", check=True)
    assert failures["n01"] == "The breaker on n02 cannot be read: its task did not finish"
