"""What the node check sees between two gates, and how the gate takes it into the history."""

import base64
import copy
import fcntl
import json
import os
import random
import subprocess
import time
import zlib
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from plugins.module_utils._host import stored
from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._host.files import HostFiles
from plugins.module_utils._node_check import episodes
from plugins.module_utils._node_check.episodes import MAX_EPISODES, PATH, SPARE, Look
from plugins.plugin_utils._check import noting
from plugins.plugin_utils._check.faults import faults_in, is_gone
from plugins.plugin_utils._check.sight import judge
from plugins.plugin_utils._check_file import sources
from plugins.plugin_utils._check_file.plan import values_of
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._incidents import ledger
from plugins.plugin_utils._report import inputs
from plugins.plugin_utils._report.document import Assessment, GateRun
from tests import node_check
from tests.lab import faults
from tests.lab.host import LabHost
from tests.sequence import LabSequence
from tests.support import PROJECT, evidence, findings, probe, settings_from

pytestmark = pytest.mark.slow

COVERED = {"node-check-seen", "node-check-broken"}
SEEN, BROKEN = "node-check-seen", "node-check-broken"
START = datetime(2027, 1, 15, 2, tzinfo=UTC)
# The first blocks, and the vendor isolates a chip that raises it twice in a day. The second only warns.
HBM, MILD = "80E01801", "80E18401"
LOCK = "/run/npufleet-check.lock"


def at(minutes):
    return START + timedelta(minutes=minutes)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    host = LabHost.build(tmp_path_factory.mktemp("record") / "n01", product="A2", cards=[0, 1], addressed=True)
    return {health: probe(host, probe_health=health).record()["facts"] for health in (True, False)}


class Site:
    """One host, its record and the history. Each run takes ten minutes. The faults are those of NPU 1."""

    def __init__(self, folder, models):
        self.models, self.history, self.files = models, folder / "history", HostFiles(str(folder))
        self.minutes, self.clock_error, self.boot, self.booted = 0, 0, "first", -1000
        self.codes, self.link, self.board, self.errors = [], "UP", "B0", []

    def moment(self, _files):
        wall = at(self.minutes).timestamp() + self.clock_error
        return {"time": wall, "boot": self.boot, "uptime": 60.0 * (self.minutes - self.booted)}

    def host(self, **variables):
        self.minutes += 10
        settings = settings_from({"cdi_state": "absent", **variables})
        facts = copy.deepcopy(self.models[settings["probe_health"]])
        chip = facts["npufleet_npu"]["devices"][1]
        chip.update(error_codes=self.codes, health="OK" if not self.codes else "Warning")
        chip.update({"serial": self.board} if settings["probe_health"] else {})
        chip["port"]["link"] = self.link
        facts["npufleet_npu"]["errors"] += self.errors
        facts["npufleet_host"].update(episodes.read_record(self.files))
        return replace(Host.from_record("n01", {"facts": facts}, settings), read_at=at(self.minutes))

    def check(self, is_quick=False, took=0, **state):
        vars(self).update(state)
        sight = judge(self.host(), may_be_busy=True)
        Look(list(faults_in(sight)), partial(is_gone, sight), is_quick, time.monotonic() - took).keep(self.files)

    def flash(self, **state):
        self.check(**state)
        self.check(codes=[], link="UP")

    def gate(self, host=None, is_check=False, **variables):
        self.last = host = replace(host) if host else self.host(**variables)
        history = inputs.add_history([host], self.history, at(self.minutes), 30)
        with ledger.changing(self.history, is_check) as remembered:
            assessment = Assessment([host], GateRun(now=at(self.minutes), ledger=remembered))
            assessment.remember(history.start)
        if not is_check:
            history.add()
        return assessment.report()

    @property
    def episodes(self):
        return episodes.read_record(self.files)["check_record"]["episodes"]

    @property
    def incidents(self):
        """Each one's rule, the minutes at which it and its forerunners began, and the minute at which it closed."""

        def minute(text):
            return (datetime.fromisoformat(text) - START) / timedelta(minutes=1)

        return [
            (
                it["rule"],
                [*map(minute, (*it["basis"]["earlier"], it["basis"]["since"]))],
                it["closed"] and minute(it["closed"]["time"]),
            )
            for it in ledger.read(self.history).hosts["n01"]["incidents"]
        ]


