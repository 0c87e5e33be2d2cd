"""The fleet's record: what gates, repairs and rolls remember, and the figures that fleet_report makes of it."""

import csv
import io
import json
import random
import re
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._fleet.racks import rack_of
from plugins.plugin_utils._fleet.variables import FleetReportVariables
from plugins.plugin_utils._fleet_report.document import report_of
from plugins.plugin_utils._fleet_report.page import page_text
from plugins.plugin_utils._fleet_report.period import Period, period_of
from plugins.plugin_utils._fleet_report.texts import percent, sheet_text, summary
from plugins.plugin_utils._incidents import ledger, spells
from plugins.plugin_utils._incidents.spells import Spell
from plugins.plugin_utils._rollout import running_wave
from plugins.plugin_utils._steps import fleet_report
from tests.lab.host import LabHost
from tests.months import Calendar
from tests.support import PROJECT, probe, settings_from
from tests.unit.test_culprits import Site
from tests.world import NAMES


@pytest.fixture
def world():
    return Calendar()


@pytest.fixture
def zone(monkeypatch):
    def choose(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield choose
    monkeypatch.undo()
    time.tzset()


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    lab = LabHost.build(tmp_path_factory.mktemp("fleet") / "n01", product="A2", cards=[0, 1], addressed=True)
    return json.dumps(probe(lab, probe_health=True).record())


def host_of(sound, variables=(), **chip):
    record = json.loads(sound)
    record["facts"]["npufleet_npu"]["devices"][1].update(chip)
    return Host.from_record("n01", record, settings_from(dict(variables)))


def row(report, name="n01"):
    return next(it for it in report["hosts"] if it["name"] == name)


def spent(report, name="n01", kind="host_hours"):
    return {state: hours for state, hours in row(report, name)[kind].items() if hours}


def costs(report):
    return [(it["name"], it["lost_host_hours"], it["lost_chip_hours"], it["failures"]) for it in report["causes"]]


def stored(folder, since, until):
    until = int(until.timestamp())
    return report_of(ledger.read(folder).hosts, Period(int(since.timestamp()), until), until)


def one_outage(world):
    world.gates(0, 24)
    world.faults["n01"] = {"code"}
    world.gates(48)
    world.at(50).play("quarantine")
    world.gates(72)
    world.faults["n01"] = set()
    world.at(78).play("release")
    world.gates(96, 120)


def test_an_outage_lasts_from_its_gate_to_its_release(world):
    one_outage(world)
    report = world.fleet_report(0, 120)
    fleet = report["fleet"]
    assert spent(report) == {"in_service": 90, "blocked": 2, "out": 28}
    assert spent(report, kind="chip_hours") == {"in_service": 180, "blocked": 4, "out": 56}
    assert (fleet["hosts"], fleet["availability"], fleet["chip_availability"]) == (4, 450 / 480, 450 / 480)
    assert (fleet["failures"], fleet["host_days_in_service"], fleet["failures_per_1000_host_days"]) == (1, 18.75, 53.33)
    assert (fleet["repairs"], fleet["mean_hours_to_repair"], fleet["is_small_sample"]) == (1, 30, True)
    assert (costs(report), report["open_outages"]) == ([("npu-health", 30, 60, 1)], [])
    assert [(it["name"], it["failures"]) for it in report["groups"]["generation"]] == [("A2", 1)]
    assert row(report, "n02")["mean_hours_to_repair"] is row(report, "n02")["host_days_between_failures"] is None


def test_an_outage_is_open_in_the_period_of_its_failure_and_repaired_in_the_next(world):
    one_outage(world)
    first, second = world.fleet_report(0, 60, 120), world.fleet_report(60, 120)
    assert [(it["host"], it["hours"], it["rules"]) for it in first["open_outages"]] == [("n01", 12, ["npu-health"])]
    assert [(it["fleet"]["failures"], it["fleet"]["repairs"]) for it in (first, second)] == [(1, 0), (0, 1)]
    assert "no repair was timed; still down: n01" in "\n".join(summary(first))


def test_the_stored_sample_still_has_the_shape_of_a_report(world, zone):
    zone("UTC")
    one_outage(world)
    sample = json.loads((PROJECT / "tests/stored/fleet-report-schema-1.json").read_text())
    report = json.loads(json.dumps(world.fleet_report(0, 120)))
    assert sample.keys() <= report.keys()
    assert sample["fleet"].items() <= report["fleet"].items()


def test_time_without_a_gate_is_unknown_and_hides_no_second_failure(world):
    world.gates(10, 46)
    world.faults["n01"] = {"code"}
    world.gates(70, 118)
    world.faults["n01"] = set()
    world.gates(166)
    report = world.fleet_report(0, 170)
    assert spent(report) == {"in_service": 60, "unknown": 110}
    assert (report["fleet"]["failures"], report["fleet"]["repairs"], report["open_outages"]) == (1, 0, [])


def test_a_hold_stands_without_a_gate(world):
    world.faults["n01"] = {"code"}
    world.at(0).play("quarantine")
    report = world.fleet_report(0, 100)
    assert (spent(report), row(report)["availability"], report["fleet"]["availability"]) == ({"out": 100}, 0, None)
    world.faults["n01"] = set()
    world.at(200).play("release")
    report = world.fleet_report(0, 201)
    assert (spent(report), report["fleet"]["mean_hours_to_repair"]) == ({"out": 200, "unknown": 1}, 200)


def test_two_causes_share_their_hours_and_are_one_failure(world):
    world.gates(0)
    world.faults["n01"] = {"code", "link"}
    world.gates(24)
    world.faults["n01"] = {"link"}
    world.gates(48, 72)
    report = world.fleet_report(0, 72)
    assert costs(report) == [("link-down", 36, 72, 1), ("npu-health", 12, 24, 1)]
    assert (report["fleet"]["failures"], report["repeat_offenders"]) == (1, [])


def test_a_cause_that_joins_an_outage_counts_its_failure_too(world):
    world.gates(0)
    world.faults["n01"] = {"code"}
    world.gates(24)
    world.faults["n01"] = {"code", "link"}
    world.gates(48, 72)
    assert costs(world.fleet_report(0, 72)) == [("npu-health", 36, 72, 1), ("link-down", 12, 24, 1)]


def test_a_hold_by_request_is_planned_also_while_the_host_is_off(world):
    world.gates(0)
    world.at(10).play("quarantine", repair_hosts="n01")
    world.off = {"n01"}
    world.gates(24)
    world.off = set()
    world.at(30).play("release", repair_hosts="n01")
    world.gates(40)
    report = world.fleet_report(0, 40)
    assert (spent(report), report["fleet"]["failures"], costs(report)) == ({"in_service": 20, "planned": 20}, 0, [])
    assert (row(report)["availability"], row(report)["availability_without_planned"]) == (0.5, 1)


def test_a_fence_costs_chip_hours_while_its_host_serves(world):
    world.hands_out_chips, world.variables = False, {"repair_fence": True}
    world.gates(0)
    world.disks["n01"]["fences"] = [{"physical_id": 1, "serial": None, "rules": [], "reason": "", "since": ""}]
    world.disks["n01"]["fences"][0].update(rules=["npu-health"], since=world.now.isoformat())
    world.faults["n01"] = {"code"}
    world.gates(10, 20)
    world.faults["n01"] = set()
    world.at(30).play("release", repair_hosts="n01")
    world.gates(40)
    report = world.fleet_report(0, 40)
    assert (spent(report), spent(report, kind="chip_hours")) == ({"in_service": 40}, {"in_service": 60, "fenced": 20})
    assert costs(report) == [("npu-health", 0, 20, 0)]


def test_a_lost_chip_still_counts_while_its_host_is_down(world):
    world.gates(0)
    world.faults["n01"] = {"gone"}
    world.gates(10, 20)
    assert spent(world.fleet_report(0, 20), kind="chip_hours") == {"in_service": 20, "blocked": 20}


def test_an_unreachable_host_is_down_unless_no_host_answers(world):
    world.gates(0)
    world.off = {"n01"}
    world.gates(24)
    world.off = set()
    world.gates(48)
    world.off = set(NAMES)
    world.gates(72, 96)
    report = world.fleet_report(0, 96)
    assert spent(report) == {"in_service": 24, "unreachable": 24, "unknown": 48}
    assert costs(report) == [("host-unprobed", 24, 48, 1)]


def test_a_narrowed_gate_proves_no_service_but_begins_and_ends_an_outage(world):
    world.gates(0)
    world.gates(24, 48, gate_rules="npu-health")
    world.faults["n01"] = {"code"}
    world.gates(50, gate_rules="npu-health")
    world.gates(55, gate_rules="link-down")
    world.faults["n01"] = set()
    world.gates(60, gate_rules="npu-health")
    world.gates(72, only=["n01"])
    report = world.fleet_report(0, 72)
    assert (spent(report), spent(report, "n02")) == ({"unknown": 50, "blocked": 10, "in_service": 12}, {"unknown": 72})


def test_hosts_count_while_they_are_in_the_inventory(world):
    world.inventory = NAMES[:3]
    world.faults["n03"] = {"code"}
    world.gates(0, only=["n01", "n03"])
    world.gates(24)
    world.inventory = ("n01", "n02", "n04")
    world.gates(48, 72, 96)
    report = world.fleet_report(-10, 96)
    assert [spent(report, name) for name in NAMES] == [
        {"unknown": 10, "in_service": 96},
        {"unknown": 34, "in_service": 72},
        {"unknown": 10, "blocked": 24},
        {"in_service": 48},
    ]
    assert (report["open_outages"], report["fleet"]["repairs"]) == ([], 0)


@pytest.mark.parametrize("wrong", [24 * 4000, -24 * 4000, 24 * 40, 5])
def test_one_gate_with_a_wrong_clock_loses_only_its_own_night(world, wrong, tmp_path, sound):
    site, start = Site(tmp_path), world.start
    for hour in (0, 24, 48, wrong, 96, 120):
        site.gate(host_of(sound), at=start + timedelta(hours=hour))
    assert spent(stored(tmp_path, start, start + timedelta(hours=120))) == {"in_service": 72, "unknown": 48}


def test_older_facts_and_a_failed_probe_change_nothing(world, tmp_path, sound):
    site, start = Site(tmp_path), world.start
    for hour in (0, 24):
        site.gate(host_of(sound), at=start + timedelta(hours=hour))
    before = ledger.read(tmp_path).hosts["n01"]["spells"]
    site.gate(host_of(sound, health="Alarm", error_codes=["80E01801"]), at=start + timedelta(hours=23.9))
    site.gate(Host("n01", failure="no snapshot holds it"), at=start + timedelta(hours=30))
    assert ledger.read(tmp_path).hosts["n01"]["spells"] == before


def test_a_diagnosis_dates_the_failure_between_two_gates(world):
    world.gates(0)
    world.at(12).diagnose("n01", "hardware", world.start + timedelta(hours=10))
    world.gates(24, 30)
    assert spent(world.fleet_report(0, 30)) == {"in_service": 10, "blocked": 20}


def test_a_board_is_a_repeat_offender_after_its_incidents_have_lapsed(world):
    for hour, board, faults in ((0, 0, {"code"}), (1000, 0, {"code"}), (2000, 1, {"code"})):
        world.boards["n01"], world.faults["n01"] = board, faults
        world.gates(hour)
        world.faults["n01"] = set()
        world.gates(hour + 24, hour + 900)
    report = world.fleet_report(500, 3000)
    assert world.ledger["n01"]["incidents"] == []
    assert [(it["serials"], it["faults"], it["faults_in_period"]) for it in report["repeat_offenders"]] == [
        (["n01-0"], 2, 1)
    ]
    assert [(it["serials"], it["how"]) for it in report["incidents"]] == [(["n01-0"], "proof"), (["n01-1"], "proof")]
    assert world.fleet_report(0, 500, 3000)["repeat_offenders"] == []


def test_an_incident_that_is_overwritten_stays(world):
    for hour, board, faults in ((0, 0, {"code"}), (100, 0, set()), (200, 0, {"code"}), (300, 1, {"code"})):
        world.boards["n01"], world.faults["n01"] = board, faults
        world.gates(hour)
    assert [it["how"] for it in world.fleet_report(0, 301)["incidents"]] == ["proof", "replaced", None]


def test_a_serial_is_followed_to_another_host():
    entries = {
        name: {"ended": [[at, at + 5, "link-down", 1, ["B", name], "proof"]]} for name, at in (("a", 9), ("b", 99))
    }
    (one,) = report_of(entries, Period(0, 200), 200)["repeat_offenders"]
    assert (one["serials"], one["places"]) == (["B"], ["a: NPU 1", "b: NPU 1"])


def test_a_worsening_part_is_remembered_with_its_serial(world, tmp_path, sound):
    site = Site(tmp_path)
    for day, errors in enumerate((0, 20, 100, 400, 1600)):
        site.gate(host_of(sound, serial="B7", counters={"pcie_errors": errors}), at=world.start + timedelta(days=day))
    (one,) = stored(tmp_path, world.start, world.start + timedelta(days=90))["worsening"]
    assert (one["part"], one["serials"], "1200 more" in one["evidence"]) == ("NPU 1 pcie_errors", ["B7"], True)
    assert datetime.fromisoformat(one["until"]) - datetime.fromisoformat(one["since"]) == timedelta(days=1)
    assert stored(tmp_path, world.start + timedelta(days=5), world.start + timedelta(days=90))["worsening"] == []


@pytest.mark.parametrize(("outcome", "state", "failures"), [("release", "in_service", 0), ("settle", "out", 1)])
def test_a_roll_is_planned_work_unless_it_fails(world, tmp_path, sound, monkeypatch, outcome, state, failures):
    site, old = Site(tmp_path), host_of(sound)
    site.gate(old, at=world.start)
    new = replace(old, npu={**old.npu, "driver_version": "99.0"})
    turn = SimpleNamespace(name="n01", is_quick=False, save=int, busy=None, is_deferred=False, rollback=None)
    vars(turn).update(failure="no boot", step="install", journal={"step": "install", "before": {"versions": {}}})
    roll = SimpleNamespace(
        settings=settings_from({"gate_history": str(tmp_path)}), label="", lock={"id": "1"}, nodes={}
    )
    roll.settings = {**roll.settings, "rollout_soak": 0}
    vars(roll).update(plan={"hosts": {}}, outcomes={"n01": {}}, waves=[{}], in_state=lambda _: [], judge_failures=len)
    roll.lineup = SimpleNamespace(note_end=lambda *_: None)
    wave = running_wave.RunningWave(roll, None)
    wave.maintenance = SimpleNamespace(occupations=lambda _: {}, hold=lambda *_, **__: True, restart=len)
    wave.maintenance.put_back = lambda _: (True, {})
    monkeypatch.setattr(running_wave, "TURNS", {"n01": turn})
    steps = {10: lambda: wave.hold(["n01"]), 11: lambda: wave.gate([new], list, ["n01"], False)}
    steps[12] = (lambda: wave.release(["n01"])) if outcome == "release" else (lambda: wave.settle([new]))
    for hour, step in steps.items():
        monkeypatch.setattr(running_wave, "time", SimpleNamespace(time=lambda h=hour: world.second(h), monotonic=int))
        step()
    journal = {"state": "failed"} if failures else None
    site.gate(replace(new, system={**new.system, "unfinished_roll": journal}), at=world.start + timedelta(hours=24))
    report = stored(tmp_path, world.start, world.start + timedelta(hours=24))
    assert (spent(report)["planned"], spent(report)[state], report["fleet"]["failures"]) == (
        2,
        22 - 10 * failures,
        failures,
    )
    assert {it["name"]: sum(it["host_hours"].values()) for it in report["groups"]["driver"]}["99.0"] == 13


def test_the_rack_is_that_of_the_inventory_or_of_the_super_pod(sound):
    assert rack_of(host_of(sound, {"npufleet_rack": "B12"})) == "B12"
    assert rack_of(host_of(sound)) is None
    assert rack_of(host_of(sound, super_pod={"member": True, "id": 3, "rack": 2})) == "a2-sp-3-rack-2"


def test_the_ledger_grows_with_changes_and_is_bounded(world):
    world.gates(0, 24)
    size = len(json.dumps(world.ledger))
    world.gates(48, 72, 96)
    assert len(json.dumps(world.ledger)) == size
    world.inventory = NAMES[:3]
    world.gates(24 * 1200, 24 * 1201)
    assert [len(world.ledger[name].get("spells", ())) for name in NAMES] == [1, 1, 1, 0]
    rows = []
    for second in range(1000):
        spells.extend(rows, Spell(second, second, ("blocked", "in_service")[second % 2]), second)
    assert len(rows) == spells.MAX_SPELLS


@pytest.mark.parametrize("seed", range(20))
def test_the_hours_add_up_in_every_way(seed):
    chance, start, entries = random.Random(seed), 1_789_999_200, {}
    states = (*spells.DOWN, "planned", *["in_service"] * 4)
    for name in NAMES:
        rows, now = [], start
        for _ in range(60):
            now += 36 * chance.choice((0, 1, 700, 2400, 2400, 9000, -3000))
            state, rules = chance.choice(states), chance.sample(("a", "b", "by-request"), chance.choice((1, 2)))
            spells.extend(rows, Spell(now, now, state, rules, chance.randrange(2), 8, chance.choice(("A2", None))), now)
        entries[name] = {"spells": rows}
    since, middle, until = sorted(start + 36 * it for it in chance.sample(range(-9000, 120_000), 3))
    whole, first, second = (
        report_of(entries, Period(*it), until) for it in ((since, until), (since, middle), (middle, until))
    )
    fleet = whole["fleet"]
    assert sum(fleet["host_hours"].values()) == pytest.approx(4 * (until - since) / 3600)
    assert sum(fleet["chip_hours"].values()) == pytest.approx(32 * (until - since) / 3600)
    for shares in ([first["fleet"], second["fleet"]], whole["hosts"], whole["timeline"], *whole["groups"].values()):
        for key in ("failures", "repairs", "lost_chip_hours"):
            assert sum(it[key] for it in shares) == pytest.approx(fleet[key])
        assert {
            state: pytest.approx(sum(it["host_hours"][state] for it in shares)) for state in fleet["host_hours"]
        } == fleet["host_hours"]
    for key in ("lost_host_hours", "lost_chip_hours"):
        assert sum(it[key] for it in whole["causes"]) == pytest.approx(fleet[key])


NOW = int(datetime(2027, 1, 15, 12, tzinfo=UTC).timestamp())


def period(**given):
    return period_of(settings_from({f"fleet_report_{key}": it for key, it in given.items()}, FleetReportVariables), NOW)


@pytest.mark.parametrize(
    ("given", "since", "until"),
    [
        ({}, "2026-12-16T20:00", "2027-01-15T20:00"),
        ({"month": " ", "since": "7d"}, "2027-01-08T20:00", "2027-01-15T20:00"),
        ({"month": "2026-12"}, "2026-12-01", "2027-01-01"),
        ({"month": "Last"}, "2026-12-01", "2027-01-01"),
        ({"month": "2027/1"}, "2027-01-01", "2027-01-15T20:00"),
        ({"since": "2026-10", "until": "2027-01-01"}, "2026-10-01", "2027-01-01"),
        ({"until": "2026-12-31"}, "2026-12-01", "2026-12-31"),
    ],
)
def test_a_period_is_in_the_controllers_zone(zone, given, since, until):
    zone("CST-8")
    assert period(**given) == tuple(datetime.fromisoformat(it).timestamp() for it in (since, until))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"month": "2026-13"}, "Give a month such as"),
        ({"month": "2027-02"}, "in the future"),
        ({"month": "last", "since": "7d"}, "without fleet_report_since"),
        ({"since": 30}, "fleet_report_since is 30"),
        ({"since": "1d", "until": "2d"}, "not before the end"),
        ({"since": "2001-01-01"}, "only three years"),
    ],
)
def test_a_wrong_period_is_refused(given, words):
    with pytest.raises(Refusal, match=words):
        period(**given)


