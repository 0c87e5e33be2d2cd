"""What a diagnosis takes from the gate and the history, and what it leaves there."""

import json
import time
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._incidents import ledger
from plugins.plugin_utils._report import inputs
from plugins.plugin_utils._report.document import Assessment, GateRun
from plugins.plugin_utils._rules.catalogue import RULES
from plugins.plugin_utils._steps import culprits
from tests.lab import faults
from tests.lab.host import LabHost
from tests.sequence import LabSequence
from tests.support import evidence, findings, probe, settings_from
from tests.world import NAMES, World, diagnosis_of

COVERED = {"job-hardware", "job-link", "job-repeat"}


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)


class Site:
    """A history's folder, and the play that `recall` and `remember` see."""

    def __init__(self, folder, inventory=("n01", "n02"), **variables):
        self.folder, variables = folder, {"gate_history": str(folder), **variables}

        def read(kind, *__):
            return settings_from(variables, kind)

        self.play = SimpleNamespace(inventory=list(inventory), is_check=False, host_name="", read=read, variables={})
        self.play.read_checked, self.play.as_host = read, lambda __: nullcontext()

    def recall(self, *hosts):
        return culprits.recall(self.play, [replace(host) for host in hosts])

    def signs(self, host):
        """Without the boot, which every host has."""
        return [it for it in self.recall(host).signs[host.name] if "its host started" not in it.text]

    def diagnose(self, host, kind="hardware", failed_at=None, **more):
        found = diagnosis_of(host.name, kind, failed_at or ago(minutes=5), **more)
        return "\n".join(culprits.remember(self.play, self.recall(host), found, "48213"))

    def gate(self, *hosts, at=None):
        now = at or datetime.now(UTC)
        hosts = [replace(host, read_at=now) for host in hosts]
        history = inputs.add_history(hosts, self.folder, now, 30)
        with ledger.changing(self.folder, False) as remembered:
            assessment = Assessment(hosts, GateRun(now=now, ledger=remembered))
            assessment.remember(history.start)
        history.add()
        return assessment.report()

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.glob("*")}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "history")


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    lab = LabHost.build(tmp_path_factory.mktemp("fleet") / "n01", product="A2", cards=[0, 1], addressed=True, hcas=1)
    return json.dumps(probe(lab, probe_health=True).record())


@pytest.fixture
def fresh(sound):
    """Returns a sound host, with these changes to its NPU 1 and that chip's port."""

    def build(name="n01", port=(), variables=(), **chip):
        record = json.loads(sound)
        own = record["facts"]["npufleet_npu"]["devices"][1]
        own.update(chip)
        own["port"].update(port)
        return Host.from_record(name, record, settings_from(dict(variables)))

    return build


def without_facts(name="n01"):
    return Host(name, failure="its logs were collected")


def outage(seconds_ago, seconds, ahead=0):
    now = int(time.time()) + ahead
    span = {"down_at": now - seconds_ago, "up_at": seconds and now - seconds_ago + seconds}
    history = {"now": now, "up_count": 9, "first_up_at": None, "outages": [span]}
    return {"link_history": history} if seconds else {"link_history": history, "link": "DOWN", "lldp": None}


def test_a_sound_or_busy_host_has_only_its_boot(site, fresh):
    (boot,) = site.recall(fresh(pids=[4242])).signs["n01"]
    assert (boot.part, boot.kind, boot.until) == (None, "hardware", pytest.approx(time.time() - 172800, abs=5))
    assert not site.folder.exists()


def test_findings_have_their_rules_kind(site, fresh):
    host = fresh(health="Alarm", error_codes=["80E01801"], variables={"hccn_defaults": {"mtu": 1500}})
    host.rdma["devices"][0]["ports"][0]["state"] = "DOWN"
    host.npu["devices"][0]["firmware_compatible"] = False
    found = {(it.part, it.kind, it.text.split(":")[0]) for it in site.signs(host)}
    assert {it[1:] for it in found} == {
        ("hardware", "the gate finds npu-health"),
        ("network", "the gate finds rdma-port-down"),
        ("configuration", "the gate finds npu-firmware"),
    }
    assert {it[0] for it in found if it[1] != "configuration"} == {1, "mlx5_0"}
    assert findings(site.gate(host))["hccn-drift"] == "fail"