@pytest.fixture
def site(tmp_path, models, monkeypatch):
    site = Site(tmp_path, models)
    monkeypatch.setattr(episodes, "_now", site.moment)
    return site


def test_a_fault_that_came_and_went_warns_once_and_is_a_closed_incident(site):
    site.gate()
    site.flash(link="DOWN")
    for variables in ({"is_check": True}, {}):
        report = site.gate(**variables)
        assert findings(report) == {SEEN: "warn"}
        assert "from 2027-01-15 02:20 to 2027-01-15 02:30 UTC, link-down on NPU 1" in evidence(report, SEEN)
    assert (findings(site.gate()), site.incidents) == ({}, [("link-down", [20], 30)])
    (kept,) = ledger.read(site.history).hosts["n01"]["episodes"].values()
    assert (kept["serial"], kept["since"], kept["ended"]) == ("B0", at(20).isoformat(), at(30).isoformat())


def test_a_gate_that_would_hide_the_warning_leaves_it_for_the_next(site):
    site.flash(link="DOWN")
    assert findings(site.gate(gate_rules=["npu-health"])) == {}
    assert (findings(site.gate()), site.incidents) == ({SEEN: "warn"}, [("link-down", [10], 20)])


def test_a_fault_that_lasts_is_one_finding_and_one_incident_from_its_first_sighting(site):
    for __ in range(3):
        site.check(codes=[HBM])
    assert (findings(site.gate()), site.incidents) == ({"npu-health": "fail"}, [("npu-health", [10], None)])
    site.check(codes=[])
    assert (findings(site.gate()), site.incidents) == ({}, [("npu-health", [10], 60)])
    assert len(site.last.events) == 1


def test_a_fault_that_left_after_the_last_check_warns_and_its_return_is_taken_too(site):
    site.check(link="DOWN")
    site.link = "UP"
    assert (findings(site.gate()), site.incidents) == ({SEEN: "warn"}, [("link-down", [10], 20)])
    site.minutes += 100
    site.flash(link="DOWN")
    site.gate()
    assert site.incidents == [("link-down", [10, 130], 140)]


def test_each_return_counts_for_the_incident_whoever_sees_it(site):
    site.flash(link="DOWN")
    site.check(link="DOWN")
    site.gate()
    site.check(link="UP")
    site.flash(link="DOWN")
    site.link = "DOWN"
    for __ in range(2):
        site.gate()
        assert site.incidents == [("link-down", [10, 30, 60, 80], None)]


def test_a_gate_that_cannot_recheck_the_fault_does_not_pass_the_host(site):
    site.flash(codes=[HBM])
    for __ in range(2):
        report = site.gate(probe_health=False)
        assert (report["verdict"], "without probe_health" in evidence(report, "npu-health")) == ("fail", True)
    assert (findings(site.gate()), site.incidents) == ({}, [("npu-health", [10], 50)])


def test_a_code_that_comes_back_fails_npu_repeat_and_one_that_only_warns_counts_too(site):
    for __ in range(3):
        site.flash(codes=[MILD])
    assert findings(site.gate()) == {"npu-repeat": "warn", SEEN: "warn"}
    assert site.incidents == []
    for __ in range(2):
        site.flash(codes=[HBM])
    assert findings(site.gate())["npu-repeat"] == "fail"


@pytest.mark.parametrize("seed", range(8))
def test_each_appearance_of_a_code_counts_once(site, seed):
    """The check sees every change, before or after a gate does. The host's clock jumps, and snapshots come back."""
    chance, appeared, snapshots = random.Random(seed), 0, []
    for __ in range(7):
        site.codes = [] if site.codes else [MILD]
        appeared += bool(site.codes)
        for step in chance.sample(
            ["check", *chance.choices(["check", "gate", "dry", "narrow", "old", "jump"], k=2)], 3
        ):
            if step == "check":
                site.check()
            elif step == "jump":
                site.clock_error = chance.uniform(-1e8, 1e8)
            elif step == "old":
                site.gate(chance.choice(snapshots) if snapshots else None)
            else:
                snapshots.append(site.host())
                site.gate(is_check=step == "dry", probe_health=step != "narrow")
    site.gate()
    assert len(site.last.events) == appeared
    assert all(START < event.time <= at(site.minutes) for event in site.last.events)


