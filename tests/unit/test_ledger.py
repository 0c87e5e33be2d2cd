"""incidents.json, and the incidents that time or a roll has a say in."""

import json
import threading
from datetime import timedelta

import pytest

from plugins.plugin_utils._incidents import ledger
from plugins.plugin_utils._report import inputs
from plugins.plugin_utils._report.document import Assessment, GateRun
from plugins.plugin_utils._rollout import gates
from tests.support import PROJECT, evidence, findings, settings_from
from tests.unit.test_history import HBM, model, reading  # noqa: F401
from tests.world import NAMES, World

STORED = PROJECT / "tests/stored/incidents-schema-1.json"


@pytest.fixture
def night(tmp_path, reading):  # noqa: F811
    def gate(hours, is_check=False, variables=None, **values):
        host = reading(hours, **values)
        host.chips[1]["counters"] = {"pcie_rx_errors": 0}
        host.settings = {**host.settings, **(variables or {})}
        history = inputs.add_history([host], tmp_path, host.read_at, 30)
        with ledger.changing(tmp_path, is_check) as remembered:
            assessment = Assessment(
                [host], GateRun(now=host.read_at, ledger=remembered, history_troubles=history.troubles)
            )
            assessment.remember(history.start)
        if not is_check:
            history.add()
        return assessment.report()

    return gate


def test_a_rise_is_reported_until_the_counter_has_been_quiet_for_a_day(night):
    readings = ((0, 0), (1, 5000), (2, 5000), (20, 9000), (43, 9000), (45, 9000))
    seen = [findings(night(hours, pcie_rx_errors=count)).get("npu-link-errors") for hours, count in readings]
    assert seen == [None, "warn", "warn", "warn", "warn", None]


def test_a_rise_follows_the_policy_of_each_later_gate_and_ends_with_a_new_board(night):
    night(0, symbols=0, pcie_rx_errors=0)
    night(1, variables={"gate_rules": ["link-down"]}, pcie_rx_errors=5000)
    strict = {"gate_severity": {"npu-link-errors": "fail"}}
    report = night(2, variables=strict, pcie_rx_errors=5000)
    assert (report["verdict"], "pcie_rx_errors +5000" in evidence(report, "npu-link-errors")) == ("fail", True)
    assert night(3, variables=strict, board="B1", pcie_rx_errors=0)["verdict"] == "pass"


def repeated(night):
    reports = [night(hours, codes=[HBM] * (hours % 2)) for hours in range(5)]
    assert findings(reports[-1])["npu-repeat"] == "fail"


def test_a_clock_that_goes_back_clears_nothing_and_is_told(night):
    repeated(night)
    report = night(2.5)
    assert (findings(report)["npu-repeat"], "in the future" in evidence(report, "history-unusable")) == ("fail", True)
    assert findings(night(52)) == {"npu-repeat": "warn"}


def test_a_clock_that_jumps_ahead_deletes_nothing(night, tmp_path):
    repeated(night)
    night(40 * 24)
    assert (findings(night(6))["npu-repeat"], len(list(tmp_path.glob("gate-*")))) == ("fail", 7)


def test_a_rise_outlives_a_clock_that_was_ahead(night):
    for hours, count in ((0, 0), (1, 5000), (40 * 24, 5000)):
        night(hours, pcie_rx_errors=count)
    assert findings(night(2, pcie_rx_errors=5000))["npu-link-errors"] == "warn"


def test_check_mode_reads_the_incidents_and_writes_nothing(night, tmp_path):
    night(0, is_check=True, codes=[HBM])
    assert list(tmp_path.iterdir()) == []
    repeated(night)
    before = (tmp_path / "incidents.json").read_text()
    assert (night(5, is_check=True)["verdict"], (tmp_path / "incidents.json").read_text()) == ("fail", before)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text[:50], "is damaged"),
        (lambda _text: "[]", "is damaged"),
        (lambda text: text.replace("n01", "n02"), "was damaged or edited"),
        (lambda text: text.replace('"schema": 1', '"schema": 2'), "has schema 2"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_never_replaced(night, tmp_path, change, words):
    night(0)
    path = tmp_path / "incidents.json"
    path.write_text(text := change(path.read_text()))
    report = night(1)
    assert (report["verdict"], path.read_text()) == ("pass", text)
    assert f"{path} {words}" in evidence(report, "history-unusable")


def test_two_runs_at_once_lose_nothing(tmp_path):
    def note(name):
        with ledger.changing(tmp_path, False) as remembered:
            remembered.hosts[name] = {"addresses": [name]}

    with ledger.changing(tmp_path, False) as remembered:
        other = threading.Thread(target=note, args=["n02"])
        other.start()
        other.join(0.2)
        remembered.hosts["n01"] = {}
    other.join()
    assert sorted(ledger.read(tmp_path).hosts) == ["n01", "n02"]


def test_the_history_is_below_the_report_folder_by_default():
    assert str(ledger.folder_of(settings_from({"npufleet_report_dir": "/r"}))) == "/r/history"
    assert str(ledger.folder_of(settings_from({"gate_history": "/h"}))) == "/h"


def test_the_stored_file_of_schema_1_still_holds_its_host(tmp_path):
    (tmp_path / "incidents.json").write_text(STORED.read_text())
    world, kept = World(), ledger.read(tmp_path)
    assert (kept.troubles, kept.hosts) == ([], json.loads(STORED.read_text())["hosts"])
    world.now, world.ledger = world.now + timedelta(days=1), kept.hosts
    assert world.play("release")["n01"].state == "stuck"
    assert world.play("release", loaded=NAMES)["n01"].state == "released"


def test_the_history_shows_that_a_lone_host_uses_its_links():
    world = World()
    world.gate()
    world.faults["n01"].add("dark")
    assert findings(world.gate(only=["n01"]))["link-down"] == "fail"


def test_a_roll_takes_no_host_with_an_open_incident_and_remembers_what_its_own_gate_finds():
    world, remembered = World(), ledger.Ledger()
    world.faults = {"n01": {"slow"}, "n02": set(), "n03": set(), "n04": set()}
    world.gate(loaded=NAMES)
    world.gate()
    assert list(gates.before(world.hosts, dict.fromkeys(NAMES, ("driver",)))) == ["n01"]
    world.faults["n02"].add("code")
    for health in (True, False):
        world.ledger = {}
        world.gate(probe_health=health)
        assert list(gates.after(world.hosts[1:2], [], False, remembered, NAMES)) == ["n02"]