def test_any_text_gives_a_period_or_a_refusal():
    chance, words = random.Random(0), ("2026", "2999", "-", "/", "12", "0", "1", "last", " ", "d", "T", "03:00", "w")
    for _ in range(500):
        try:
            found = period(**{chance.choice(("month", "since", "until")): "".join(chance.choices(words, k=3))})
        except Refusal:
            continue
        assert found.since == found.steps()[0] < found.until <= NOW


def test_text_from_hosts_stays_text():
    evil = "=1+1<script>\x1b"
    entry = {"spells": [[9, 9000, "blocked", [evil], 0, 8, *[evil] * 4]], "worsening": [[9, 9, evil, [evil], evil]]}
    report = report_of({evil: entry}, Period(0, 9000), 9000)
    cells = [cell for line in csv.reader(io.StringIO(sheet_text(report))) for cell in line if "1+1" in cell]
    assert len(cells) > 8
    assert {cell[0] for cell in cells} == {"'"}
    assert "<script" not in page_text(report)
    assert "\x1b" not in page_text(report) + "".join(summary(report))


@pytest.mark.parametrize(("days", "dates"), [(1, [1]), (3, [1, 2, 3]), (30, [1, 6, 11, 16, 21, 26])])
def test_each_plot_has_a_few_dates_along_it(world, zone, days, dates):
    zone("UTC")
    page = page_text(world.fleet_report(0, 24 * days))
    assert re.findall(r">2026-11-(\d+)</text>", page) == [f"{day:02}" for day in dates] * 3


def test_a_share_is_never_rounded_up_to_all():
    assert [percent(it) for it in (0.999999, 0.29, 1, None)] == ["99.99%", "29.00%", "100.00%", "unknown"]


def write(folder, **extra):
    variables = {"npufleet_report_dir": str(folder), **extra}
    play = SimpleNamespace(extra_variables=extra, inventory=[], variables={})
    play.read_early = lambda kind, _: settings_from(variables, kind)
    return "\n".join(fleet_report.write(play)["summary"])


def test_a_history_that_is_missing_or_damaged_is_an_error_and_records_alone_are_unknown(tmp_path, sound):
    history = tmp_path / "history"
    with pytest.raises(Refusal, match="holds no history"):
        write(tmp_path)
    Site(history).gate(host_of(sound))
    with pytest.raises(Refusal, match="fleet_report_period is not one of our variables"):
        write(tmp_path, fleet_report_period="2026-12")
    (history / "incidents.json").write_text("{")
    with pytest.raises(Refusal, match="is damaged"):
        write(tmp_path)
    (history / "incidents.json").unlink()
    said = write(tmp_path)
    assert all(it in said for it in ("1 host,", "Availability: unknown", "720 unknown (100.00%)", "no verdicts yet"))