def test_a_code_that_came_while_a_gate_was_judging_counts_once(site):
    slow = site.host()
    site.check(codes=[HBM])
    site.minutes += 10
    site.gate(replace(slow, read_at=at(site.minutes)))
    assert [findings(site.gate()) for __ in range(2)] == [{"npu-health": "fail"}] * 2


def test_a_snapshot_that_is_judged_late_or_again_adds_nothing(site):
    site.check(codes=[HBM])
    snapshot = site.host()
    site.check(codes=[])
    site.gate()
    before = site.incidents
    for __ in range(2):
        site.gate(snapshot)
    assert (findings(site.gate()), site.incidents, len(site.last.events)) == ({}, before, 1)


@pytest.mark.parametrize(("error_after_boot", "start"), [(-1e8, 10), (-2e8, 25)])
def test_across_a_boot_a_wrong_clock_gives_true_times_and_never_later_ones(site, error_after_boot, start):
    site.clock_error = -1e8
    site.flash(link="DOWN")
    site.boot, site.booted, site.clock_error = "second", 25, error_after_boot
    site.gate()
    assert site.incidents[0][1] == [start]


def test_a_lost_record_neither_hides_the_next_episode_nor_counts_a_standing_code_again(site):
    site.check(codes=[HBM])
    site.gate()
    os.unlink(site.files.local(PATH))
    site.check(link="DOWN")
    site.check(link="UP")
    assert findings(site.gate()) == {"npu-health": "fail", SEEN: "warn"}
    assert site.incidents == [("npu-health", [10], None), ("link-down", [30], 40)]


def test_a_new_board_starts_clean_and_the_old_one_keeps_its_codes(site):
    site.flash(codes=[HBM])
    site.check(codes=[HBM])
    site.check(board="B1")
    assert findings(site.gate()) == {"npu-health": "fail", SEEN: "warn"}
    assert site.incidents == [("npu-health", [40], None)]
    site.board, site.codes = "B0", []
    assert findings(site.gate())["npu-repeat"] == "fail"


def test_a_lasting_fault_is_written_once_an_hour_and_a_healthy_run_writes_nothing(site, monkeypatch):
    written, write = [], stored.write
    monkeypatch.setattr(stored, "write", lambda *given: (written.append(site.minutes), write(*given)))
    for link in ["UP", *["DOWN"] * 9, "UP", "UP"]:
        site.check(link=link)
    assert (written, len(site.episodes)) == ([20, 90, 110], 1)


@pytest.mark.parametrize(
    "blind",
    [
        {"is_quick": True},
        {"errors": [{"area": "listing", "what": "cards", "why": "timed out"}]},
        # It had read the host before the fault began.
        {"took": 900},
    ],
)
def test_a_run_that_could_not_see_the_fault_does_not_end_it(site, blind):
    site.check(link="DOWN")
    site.check(link="UP", **blind)
    assert site.episodes[0]["ended"] is None


def test_a_slow_run_does_not_open_again_what_a_newer_one_has_ended(site):
    site.flash(codes=[MILD])
    site.check(codes=[MILD], took=900)
    assert [bool(it["ended"]) for it in site.episodes] == [True]


def test_a_flapping_code_fills_the_record_without_pushing_other_faults_out(site):
    site.flash(link="DOWN")
    fault = {"rule": "npu-health", "part": 1, "serial": None, "code": MILD, "cause": None, "incident": None}
    for seen in [[fault], []] * (MAX_EPISODES + 1):
        site.minutes += 1
        Look(seen, lambda _: True, True, time.monotonic()).keep(site.files)
    assert (len(site.episodes), site.episodes[0]["rule"]) == (MAX_EPISODES, "link-down")
    site.minutes += 31 * 24 * 60
    assert site.episodes == []


def installed(host):
    held = {"code": sources.digest(), "settings": sources.short_digest(json.dumps(values_of(host), sort_keys=True))}
    host.system["node_check"] = {**held, "defect": None}
    return host


def test_a_disk_that_takes_no_write_loses_nothing_and_the_gate_says_so(site, monkeypatch):
    write = stored.write

    def full(files, path, record):
        if path == PATH:
            raise Refusal(f"cannot write {PATH}: No space left on device")
        write(files, path, record)

    monkeypatch.setattr(stored, "write", full)
    for link in ("DOWN", "UP"):
        with pytest.raises(Refusal, match="No space"):
            site.check(link=link)
    report = site.gate(installed(site.host()))
    assert (findings(report), "No space" in evidence(report, BROKEN)) == ({SEEN: "warn", BROKEN: "warn"}, True)
    monkeypatch.setattr(stored, "write", write)
    site.check()
    assert (findings(site.gate(installed(site.host()))), len(site.episodes)) == ({}, 1)
    assert not site.files.exists(SPARE)


