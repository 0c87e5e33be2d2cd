"""gate_notify through the roles' own tasks, with the real Apprise and a webhook on loopback."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from plugins.plugin_utils._alerts import bookmarks, sender, targets
from plugins.plugin_utils._alerts.message import Notice
from plugins.plugin_utils._fleet.commands import Invocation
from tests.lab import faults
from tests.lab.dead_job import link_dropped
from tests.lab.receiver import receiving
from tests.sequence import LabSequence

pytestmark = pytest.mark.slow
HOST, A2 = {"hcas": 2}, {"product": "A2", "cards": [0], "addressed": True}
NOTICE = Notice("npufleet: 1 new cause", "NEW link-down on n[01-02]", "failure")


def send_here(target, notice, lock=threading.Lock()):  # noqa: B008
    with lock:
        return sender.deliver(target.url, notice)


@pytest.fixture
def hook():
    with receiving() as server:
        yield server


@pytest.fixture
def site(fleet_of, hook, monkeypatch):
    """Apprise runs in the test's own process, since it takes a second to start."""
    monkeypatch.setattr(requests.Session, "send", requests.Session.send)
    monkeypatch.setattr(targets.Recipient, "send", send_here)
    variables = {"gate_notify": f"json://{hook.address}/a", "rollout_drain": "none", "npufleet_expect": {"hcas": 2}}
    fleet = fleet_of(dict.fromkeys(("n01", "n02", "n03"), HOST), all=variables)
    return fleet, LabSequence(fleet)


def texts(hook, name="a"):
    return [post["message"] for post in hook.take(name)]


def test_only_the_target_that_failed_gets_the_news_again(site, hook):
    _, run = site
    urls = [f"json://{hook.address}/a", f"json://me:hunter2@{hook.address}/b,c", "nothing://hunter2"]
    hook.answers["b%2Cc"] = 500, ""
    run.off.add("n03")
    assert run.playbook("gate", gate_notify=urls, gate_max_failed=1) == {}
    assert run.warnings == [
        "gate_notify, entry 2 (json): the service answered with status 500. A later run sends its news",
        "gate_notify, entry 3 (nothing): Apprise does not accept the URL. A later run sends its news",
    ]
    (first,) = texts(hook)
    hook.answers.clear()
    run.playbook("gate", gate_notify=urls[1::-1])
    assert (texts(hook), texts(hook, "b%2Cc"), "hunter2" in run.output()) == ([], [first], False)


def test_check_mode_only_says_what_it_would_send(site, hook):
    fleet, run = site
    faults.plant(fleet["n01"], {"hca_down": "mlx5_1"})
    run.playbook("quarantine", check=True)
    assert ("Would send to entry 1 (json)" in run.output(), "Taken out: n01" in run.said) == (True, True)
    assert (hook.posts, list(fleet.folder.glob("npufleet-report/history/*"))) == ({}, [])


def test_a_tripped_breaker_is_told_once_and_stays_in_the_metrics(site, hook):
    fleet, run = site
    for name in ("n01", "n02", "n03"):
        faults.plant(fleet[name], {"hca_down": "mlx5_1"})
    run.playbook("repair")
    (text,) = texts(hook)
    reset = {"repair_reset_breaker": fleet.saved("repair")["breaker"]["id"]}
    assert (text.startswith("The breaker has TRIPPED"), reset["repair_reset_breaker"] in text) == (True, True)
    run.playbook("gate", limit="n03")
    assert "breaker_tripped 1\n" in (fleet.folder / "npufleet-report/gate.prom").read_text()
    run.playbook("repair", **reset, repair_max_same_cause=3, repair_max_unavailable=3)
    (text,) = texts(hook)
    assert text.splitlines()[0:3:2] == ["Ticket for a technician: n[01-03]", "The breaker was reset"]


@pytest.mark.parametrize("damaged", ["incidents.json", "alerts.json", ""])
def test_an_unusable_history_does_not_lead_to_silence(site, hook, damaged):
    fleet, run = site
    path = fleet.folder / "npufleet-report/history" / damaged
    path.parent.mkdir(parents=True)
    path.write_text("{")
    faults.plant(fleet["n01"], {"hca_down": "mlx5_1"})
    run.playbook("gate")
    (text,) = texts(hook)
    assert (" on n01: " in text, "history-unusable" in text) == (True, damaged != "alerts.json")


def test_a_history_that_has_vanished_with_its_incidents_is_told(site, hook):
    fleet, run = site
    faults.plant(fleet["n01"], {"hca_down": "mlx5_1"})
    run.playbook("gate")
    texts(hook)
    history = fleet.folder / "npufleet-report/history"
    history.rename(history.with_name("elsewhere"))
    run.playbook("gate")
    assert "history-unusable" in texts(hook)[0]