def test_a_rule_that_resets_or_reboots_says_that_it_finds_hardware():
    own = (it for it in RULES if it.remedy in ("reset", "reboot") and not (it.fixed_by or it.under_load))
    assert {it.finds for it in own} == {"hardware"}


@pytest.mark.parametrize("ahead", [0, 8 * 3600, -300])
def test_an_outage_has_our_time_and_its_switch_port(site, fresh, ahead):
    (sign,) = site.signs(fresh(port=outage(900, 40, ahead)))
    assert (sign.part, sign.kind, sign.until - sign.since) == (1, "network", 40)
    assert sign.since == pytest.approx(time.time() - 900, abs=3)
    clock = time.strftime("%H:%M:%S", time.localtime(sign.since))
    assert sign.text == f"its link dropped at {clock}, on leaf-1 port 400GE1/0/1"


def test_a_dead_link_has_its_last_switch_port_and_its_finding_begins_with_it(site, fresh):
    site.gate(fresh(), at=ago(hours=2))
    drop, finding = site.signs(fresh(port=outage(900, None)))
    assert (drop.text.endswith("on leaf-1 port 400GE1/0/1"), drop.until) == (True, None)
    assert (finding.text, finding.since) == ("the gate finds link-down: An NPU's link is down", drop.since)


def test_a_dead_link_that_no_job_uses_is_no_sign(site, fresh):
    assert site.signs(fresh(port=outage(900, None), variables={"npufleet_expect": {"device_fabric": False}})) == []


def test_a_chip_that_started_after_its_host_was_reset(site, fresh):
    now = int(time.time())
    (sign,) = site.signs(
        fresh(port={"link_history": {"now": now, "up_count": 1, "first_up_at": now - 60, "outages": []}})
    )
    assert (sign.part, sign.kind, sign.until) == (1, "hardware", pytest.approx(now - 60, abs=3))


def test_what_has_happened_between_gates_is_timed_and_not_used_up(site, fresh):
    first, second = ago(hours=3), ago(hours=2)
    site.gate(fresh(), at=first)
    site.gate(fresh(health="Alarm", error_codes=["80E01801"]), at=second)
    host, before = fresh(), site.files()
    host.rdma["devices"][0]["ports"][0]["counters"]["link_downed"] += 1
    fault, drop, incident = site.signs(host)
    assert fault[:2] + fault[3:] == (1, "hardware", first.timestamp(), second.timestamp())
    assert (drop.part, drop.kind, drop.since) == ("mlx5_0", "network", second.timestamp())
    assert (incident.text.startswith("the gate has found npu-health"), incident.until) == (True, second.timestamp())
    assert site.files() == before
    (still_open,) = site.signs(without_facts())
    assert (still_open.part, still_open.until) == (1, None)


@pytest.mark.parametrize(
    ("kind", "party", "rule", "part"),
    [
        ("hardware", {}, "job-hardware", 1),
        ("hardware", {"device": None}, "job-hardware", None),
        ("network", {}, "job-link", 1),
        ("network", {"hca": "mlx5_0"}, "job-link", "mlx5_0"),
        ("hardware", {"hca": "mlx5_0"}, "job-link", "mlx5_0"),
    ],
)
def test_collected_logs_open_an_incident_once(site, fresh, kind, party, rule, part):
    assert f"Opened the incident {rule} on " in site.diagnose(without_facts(), kind, **party)
    before = site.files()
    assert "diagnosed before" in site.diagnose(without_facts(), kind, **party)
    assert (site.files(), site.signs(fresh())) == (before, [])
    report = site.gate(fresh())
    (incident,) = report["incidents"]
    assert (report["hosts"], incident["rule"], incident["part"]) == ({"n01": "fail"}, rule, part)
    assert ("job 48213, rank 37" in evidence(report, rule), "ascend.burn_in" in incident["command"]) == (True, True)


@pytest.mark.parametrize("kind", ["job", "configuration", "unknown"])
def test_other_classes_are_remembered_and_take_no_host_out(site, fresh, kind):
    assert site.diagnose(fresh(), kind, cause="ai-core") == ""
    assert site.gate(fresh())["hosts"] == {"n01": "pass"}
    assert site.recall(fresh()).named_before == {("n01", 1): {"a1": "ai-core"}}


