"""The finder on third-party logs. They are read in place, beside the captures."""

import json
from pathlib import Path

import pytest

from plugins.plugin_utils._diagnosis.finder import find_cause
from plugins.plugin_utils._diagnosis.inquiry import Inquiry
from tests.conftest import CAPTURES
from tests.dead_jobs import account, diagnose_folders

pytestmark = pytest.mark.captures

SHARED = Path(CAPTURES or "").parent
CASES, SAMPLES = SHARED / "cases/job-logs", SHARED / "joblogs"


def _named(parties, *keys):
    return {tuple(party[key] for key in keys) for party in parties}


def _hosts(folder, without=()):
    return sorted(path for path in folder.iterdir() if path.name not in without)


def test_each_case_comes_out_as_expected():
    expected = json.loads((CASES / "expected.json").read_text())
    found = {name: diagnose_folders(_hosts(CASES / name)) for name in expected}
    assert set(expected) == {path.name for path in CASES.iterdir() if path.is_dir()}
    assert {name: (it["class"], _named(it["culprits"], "host", "device")) for name, it in found.items()} == {
        name: (it["class"], _named(it["culprits"], "host", "device")) for name, it in expected.items()
    }


def test_no_lost_host_or_kind_of_log_makes_a_victim_the_culprit():
    for name, case in json.loads((CASES / "expected.json").read_text()).items():
        hosts = _hosts(CASES / name)
        # Hosts that were not read are known by their addresses.
        guilty = {word for it in case["culprits"] for word in (it["host"], f"192.0.2.{it['host'][1]}", None)}
        for lost in ("n1", "n2", "n3", "n4", "run", "debug", "stdout.log", "dmesg.txt"):
            kept = [(it.name, [path for path in it.rglob("*.*") if lost not in path.parts]) for it in hosts]
            accounts = [(host, account((str(it), it.read_bytes(), 2e9) for it in paths)) for host, paths in kept]
            blamed = {culprit["host"] for culprit in find_cause(Inquiry(accounts))["culprits"]}
            assert blamed <= guilty, (name, lost)


@pytest.mark.parametrize(
    ("name", "without", "culprits", "suspects"),
    [
        ("fd-link-chain", (), {("worker-1", 1)}, set()),
        ("fd-link-cycle", (), {("worker-0", 0), ("worker-1", 0)}, set()),
        ("fd-link-cycle", ("worker-0",), set(), {("worker-1", 0)}),
        ("fd-transport-init", ("worker-3",), {("worker-0", 0)}, set()),
        ("fd-transport-init", ("worker-0", "worker-1", "worker-2"), set(), set()),
        ("fd-aicpu-notify", (), {("worker-0", 11)}, set()),
        ("fd-cqe", (), set(), {("worker-9", None)}),
        ("fd-notify-index", (), {("w_1", 1)}, set()),
        ("fd-notify-tag", (), {("w_1", 1)}, set()),
        ("fd-notify-local", (), {("worker-0", 2)}, set()),
        ("fd-notify-ring", (), set(), set()),
        ("fd-notify-cycle-tail", (), set(), {("worker-0", 1), ("worker-0", 2)}),
        ("fd-init-timeout", (), set(), set()),
    ],
)
def test_the_vendors_fixtures_come_out_as_its_tests_say(name, without, culprits, suspects):
    diagnosis = diagnose_folders(_hosts(SAMPLES / name, without))
    assert _named(diagnosis["culprits"], "host", "device") == culprits
    assert _named(diagnosis["suspects"], "host", "device") >= suspects


_CONFIGURATION = (
    *("ei0001-ifname", "ei0001-value", "ei0004-field", "ei0004-path", "ei0014-device-ip", "ei0014-super-device-id"),
    *("ei0016-tls", "ip-family-differs", "superpod-id-wrong", "tls-switch-differs", "../torch-npu/master-port-taken"),
    *("ei0019-console", "ei0019-device-port", "ei0019-host-port"),
)
_SAYING_TOO_LITTLE = ("aiv-collective-failed", "ei0012-console", "ei0012-plog", "ei0015-cannot-reach-root")


def _diagnosed(names):
    paths = [SAMPLES / "manual" / f"{name}.log" for name in names.split()]
    return find_cause(Inquiry([("n1", account((it.name, it.read_bytes(), 2e9) for it in paths))]))


@pytest.mark.parametrize(
    ("names", "kind"),
    [
        *((name, "configuration") for name in _CONFIGURATION),
        *((name, "job") for name in ("ei0005-console", "ei0005-plog", "ei0011-console")),
        ("ei0009-port-down", "network"),
        *((name, "unknown") for name in (*_SAYING_TOO_LITTLE, "../nccl/connect-refused")),
    ],
)
def test_the_manuals_lines_get_their_class(names, kind):
    diagnosis = _diagnosed(names)
    assert (diagnosis["class"], bool(diagnosis["culprits"]) and kind == "unknown") == (kind, False)
    assert diagnosis["attempt"]


@pytest.mark.parametrize(
    ("names", "who", "named"),
    [
        ("heartbeat-crimer-lost", "culprits", {("127.10.0.2", 2, None)}),
        ("cluster-exception-lost", "culprits", {("127.10.0.1", 1, None)}),
        ("cluster-exception-stuck", "culprits", {("127.10.0.1", 1, None)}),
        ("../torch-npu/ei0002-heartbeat-lost", "culprits", {("90.90.92.240", 1, None)}),
        ("../nccl/watchdog-desync", "culprits", {(None, None, 1)}),
        ("ei0015-late-rank", "culprits", {("n1", None, 3)}),
        ("ei0015-2026", "culprits", {(None, None, 1)}),
        ("ei0002-2026", "suspects", {(None, None, 4)}),
        ("ei0015-root ei0015-connected-rank", "suspects", {(None, None, rank) for rank in (1, 3, 5, 7)}),
        ("notify-operators-differ", "suspects", {("n1", None, 0), ("n1", None, 1)}),
        ("ei0006-2026", "suspects", {("192.168.200.100", 0, None), ("192.168.200.100", 1, None)}),
        ("ei0013-console", "suspects", {("n1", 0, None), ("127.0.0.2", 1, None)}),
        ("ei0018-ub-cqe", "suspects", {("n1", 0, None), ("n1", 1, None)}),
        ("../nccl/completion-error-12", "suspects", {("n1", None, None), ("10.2.0.5", None, None)}),
    ],
)
def test_the_manuals_lines_name_whom_it_says(names, who, named):
    diagnosis = _diagnosed(names)
    assert _named(diagnosis[who], "host", "device", "rank") == named
    assert who == "culprits" or not diagnosis["culprits"]


def test_the_manuals_late_rank_needs_the_time_out_that_only_its_prose_gives():
    setting = b"[INFO] HCCL(2111666,x):2025-10-24-11:16:52.000.000 HCCL_EXEC_TIMEOUT set by environment to [300]s\n"
    text = setting + (SAMPLES / "manual/notify-late-rank.log").read_bytes()
    assert not _diagnosed("notify-late-rank")["culprits"]
    assert _named(find_cause(Inquiry([("n1", account([("log", text, 2e9)]))]))["culprits"], "rank", "cause") == {
        (1, "late")
    }


def test_healthy_logs_name_nobody_and_an_operators_fault_is_the_jobs():
    healthy = _diagnosed("identity-key-info env-values env-values-a5")
    assert (healthy["summary"], healthy["suspects"]) == ("the logs show no failure", [])
    faulty = diagnose_folders([SAMPLES / "oam-aicore"])
    assert (faulty["class"], faulty["culprits"][0]["cause"]) == ("job", "ai-core")