def test_a_run_that_stops_before_its_gate_keeps_the_faults_in_the_metrics(site):
    fleet, run = site
    run.off.add("n02")
    run.playbook("gate", gate_notify=[])
    run.playbook("gate", gate_log="absent.log")
    metrics = (fleet.folder / "npufleet-report/gate.prom").read_text()
    assert ('new_fault_hosts{rule="host-unprobed"} 1' in metrics, "finished 0\n" in metrics) == (True, True)


def test_a_target_of_some_hosts_is_not_ignored(site, hook):
    _, run = site
    for name in ("n01", "n02"):
        del run.inventory[name]["gate_notify"]
    run.off.add("n01")
    run.playbook("gate")
    assert len(texts(hook)) == 1


def test_a_mistyped_name_is_refused_without_its_value(site):
    _, run = site
    run.playbook("gate", gate_notify=None, gate_notfy="json://me:hunter2@127.0.0.1")
    assert ("gate_notfy is not one of our variables" in run.output(), "hunter2" in run.output()) == (True, False)


def test_a_pasted_command_has_no_url():
    assert Invocation([("-e", "gate_notify=slack://A/B/C")], ["gate"]).text() == (
        "ansible-playbook gate",
        ["gate_notify"],
    )


def test_a_repair_of_several_rounds_sends_one_message(fleet_of, hook):
    variables = {"gate_notify": f"json://{hook.address}/a", "rollout_drain": "none", "repair_allow_reset": True}
    fleet = fleet_of({"n01": A2}, all=variables)
    run = LabSequence(fleet)
    run.playbook("gate")
    faults.plant(fleet["n01"], {"alarm": 0})
    assert run.playbook("repair") == {}
    assert texts(hook) == ["Came and went: n01 (npu-health)\nTaken out and put back: n01"]


def test_the_incident_of_a_diagnosis_is_told(fleet_of, hook):
    variables = {"gate_notify": f"json://{hook.address}/a", "gate_report_url": "https://r.example.com"}
    hosts = dict.fromkeys(("n01", "n02", "n03"), A2)
    fleet = fleet_of(hosts, all={**variables, "probe_health": False})
    link_dropped([fleet[name] for name in hosts], fleet["n02"], 0)
    LabSequence(fleet).playbook("diagnose")
    (text,) = texts(hook)
    assert (text.startswith("NEW job-link on n02"), text.endswith("/diagnosis.html")) == (True, True)


def test_two_runs_take_turns_at_the_bookmarks(tmp_path):
    def other_run():
        with bookmarks.changing(tmp_path, False, []) as marks:
            return list(marks)

    with ThreadPoolExecutor() as pool:
        with bookmarks.changing(tmp_path, False, []) as marks:
            other = pool.submit(other_run)
            with pytest.raises(TimeoutError):
                other.result(0.2)
            marks["key"] = {"open": [], "ended": [], "owed": []}
        assert other.result() == ["key"]


def test_a_service_that_never_finishes_is_given_up(hook, monkeypatch):
    monkeypatch.setattr(targets, "SECONDS", 2)
    hook.answers["a"] = None, ""
    (target,) = targets.recipients([f"json://{hook.address}/a"])
    assert target.send(NOTICE) == "the service has not answered within 2 s"


def test_a_missing_apprise_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert "pip install apprise" in sender.deliver("json://127.0.0.1/a", None)


@pytest.mark.parametrize(
    ("url", "refusal"),
    [
        ("dingtalk://abcdef123456", (200, '{"errcode": 310000, "errmsg": "keywords not in content"}')),
        ("wecombot://abcdef-123456", (200, '{"errcode": 93000, "errmsg": "invalid webhook url"}')),
        ("feishu://abcdef-123456", (200, '{"code": 19024, "msg": "Key Words Not Found"}')),
    ],
)
def test_a_refusal_with_status_200_is_a_failure(hook, monkeypatch, url, refusal):
    """These plugins have their services' addresses built in, so each connection is turned to loopback."""
    send = requests.Session.send

    def to_loopback(session, request, **options):
        request.url = f"http://{hook.address}/a"
        return send(session, request, **{**options, "proxies": {}})

    monkeypatch.setattr(requests.Session, "send", to_loopback)
    assert sender.deliver(url, NOTICE) == ""
    assert NOTICE.body in json.dumps(hook.take("a"))
    hook.answers["a"] = refusal
    assert "refused" in sender.deliver(url, NOTICE)
