"""gate_history and gate_baseline: rises, repeat offenders, trends, and a folder that is not as it should be."""

import copy
import gzip
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._history.history import oldest_kept
from plugins.plugin_utils._report import inputs
from plugins.plugin_utils._report.document import GateRun
from plugins.plugin_utils._snapshot import format as snapshot
from tests.lab.host import LabHost
from tests.support import PROJECT, build_report, evidence, findings, probe

COVERED = {"npu-repeat", "part-worsening"}
START = datetime(2027, 1, 15, 2, tzinfo=UTC)
STORED = PROJECT / "tests/stored/history-schema-1.jsonl"
HBM = "80E01801"


def at(hours):
    return START + timedelta(hours=hours)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("history") / "n01"
    return probe(LabHost.build(folder, product="A2", cards=[0, 1], addressed=True, hcas=1), cdi_state="absent")


@pytest.fixture
def reading(model):
    """The values are those of NPU 0, its port and the HCA."""

    def build(hours, name="n01", codes=(), board="B0", optic="O0", light=1.0, symbols=0, **counters):
        host = replace(
            model, name=name, npu=copy.deepcopy(model.npu), rdma=copy.deepcopy(model.rdma), read_at=at(hours)
        )
        host.chips[0].update(serial=board, error_codes=codes if codes is None else list(codes), counters=counters)
        gauge = {"name": "RxPower", "unit": "mW", "values": [1.5, light, None], "low": 0.1, "high": 3.5}
        host.ports[0]["optics"] = {"present": True, "serial": optic, "high_power": True, "flags": [], "gauges": [gauge]}
        host.hcas["mlx5_0"]["ports"][0]["counters"] = {"symbol_error": symbols}
        return host

    return build


def remember(folder, *hosts, now=None, began=None, days=30):
    now = now or hosts[0].read_at
    hosts[0].asked_at = began
    history = inputs.add_history(list(hosts), folder, now, days)
    history.add()
    return GateRun(now=now, history_troubles=history.troubles)


def gate(folder, *hosts, **options):
    return build_report(hosts, remember(folder, *hosts, **options))


def left_out(report):
    return {item["rule"]: item["reason"] for item in report["left_out"]}


def rises(host):
    return [(rise.part.name, dict(rise.more), rise.hours) for rise in host.rises("chip")]


def test_the_first_night_passes_and_lists_what_needs_an_earlier_one(tmp_path, reading):
    report = gate(tmp_path / "new/folder", reading(0, symbols=9000))
    assert (report["verdict"], "rdma-counters" in findings(report)) == ("pass", False)
    assert {"rdma-counters", *COVERED} <= set(left_out(report))
    report = gate(tmp_path / "new/folder", reading(24, symbols=19000))
    assert "mlx5_0:1 symbol_error: 10000 more" in evidence(report, "rdma-counters")
    assert {"rdma-counters", *COVERED}.isdisjoint(left_out(report))


def test_a_rise_spans_a_missing_night_a_failed_probe_and_a_gate_that_read_less(tmp_path, reading):
    remember(tmp_path, reading(0, sio_errors=5, hccs_errors=7))
    remember(tmp_path, Host("n01", failure="unreachable"), now=at(24))
    remember(tmp_path, reading(48, name="n02", board="B2", sio_errors=99))
    remember(tmp_path, reading(71, hccs_errors=8))
    remember(tmp_path, host := reading(72, sio_errors=6, hccs_errors=3, pcie_errors=50))
    assert rises(host) == [("NPU 0", {"sio_errors": 1}, 72), ("NPU 0", {"hccs_errors": 3}, 1)]


def test_a_new_board_starts_clean_and_a_moved_one_keeps_its_counters(tmp_path, reading):
    remember(tmp_path, reading(0, hbm_isolated_pages=5))
    host = reading(24, board="NEW", hbm_isolated_pages=2)
    host.chips[1].update(serial="B0", counters={"hbm_isolated_pages": 6})
    remember(tmp_path, host)
    assert rises(host) == [("NPU 1", {"hbm_isolated_pages": 1}, 24)]


def test_a_new_hca_is_listed_as_left_out(tmp_path, reading):
    remember(tmp_path, reading(0, symbols=50000))
    host = reading(24, symbols=40000)
    host.hcas["mlx5_0"]["node_guid"] = "0000:0000:0000:0001"
    report = gate(tmp_path, host)
    assert ("rdma-counters" in findings(report), "a part is new" in left_out(report)["rdma-counters"]) == (False, True)


