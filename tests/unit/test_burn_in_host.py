"""What the load tools print, and the process that runs them on a host."""

import os
import signal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._burn_in.output import read_all_reduce, read_dmi, read_perftest
from plugins.module_utils._burn_in.programs import Programs
from plugins.module_utils._burn_in.survey import missing_tools, user_of
from plugins.module_utils._burn_in.worker import FOLDER, Worker
from plugins.module_utils._host.tools import Answer
from tests.lab import faults
from tests.lab.daemon import wait_for
from tests.lab.standins.perftest import leftovers
from tests.support import runner

PERFTEST = " #bytes  #iterations  BW peak[{0}/sec]  BW average[{0}/sec]  MsgRate[Mpps]\n 1048576  9  0.00  {1}  0.02\n"
ALL_REDUCE = "data_size(Bytes): | aveg_time(us): | alg_bandwidth(GB/s): | check_result:\n2000000 | 100.00 | 18.6 | {}\n"


def read(reader, text, status=0):
    outcome = reader(Answer("tool", status, text, ""))
    return round(outcome["value"], 1) if outcome["state"] == "measured" else outcome["state"]


@pytest.mark.captures
@pytest.mark.parametrize(
    ("name", "reader", "status", "expected"),
    [
        ("hccn-roce-test/send-bw-sender", read_perftest, 0, 196.0),
        ("hccn-roce-test/send-bw-receiver", read_perftest, 0, 196.2),
        ("hccn-roce-test/read-bw-no-peak-column", read_perftest, 0, 195.5),
        ("ib-write-bw/loopback-8m", read_perftest, 0, 201.8),
        ("ib-write-bw/completion-error", read_perftest, 1, "broken"),
        ("ascend-dmi/bw-h2d-310p1", read_dmi, 0, 6.1),
        ("ascend-dmi/flops-a3-fp16", read_dmi, 0, 752.5),
        ("ascend-dmi/dg-all-scenes", read_dmi, 0, "error"),
        ("hccl-test/all-reduce-8-ranks", read_all_reduce, 0, 25.5),
        ("hccl-test/retcode-7", read_all_reduce, 0, "error"),
    ],
)
def test_real_output_is_read(capture, name, reader, status, expected):
    assert read(reader, capture(f"health/{name}.txt"), status) == expected


@pytest.mark.parametrize(
    ("reader", "text", "status", "expected"),
    [
        (read_perftest, PERFTEST.format("MiB", 11921), 0, 100.0),
        (read_perftest, PERFTEST.format("Gb", 97.5).replace("\n", "\r\n"), 0, 97.5),
        (read_perftest, PERFTEST.format("GB", 12), 0, "error"),
        (read_perftest, PERFTEST.format("Gb", "-nan"), 0, "error"),
        (read_perftest, PERFTEST.format("Gb", 97.5), 1, "error"),
        (read_perftest, 'Please add "-tcp"\n', 0, "error"),
        (read_perftest, "Dsmi get perftest status end. (status=3)\n", 255, "silent"),
        (read_perftest, "(status=3)\nroce_report:\nIB device hns_1 not found\n", 255, "error"),
        (read_perftest, "Roce perftest is doing, please try later.\n", 2, "error"),
        (read_dmi, "ID Bandwidth(GB/s)\n0 1.0\n0 1,500.0\n0 1,502.0\n", 0, 1500.0),
        (read_dmi, "ID Bandwidth(MB/s)\n0 1500.0\n", 0, "error"),
        (read_all_reduce, ALL_REDUCE.format("success"), 0, 20.0),
        (read_all_reduce, ALL_REDUCE.format("failed"), 0, "broken"),
        (read_all_reduce, ALL_REDUCE.format("success") + "local rank_id 3, check result failed, 8", 0, "broken"),
        (read_all_reduce, ALL_REDUCE.format("NULL"), 0, "error"),
    ],
)
def test_only_what_is_understood_is_a_figure(reader, text, status, expected):
    assert read(reader, text, status) == expected