def test_nothing_is_written_for_a_suspect_a_stranger_a_crowd_or_in_check_mode(site, fresh):
    found = diagnosis_of("n01", "network", ago(minutes=5))
    (party,), recalled = found["culprits"], site.recall(fresh())
    assert culprits.remember(site.play, recalled, {**found, "culprits": [], "suspects": [party]}, None) == []
    crowd = [{**party, "host": f"n0{number}"} for number in range(1, 6)]
    assert "5 hosts failed at once" in culprits.remember(site.play, recalled, {**found, "culprits": crowd}, None)[0]
    assert site.diagnose(without_facts("x9")) == "Opened no incident for x9: it is not in the inventory"
    site.play.is_check = True
    assert site.diagnose(fresh()).startswith("Would open the incident job-hardware on NPU 1 of n01")
    assert not site.folder.exists()


def test_a_history_that_cannot_be_used_is_said_and_left_alone(site, fresh):
    site.folder.mkdir()
    (site.folder / "incidents.json").write_text("{")
    assert site.diagnose(fresh()).startswith("Nothing was remembered, and no incident was opened: ")
    assert site.files()["incidents.json"] == b"{"


@pytest.mark.parametrize(
    ("has_facts", "days", "is_spared"), [(True, 3, True), (False, 3, True), (True, 1, False)], ids=str
)
def test_a_board_that_was_replaced_after_the_job_is_spared(site, fresh, has_facts, days, is_spared):
    """The host has run for two days, so yesterday's job already had the new board."""
    site.gate(fresh(), at=ago(days=4))
    if not has_facts:
        site.gate(fresh(serial="NEW"), at=ago(hours=1))
    said = site.diagnose(fresh(serial="NEW") if has_facts else without_facts(), failed_at=ago(days=days))
    assert ("replaced since" in said, "Opened the incident" in said) == (is_spared, not is_spared)


def test_a_host_that_kills_job_after_job_stands_out_until_its_board_leaves(site, fresh):
    for number, cause in enumerate(["exception", "device-memory", "mismatch", "late", "killed"]):
        assert site.diagnose(fresh(), "job", ago(hours=9 - number), cause=cause, attempt=f"own{number}") == ""
    assert site.diagnose(fresh(), "job", ago(days=40), cause="killed", attempt="old") == ""
    assert site.diagnose(fresh(), "unknown", ago(hours=1), attempt="b") == "n01 was the culprit of 2 jobs in 30 days"
    assert "job-repeat" not in findings(site.gate(fresh()))
    assert site.diagnose(fresh(), "unknown", attempt="c") == "n01 was the culprit of 3 jobs in 30 days"
    report = site.gate(fresh())
    assert (report["verdict"], findings(report)["job-repeat"]) == ("pass", "warn")
    assert "job-repeat" not in findings(site.gate(fresh(), at=ago(days=-31)))
    other = fresh("n02")
    other.npu["devices"][1]["physical_id"] = 7
    assert list(site.recall(fresh(serial="NEW"), other).named_before) == [("n02", 7)]


def test_the_record_is_bounded(site):
    for number in range(70):
        site.diagnose(without_facts(), "job", ago(hours=70 - number), attempt=str(number))
    assert list(site.recall(without_facts()).named_before["n01", 1]) == [str(it) for it in range(6, 70)]


def test_one_failure_that_is_read_from_other_logs_is_one_job(site):
    site.diagnose(without_facts(), failed_at=ago(seconds=300), attempt="all logs")
    again = site.diagnose(without_facts(), failed_at=ago(seconds=330), attempt="fewer logs", device=None)
    assert again.endswith("this attempt was diagnosed before")


def states(world):
    return [it["state"] for it in world.report["incidents"] if it["rule"].startswith("job-")]


@pytest.fixture
def world():
    """Its NPU 1 of n01 has killed a job, and that host is out."""
    world = World()
    world.diagnose("n01", "hardware")
    world.play("quarantine")
    assert world.out == {"n01"}
    return world


def test_only_a_clean_burn_in_of_the_part_brings_it_back(world):
    for less in ({}, {"loaded": NAMES[1:]}, {"loaded": NAMES, "burn_in_tests": ["ports"]}):
        world.play("release", **less)
    world.gate(loaded=NAMES, probe_health=False)
    for fault in ("slow", "code", "gone"):
        world.faults["n01"] = {fault}
        world.gate(loaded=NAMES)
    assert (states(world), world.out) == (["open"], {"n01"})
    world.faults["n01"], world.boards["n01"] = set(), 1
    world.play("release", loaded=NAMES)
    assert (states(world), world.out) == (["proof"], set())