@pytest.mark.parametrize(
    ("code", "seen", "severity"),
    [
        (HBM, {0: 1, 1: 0, 24: 1}, "fail"),
        (HBM, {0: 1, 1: 0, 2: 1, 50: 0}, "fail"),
        (HBM, {0: 1, 1: 0, 2: 1, 51: 0}, "warn"),
        (HBM, {0: 1, 24: 0, 48: 1}, "warn"),
        (HBM, {0: 1, 1: 0, 2: None, 3: 1}, "fail"),
        (HBM, {0: 1, 1: 1, 2: 1}, None),
        (HBM, {0: 1, 1: None, 2: 1}, None),
        (HBM, {0: 1, 1: 0, 31 * 24: 0, 31 * 24 + 1: 1}, None),
        ("80E18005", {0: 1, 1: 0, 2: 1}, None),
        ("80E18005", {0: 1, 1: 0, 2: 1, 3: 0, 4: 1}, "fail"),
        ("80E20207", {0: 1, 1: 0, 2: 1}, None),
        ("80E20207", {0: 1, 1: 0, 2: 1, 3: 0, 4: 1}, "warn"),
    ],
)
def test_a_code_counts_each_time_that_it_comes_back(tmp_path, reading, code, seen, severity):
    for hours, count in seen.items():
        remember(tmp_path, host := reading(hours, codes=None if count is None else [code] * count))
    report = build_report([host])
    assert findings(report).get("npu-repeat") == severity
    assert not severity or f"NPU 0: {code} appeared" in evidence(report, "npu-repeat")


def test_a_repeat_follows_its_board_to_another_host_and_leaves_the_slot(tmp_path, reading):
    remember(tmp_path, reading(0, codes=[HBM]), reading(0, "n02", board="B2"))
    remember(tmp_path, reading(1), reading(1, "n02", board="B2"))
    remember(tmp_path, reading(2, board="NEW"), reading(2, "n02"))
    report = gate(tmp_path, reading(3, board="NEW", codes=[HBM]), reading(3, "n02", codes=[HBM]))
    assert [item["hosts"] for item in report["findings"] if item["rule"] == "npu-repeat"] == [["n02"]]


def test_boards_that_share_a_serial_keep_their_own_past(tmp_path, reading):
    remember(tmp_path, reading(0, codes=[HBM]), reading(0, "n02"))
    assert "npu-repeat" not in findings(gate(tmp_path, reading(1), reading(1, "n02", codes=[HBM])))


@pytest.mark.parametrize(
    ("counter", "totals", "is_named"),
    [
        ("hbm_isolated_pages", (2, 4, 5, 6), True),
        ("hbm_isolated_pages", (6, 6, 6, 6), False),
        ("hbm_isolated_pages", (2, 2, 5, 6), False),
        ("hccs_errors", (0, 2, 8, 30), True),
        ("hccs_errors", (0, 20, 40, 60), False),
        ("hccs_errors", (0, 1, 3, 6), False),
        ("hccs_errors", (0, 2, 8, 30, 30, 30, 30), False),
        ("hccs_retries", (0, 20, 80, 300), False),
    ],
)
def test_errors_that_grow_faster_are_named(tmp_path, reading, counter, totals, is_named):
    for night, total in enumerate(totals):
        remember(tmp_path, host := reading(24 * night, **{counter: total}))
    report = build_report([host])
    assert (f"NPU 0 {counter}: 2 more by 2027-01-16 02:00" in evidence(report, "part-worsening")) == is_named
    assert findings(report).get("part-worsening") == ("warn" if is_named else None)


@pytest.mark.parametrize(
    ("last", "is_named"), [({"light": 0.45}, True), ({"light": 0.6}, False), ({"light": 0.45, "optic": "NEW"}, False)]
)
def test_an_optic_that_dims_slowly_is_named(tmp_path, reading, last, is_named):
    for night, light in enumerate((0.9, 1.0, 0.8, 0.6)):
        remember(tmp_path, reading(24 * night, light=light))
    said = evidence(gate(tmp_path, reading(96, **last)), "part-worsening")
    assert said == "NPU 0 port: its weakest lane is 3.5 dB below that of 2027-01-16 02:00 (UTC)" * is_named


def test_two_runs_at_once_see_no_restart_and_count_a_fault_once(tmp_path, reading):
    remember(tmp_path, reading(0, sio_errors=1000))
    remember(tmp_path, reading(1.1, codes=[HBM], sio_errors=1002), began=at(1))
    slower = reading(1.2, codes=[HBM], sio_errors=1001)
    reports = [gate(tmp_path, slower, began=at(0.9)), gate(tmp_path, reading(2, codes=[HBM], sio_errors=1002))]
    assert (rises(slower), len(list(tmp_path.iterdir()))) == ([("NPU 0", {"sio_errors": 1}, 1.2)], 4)
    assert ["npu-repeat" in findings(report) for report in reports] == [False, False]


def test_snapshots_count_at_their_own_time_however_often_they_are_judged(tmp_path, reading):
    def judged(*parts):
        entries = snapshot.newest(("slice", snapshot.dump([host], host.read_at)) for host in parts)
        hosts = [snapshot.restore(Host(one.name, one.settings), entries[one.name], at(30), 0) for one in parts]
        remember(tmp_path, *hosts, now=at(30))
        return [rises(host) for host in hosts]

    first = reading(0, sio_errors=1), reading(0.5, "n02", board="B2", sio_errors=1)
    second = reading(24, sio_errors=3), reading(24.5, "n02", board="B2", sio_errors=3)
    risen = [[("NPU 0", {"sio_errors": 2}, 24)]] * 2
    assert [judged(*parts) for parts in (first, second, second, first)] == [[[], []], risen, risen, [[], []]]
    assert len(list(tmp_path.iterdir())) == 4


