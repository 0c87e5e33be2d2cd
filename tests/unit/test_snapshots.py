import hashlib
import json
from datetime import UTC, datetime, timedelta

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._report.document import GateRun
from plugins.plugin_utils._snapshot import format as snapshot
from tests.lab import faults
from tests.support import PROJECT, build_report, findings, probe, settings_from

NOW = datetime(2027, 1, 15, tzinfo=UTC)


def restored(name, entries, max_age=24):
    return snapshot.restore(Host(name, settings_from({})), entries.get(name), NOW, max_age)


def test_a_snapshot_gives_the_same_report_as_the_live_host(lab):
    host = probe(lab("A3", cards=[0], hcas=1, addressed=True, planted={"stale_address": 1}))
    host.read_at = NOW
    text = snapshot.unpack("artifact", snapshot.pack(snapshot.dump([host], NOW)))
    assert build_report([restored("n01", snapshot.load("a", text))], GateRun(now=NOW)) == build_report(
        [host], GateRun(now=NOW)
    )


def test_a_stored_snapshot_of_schema_1_is_still_judged():
    entries = snapshot.load("stored", (PROJECT / "tests/stored/snapshot-schema-1.json").read_text())
    report = build_report([restored(name, entries, max_age=0) for name in entries])
    assert findings(report) == {"hccn-file-live": "fail", "host-unprobed": "unknown"}


def test_the_newest_entry_counts_and_an_old_or_absent_one_is_unknown(lab):
    good, away = probe(lab(hcas=1)), Host("n01", failure="unreachable")
    parts = [("new", snapshot.dump([away], NOW)), ("old", snapshot.dump([good], NOW - timedelta(hours=25)))]
    assert restored("n01", snapshot.newest(parts)).failure == "unreachable"
    assert "older than gate_snapshot_max_age" in restored("n01", snapshot.newest(parts[1:])).failure
    assert restored("n01", snapshot.newest(parts[1:]), max_age=26).failure is None
    assert restored("n02", snapshot.newest(parts)).failure == "no snapshot holds it"


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-20], "is truncated"),
        (lambda _: json.dumps({"schema": 1, "hosts": {}}), "not a snapshot of the playbook collect"),
        (lambda text: text.replace('"schema":1', '"schema":2'), "has schema 2"),
        (lambda text: text.replace("unreachable", "fine"), "damaged or edited"),
        (lambda text: text.replace("2027-01-15", "2027-01-16"), "damaged or edited"),
        (lambda text: snapshot.unpack("a.json", snapshot.pack(text)[:40]), "truncated"),
    ],
)
def test_a_bad_snapshot_is_refused(damage, cause):
    with pytest.raises(Refusal, match=f"a.json .*{cause}"):
        snapshot.load("a.json", damage(snapshot.dump([Host("n01", failure="unreachable")], NOW)))


@pytest.mark.parametrize("names", [[], ["n01"], ["n2", "n10", "\u4e2d", 'a,"hosts":']])
def test_the_digest_is_that_of_the_first_release_and_outlasts_reformatting(names):
    saved = json.loads(snapshot.dump([Host(name, failure="unreachable") for name in names], NOW))
    assert saved["digest"] == hashlib.sha256(json.dumps(saved["hosts"], sort_keys=True).encode()).hexdigest()
    assert set(snapshot.load("a.json", json.dumps(saved, indent=2, sort_keys=True, ensure_ascii=False))) == set(names)


def test_a_file_as_it_was_written_is_read_without_the_slow_digest(monkeypatch):
    text = snapshot.dump([Host("n01", failure="x" * (3 << 20))], NOW)
    with pytest.raises(Refusal, match="damaged or edited"):
        snapshot.load("a.json", text.replace('x"', 'y"'))
    monkeypatch.delattr(snapshot, "_digest_of_hosts")
    assert list(snapshot.load("a.json", text)) == ["n01"]


def test_a_fleet_beyond_the_size_limit_is_split_into_snapshots_that_can_be_read(monkeypatch):
    hosts = [Host(f"n{number}", failure="x" * 500) for number in range(7)]
    assert len(list(snapshot.parts(hosts, NOW))) == 1
    monkeypatch.setattr(snapshot, "MAX_BYTES", 1500)
    parts = dict(snapshot.parts(hosts, NOW))
    entries = snapshot.newest((name, snapshot.unpack(name, snapshot.pack(text))) for name, text in parts.items())
    assert (len(parts), list(entries)) == (4, [host.name for host in hosts])


def test_changes_since_the_baseline(lab):
    host = lab("A2", cards=[0], addressed=True)
    baseline = probe(host)
    faults.plant(host, {"driver": "25.2.0"})
    now = probe(host)
    now.baseline = baseline
    changes = build_report([now, Host("new", failure="away")], GateRun(baseline_names={"n01", "gone"}))["changes"]
    assert [tuple(change.values()) for change in changes] == [
        ("n01", "driver", "24.1.rc3", "25.2.0"),
        ("new", "host", "absent", "present"),
        ("gone", "host", "present", "not in this run"),
    ]


def test_a_snapshot_without_the_sites_checks_cannot_pass_for_them(lab):
    entry = snapshot.load("a", snapshot.dump([probe(lab(hcas=1))], NOW))["n01"]
    assert (
        "without gate_tasks"
        in snapshot.restore(Host("n01", settings_from({"gate_tasks": "c.yml"})), entry, NOW, 0).failure
    )


def test_a_snapshot_from_the_future_neither_passes_nor_hides_a_later_one(lab):
    parts = [
        ("early", snapshot.dump([probe(lab(hcas=1))], NOW + timedelta(hours=3))),
        ("late", snapshot.dump([Host("n01", failure="unreachable")], NOW)),
    ]
    for max_age in (0, 24):
        assert (
            "early are from 2027-01-15 03:00 UTC, which is in the future"
            in restored("n01", snapshot.newest(parts), max_age).failure
        )