def test_any_damage_is_named_and_none_is_believed(site):
    site.flash(link="DOWN")
    path, chance, sound = site.files.local(PATH), random.Random(1), site.episodes
    text = site.files.read(PATH).encode()
    for __ in range(300):
        place = chance.randrange(len(text))
        with open(path, "wb") as stream:
            stream.write(text[:place] + chance.choice([b"", b"0", b"\xff", b"null", b'"']) + text[place + 1 :])
        record = episodes.read_record(site.files)["check_record"]
        assert record["episodes"] == ([] if record["trouble"] else sound)


def test_a_fault_of_the_check_warns_until_it_works_again_or_is_removed(site):
    noting._own_fault("it could check no rule", False).keep(site.files)
    for __ in range(2):
        assert "it could check no rule" in evidence(site.gate(installed(site.host())), BROKEN)
    assert findings(site.gate()) == {}
    site.check()
    assert (findings(site.gate(installed(site.host()))), site.incidents) == ({}, [])


def test_the_first_schema_opens(site):
    stored.writing.write_atomically(site.files, PATH, (PROJECT / "tests/stored/node-check-schema-1.json").read_text())
    site.minutes = 100
    assert "02:20 UTC, npu-health on NPU 1" in evidence(site.gate(), SEEN)
    assert site.incidents == [("npu-health", [10], 20)]


def test_the_installed_check_tells_the_gate_and_no_trouble_of_its_record_changes_its_answer(fleet_of):
    variables = {"cdi_state": "absent", "probe_health": True}
    fleet = fleet_of({"n01": {"product": "A2", "cards": [0], "addressed": True}}, all=variables)
    host, run = fleet["n01"], LabSequence(fleet)
    node_check.install(host, **variables)

    def await_writers():
        """On a busy machine, a check does not wait until its record is written."""
        until = time.monotonic() + 60
        while node_check.command(host)[0] in subprocess.check_output(["ps", "-eo", "args", "-ww"], text=True):
            assert time.monotonic() < until
            time.sleep(0.05)

    def settled():
        await_writers()
        return json.loads(host.read(PATH))["episodes"]

    assert (node_check.check(host, "--quick").returncode, host.path(LOCK).exists()) == (0, False)
    faults.plant(host, {"link_down": [0], "warning": 0})
    command = node_check.command(host, "--quick")
    crowd = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for __ in range(3)]
    assert [one.wait() for one in crowd] == [1] * 3
    assert [(it["rule"], it["code"]) for it in settled() if it["rule"] == "npu-health"] == [
        ("npu-health", None),
        ("npu-health", HBM),
    ]

    host.repair()
    with host.path(LOCK).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        held = node_check.report(host, "--quick")
    assert (held["verdict"], held["left_out"][-1]["reason"]) == ("pass", f"{PATH} was not written in time")
    await_writers()
    node_check.check(host)
    assert all(it["ended"] for it in settled())
    assert (run.playbook("gate"), findings(fleet.report)) == ({}, {SEEN: "warn"})
    assert {it["state"] for it in fleet.report["incidents"]} == {"proof"}

    host.write(PATH, "{")
    damaged = node_check.report(host, "--quick")
    assert (damaged["verdict"], PATH in damaged["left_out"][-1]["reason"]) == ("pass", True)
    await_writers()
    assert (run.playbook("gate"), findings(fleet.report), host.read(PATH)) == ({}, {BROKEN: "warn"}, "{")


def test_a_check_that_crashes_spares_the_node_and_tells_the_gate(lab, monkeypatch):
    host, texts = lab("A2", cards=[0]), {**sources.texts(), "npufleet/plugin_utils/_check/sight.py": "1 / 0"}
    monkeypatch.setattr(sources, "packed", lambda: base64.b64encode(zlib.compress(json.dumps(texts).encode())).decode())
    node_check.install(host)
    assert node_check.check(host, **node_check.PROLOG).returncode == 0
    until = time.monotonic() + 30
    while not host.path(PATH).exists() and time.monotonic() < until:
        time.sleep(0.05)
    assert "ZeroDivisionError" in json.loads(host.read(PATH))["episodes"][0]["cause"]