def test_old_records_go_and_other_files_stay(tmp_path, reading):
    own = [tmp_path / name for name in ("notes.txt", "gate-99999999T999999.999999Z-000000000000.jsonl.gz")]
    for path in own:
        path.write_text("mine")
    for night in range(4):
        remember(tmp_path, reading(24 * night), days=2)
    assert sorted(path.name[:13] for path in set(tmp_path.iterdir()) ^ set(own)) == [
        f"gate-202701{day}" for day in (16, 17, 18)
    ]
    with pytest.raises(Refusal, match="gate_history_days is 0"):
        oldest_kept(START, 0)


def edited(before, after):
    return lambda content: gzip.compress(gzip.decompress(content).replace(before, after))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: content[:-30], "truncated"),
        (lambda _: b"", "damaged"),
        (gzip.decompress, "damaged"),
        (lambda _: gzip.compress(b"[]"), "not a record"),
        (edited(b'"schema":1', b'"schema":2'), "has schema 2"),
        (edited(b'"n01"', b"null"), "edited"),
        (edited(b":20}", b':"x"}'), "edited"),
    ],
)
def test_a_damaged_record_is_named_and_the_one_before_counts(tmp_path, reading, damage, cause):
    remember(tmp_path, reading(0, sio_errors=10))
    remember(tmp_path, reading(24, sio_errors=20))
    path = max(tmp_path.iterdir())
    path.write_bytes(damage(path.read_bytes()))
    report = gate(tmp_path, host := reading(48, sio_errors=21))
    said = evidence(report, "history-unusable")
    assert (report["verdict"], path.name in said, cause in said) == ("pass", True, True)
    assert rises(host) == [("NPU 0", {"sio_errors": 11}, 48)]


def test_a_folder_that_cannot_be_used_warns(tmp_path, reading):
    (tmp_path / "file").touch()
    report = gate(tmp_path / "file", reading(0))
    assert (report["verdict"], findings(report)["history-unusable"]) == ("pass", "warn")
    assert "cannot write to" in evidence(report, "history-unusable")


def test_a_stored_record_of_schema_1_still_counts(tmp_path, reading):
    (tmp_path / "gate-20270115T020000.000000Z-000000000000.jsonl.gz").write_bytes(gzip.compress(STORED.read_bytes()))
    report = gate(tmp_path, host := reading(1, light=0.4, hbm_isolated_pages=3))
    assert (rises(host), "4.0 dB" in evidence(report, "part-worsening")) == (
        [("NPU 0", {"hbm_isolated_pages": 1}, 1)],
        True,
    )
    assert findings(gate(tmp_path, reading(2, codes=[HBM])))["npu-repeat"] == "fail"
    written = gzip.decompress(max(tmp_path.iterdir()).read_bytes()).splitlines()
    assert [list(json.loads(line)) for line in written[:2]] == [
        list(json.loads(line)) for line in STORED.read_bytes().splitlines()[:2]
    ]


def test_the_rises_of_a_counter_add_up_to_all_that_it_counted(tmp_path_factory, reading):
    @settings(max_examples=15)
    @given(st.lists(st.tuples(st.integers(0, 2**63), st.booleans()), min_size=1, max_size=5))
    def check(steps):
        folder, total, counted = tmp_path_factory.mktemp("nights"), 0, 0
        for night, (more, is_skipped) in enumerate([(0, False), *steps, (0, False)]):
            total += more
            if not is_skipped:
                host = reading(24 * night, sio_errors=total)
                remember(folder, host)
                counted += sum(rise.more["sio_errors"] for rise in host.rises("chip"))
        assert counted == total

    check()


@pytest.mark.parametrize("source", ["{}/absent", "{}", "{}/snap*.json", "artifacts"])
def test_a_missing_baseline_gives_a_verdict_and_a_note(tmp_path, reading, source):
    host = reading(0)
    host.settings = {**host.settings, "gate_baseline": [source.format(tmp_path)]}
    names, missing = inputs.add_baselines([host], {})
    report = build_report([host], GateRun(baseline_names=names, missing_baselines=missing))
    assert (report["verdict"], report["changes"], "rdma-counters" in left_out(report)) == ("pass", None, True)
    assert evidence(report, "baseline-missing") == f"there is no snapshot at {source.format(tmp_path)}"


def test_a_baseline_comes_before_the_history_and_a_damaged_one_is_refused(tmp_path, reading):
    path = tmp_path / "snapshot-1.json"
    path.write_text(snapshot.dump([reading(0, sio_errors=1)], at(0)))
    remember(tmp_path, reading(24, sio_errors=5))
    host = reading(48, sio_errors=6)
    host.settings = {**host.settings, "gate_baseline": [str(tmp_path), "absent"]}
    assert inputs.add_baselines([host], {}) == ({"n01"}, ["there is no snapshot at absent"])
    remember(tmp_path, host)
    assert rises(host) == [("NPU 0", {"sio_errors": 5}, 48)]
    path.write_text("{")
    with pytest.raises(Refusal, match="truncated"):
        inputs.add_baselines([host], {})