@given(st.lists(st.sampled_from([*PERFTEST.format("MB", 1).split(" "), *ALL_REDUCE.split(" "), "TFLOPS@FP16", "0"])))
@settings(max_examples=50)
def test_scrambled_output_raises_nothing(words):
    for reader in (read_perftest, read_dmi, read_all_reduce):
        outcome = reader(Answer("tool", 0, " ".join(words), ""))
        assert (outcome["value"] is None) == bool(outcome["note"])


def endpoint(number, test):
    own = {"device": "0", "number": 0, "gid": None, "address": f"10.20.0.{10 + number}"}
    hca = {"device": "mlx5_0", "number": 1, "gid": 3, "address": f"10.100.0.{10 + number}"}
    return {"test": test, "numa_node": 0, "traffic_class": 132, "tcp_port": 18515, **(own if test == "ports" else hca)}


def job(number, *tests, chips=(), limit=60, lease=60):
    pairs = [
        {"own": endpoint(number, it), "partner": endpoint(3 - number, it), "receives_first": number == 1}
        for it in tests
    ]
    return {"id": "j1", "pairs": pairs, "chips": list(chips), "seconds": 1, "limit": limit, "lease": lease}


@pytest.fixture
def host_of(lab):
    built = []

    def build(number, **planted):
        host = lab("A2", f"hosts/n0{number}", {"load_tools": True, **planted}, cards=[0], addressed=True, hcas=1)
        built.append(Worker(Programs(runner(host))))
        return host, built[-1]

    yield build
    for worker in built:
        worker.stop()