def test_a_job_that_died_before_the_proof_opens_nothing():
    world = World()
    world.gate(loaded=NAMES, probe_health=False)
    world.gate(loaded=NAMES[1:])
    before = world.now - timedelta(hours=1)
    said = [
        world.diagnose(*it, failed_at=before) for it in (("n01", "hardware"), ("n02", "network"), ("n03", "hardware"))
    ]
    assert [has_opened for has_opened, __ in said] == [True, True, False]
    assert world.diagnose("n03", "hardware", attempt="later")[0]


def test_a_waiver_or_a_person_passes_the_gate_and_only_a_name_releases(world):
    world.variables = {"gate_waivers": [{"rule": "job-hardware", "reason": "ordered", "expires": "2099-01-01"}]}
    world.play("release")
    assert (world.report["verdict"], states(world), world.out) == ("pass", ["open"], {"n01"})
    world.variables = {}
    world.gate(gate_close=["n01/job-hardware"], gate_close_reason="It was the power")
    assert world.diagnose("n01", "hardware") == (False, "NPU 1 of n01: this attempt was diagnosed before")
    world.play("release")
    assert (world.report["verdict"], world.out) == ("pass", {"n01"})
    world.play("release", repair_hosts="n01")
    assert world.out == set()


def test_the_inventory_writes_off_only_a_part_that_is_gone(world):
    world.diagnose("n02", "hardware", device=None)
    world.gate(npufleet_expect={"npu_count": 2})
    assert states(world) == ["open", "open"]
    world.faults["n01"] = {"gone"}
    world.gate(npufleet_expect={"npu_count": 1})
    assert states(world) == ["inventory", "open"]


def test_the_hold_keeps_the_incident_when_the_history_is_lost(world):
    world.ledger = {}
    world.play("release")
    assert (states(world), world.out) == (["open"], {"n01"})


def test_repair_resets_the_chip_once_and_then_burns_it_in(world):
    for __ in range(2):
        order = world.play("repair", repair_allow_reset=True)["n01"]
        assert (order.state, "ascend.burn_in" in order.why) == ("stuck", True)
    assert [(it["remedy"], it["chips"]) for it in order.record["journal"]] == [("reset", [1])]
    assert world.play("repair", repair_burn_in="release")["n01"].state == "released"


def test_a_link_that_repair_may_not_test_gets_a_ticket():
    world = World()
    world.diagnose("n01", "network")
    ticket = world.play("repair", repair_allow_reset=True)["n01"].ticket
    assert all(it in ticket for it in ("job-link", "its cable and optics", "serial n01-0", "the culprit of a job"))


def test_a_link_that_no_burn_in_can_load_names_the_command_that_closes_it(site, lab):
    host = probe(lab("A5", cards=[0, 1]))
    site.diagnose(host, "network")
    assert "gate_close=n01/job-link" in site.gate(host)["incidents"][0]["command"]


@pytest.mark.slow
def test_the_whole_loop_on_a_lab_fleet(fleet_of):
    own = {"product": "A2", "cards": [0], "addressed": True}
    variables = {"rollout_drain": "none", "rollout_lock_hosts": "n02", "probe_health": False}
    fleet = fleet_of(dict.fromkeys(("n01", "n02"), own), all=variables)
    faults.plant(fleet["n01"], {"load_tools": True})
    run, site = LabSequence(fleet), Site(fleet.folder / "npufleet-report/history", **variables)
    site.diagnose(without_facts(), "network", device=0)

    assert set(run.playbook("gate")) == {"n01"}
    assert "burn_in_tests=ports,hcas" in run.output()
    run.playbook("quarantine")
    assert run.result("repair_result")["hosts"]["n01"]["state"] == "out"
    assert set(run.playbook("burn_in", burn_in_consent=True, burn_in_hosts="n01", burn_in_tests="chips")) == {"n01"}
    run.playbook("release")
    assert run.result("repair_result")["hosts"]["n01"]["state"] == "stuck"
    assert run.playbook("burn_in", burn_in_consent=True, burn_in_hosts="n01", burn_in_tests="ports") == {}
    assert run.playbook("release") == {}
    assert run.result("repair_result")["hosts"]["n01"]["state"] == "released"
    assert "a burn-in has passed it since" in site.diagnose(
        without_facts(), "network", ago(hours=1), device=0, attempt="other"
    )