def processes_of(host):
    """The parent of each stand-in that runs for the host."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if str(host.hardware).encode() in (folder / "cmdline").read_bytes():
                found[int(folder.name)] = int((folder / "stat").read_text().rpartition(")")[2].split()[1])
        except OSError:
            continue
    return found


def test_both_directions_are_measured_between_two_resets(host_of):
    one, first = host_of(1, port=[0, {"receive_share": 0.5}], slow_hca={"mlx5_0": 0.25})
    other, second = host_of(2)
    (one.hardware / "npu0.receiver").write_text("{}")
    jobs = {second: job(2, "ports", "hcas"), first: job(1, "ports", "hcas")}
    for worker, own in jobs.items():
        worker.start(own)
    results = [worker.collect(own, 0) for worker, own in jobs.items()]
    assert [[round(it["value"]) for it in own["outcomes"]] for own in results] == [[98, 49], [196, 49]]
    for host in (one, other):
        calls = [line for line in host.launches() if "-roce_test" in line]
        assert [calls[0], calls[-1]] == ["hccn_tool -i 0 -roce_test reset"] * 2
        assert (leftovers(host.hardware), host.path(FOLDER).exists()) == ([], False)


@pytest.mark.parametrize(("lease", "states"), [(60, ["silent", "error"]), (0, ["error", "error"])])
def test_a_receiver_that_nobody_calls_is_ended_and_counts_only_if_all_hosts_had_started(host_of, lease, states):
    host, worker = host_of(1)
    worker.start(own := job(1, "ports", "hcas", limit=0.3, lease=lease))
    if not lease:
        wait_for(host.path(f"{FOLDER}/results.json").exists)
    assert [it["state"] for it in worker.collect(own, 0)["outcomes"]] == states
    assert (leftovers(host.hardware), processes_of(host)) == ([], {})


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_ports_are_reset_and_no_tool_stays_when_the_worker_is_killed(host_of, number):
    host, worker = host_of(1)
    worker.start(own := job(1, "ports", "hcas"))
    wait_for(lambda: leftovers(host.hardware) and (host.hardware / "tcp18515.server").exists())
    (pid,) = set(processes_of(host).values())
    os.kill(pid, number)
    wait_for(lambda: not processes_of(host))
    results = worker.collect(own, 0)
    assert ({it["state"] for it in results["outcomes"]}, leftovers(host.hardware)) == ({"error"}, [])
    assert bool(results["errors"]) == (number == signal.SIGKILL)


def test_the_next_run_ends_the_load_of_a_killed_one(host_of):
    host, worker = host_of(1)
    worker.start(job(1, "ports"))
    wait_for(lambda: leftovers(host.hardware))
    worker.stop()
    assert (leftovers(host.hardware), processes_of(host), host.path(FOLDER).exists()) == ([], {}, False)


def test_a_port_that_cannot_be_reset_is_not_loaded(host_of):
    host, worker = host_of(1)
    host.misbehave("-roce_test reset", "print", status=1, stderr="Cmd execute failed!")
    worker.start(own := job(1, "ports"))
    assert worker.collect(own, 0)["errors"][0].startswith("port 0 was not reset")
    assert not any("ib_send_bw" in line for line in host.launches())


def test_chips_are_loaded_with_the_vendors_environment(host_of):
    _, worker = host_of(1, slow_chip=[0, {"d2d": 0.5}], wrong_sums=0)
    worker.start(own := job(1, chips=[{"test": it, "logic_ids": [0]} for it in ("compute", "memory", "all_reduce")]))
    outcomes = worker.collect(own, 0)["outcomes"]
    assert [it["value"] or it["note"] for it in outcomes] == [313.7, 769, "the check failed on rank 0"]


def test_a_chip_test_that_hangs_ends_the_rest(host_of):
    host, worker = host_of(1)
    host.misbehave("ascend-dmi", "hang")
    worker.start(own := job(1, chips=[{"test": "compute", "logic_ids": [0]}] * 2, limit=0.2))
    first, second = (it["note"] for it in worker.collect(own, 0)["outcomes"])
    assert (first.endswith("took over 0.2 s"), "ended before" in second, processes_of(host)) == (True, True, {})


def test_no_chip_is_loaded_after_a_job_has_come(host_of):
    host, worker = host_of(1)
    host.misbehave("ascend-dmi", "slow", after=1, seconds=2)
    worker.start(own := job(1, chips=[{"test": "compute", "logic_ids": [0]}] * 4))
    log = host.hardware / "launches"
    wait_for(lambda: log.exists() and log.read_text().count("ascend-dmi") == 2)
    faults.plant(host, {"busy_npu": 0})
    results = worker.collect(own, 0)
    assert (results["busy"], [it["value"] for it in results["outcomes"]]) == ("process 4242 is on NPU 0", [313.7])
    assert log.read_text().count("ascend-dmi") == 2


def test_a_job_ends_the_traffic_of_a_round(host_of):
    host, worker = host_of(1)
    worker.start(own := job(1, "ports", "hcas"))
    wait_for(lambda: leftovers(host.hardware))
    faults.plant(host, {"busy_npu": 0})
    results = worker.collect(own, 0)
    assert (results["busy"], results["outcomes"]) == ("process 4242 is on NPU 0", [])
    assert (leftovers(host.hardware), processes_of(host)) == ([], {})


def test_a_port_that_is_short_of_memory_is_unfit(host_of):
    _, worker = host_of(1, port=[0, {"short_of_memory": True}])
    worker.start(own := job(1, "ports"))
    assert [it["state"] for it in worker.collect(own, 0)["outcomes"]] == ["unfit"]


def test_the_survey_finds_users_and_missing_tools(lab):
    host = lab("A2", cards=[0], hcas=1, planted={"load_tools": ["ib_write_bw"]})
    programs = Programs(runner(host))
    for pid, name in ((7, "ibacm"), (8, "python3")):
        assert user_of(programs, "auto") is None
        host.write(f"/proc/{pid}/comm", f"{name}\n")
        host.path(f"/proc/{pid}/fd").mkdir()
        host.path(f"/proc/{pid}/fd/3").symlink_to("/dev/infiniband/uverbs0")
    assert user_of(programs, "auto") == "process 8 (python3) has an HCA open"
    faults.plant(host, {"busy_npu": 0})
    assert (user_of(programs, "auto"), set(missing_tools(programs))) == ("process 4242 is on NPU 0", {"chips", "hccl"})


def test_a_soak_repeats_the_chips_tests_until_one_fails_and_keeps_the_lowest_figure(host_of):
    host, worker = host_of(1)
    host.misbehave("d2d", "print", after=1, times=1, stdout="ID Bandwidth(GB/s)\n0 700.0\n")
    host.misbehave("fp16", "print", after=2, status=1)
    own = {**job(1, chips=[{"test": it, "logic_ids": [0]} for it in ("memory", "compute")]), "repeats_for": 60}
    worker.start(own)
    assert [it["value"] for it in worker.collect(own, 0)["outcomes"]] == [700, None]
