"""The finder with what a simulated job lacks: the gate's signs, live ranks, earlier diagnoses and limits of time."""

from datetime import UTC, datetime

import pytest

from plugins.plugin_utils._diagnosis.finder import find_cause
from plugins.plugin_utils._diagnosis.inquiry import Inquiry, Sign
from tests.dead_jobs import account

# The job has two ranks on each host. Rank 3 has chip 5 of n02, and rank 5 has that of n03.
HOSTS, RANKS = ("n01", "n02", "n03"), range(6)
START = datetime(2026, 3, 4, 10, tzinfo=UTC).timestamp()
STALL, HOUR = START + 600, 3600
DROP = "its link dropped, on leaf7 port 400GE1/0/9"
CORE_FAULT = "The error from device(chipId:5, dieId:0), serial number is 1, there is an aicore error"


def server(rank):
    return f"10.0.0.{rank // 2 + 1}"


def chip(rank):
    return 4 + rank % 2


def plogs(rank, errors, start, root):
    pid, group = int(start - START) // 100 + 1000 + rank, "identifier[group_name_0]"
    entered = f"Entry-HcclCommInitRootInfo:ranks[6], rank[{rank}], rootinfo: host ip[{root}] {group}"
    device = f"logicDevId[{rank % 2}], phydevId[{chip(rank)}], deviceIp[10.9.0.{rank}]"
    joined = f"SetupAgent rankNum[6], rank[{rank}], rootInfo {group}, server[{server(rank)}], {device}"
    logs = {"run": [(0, entered), (1, joined)], "debug": [errors[rank]] if rank in errors else []}
    for folder, lines in logs.items():
        stamped = ((datetime.fromtimestamp(start + after, UTC), line) for after, line in lines)
        text = "".join(f"[INFO] HCCL({pid},python3):{at:%F-%T}.000.000 [any.cc:1] {line}\n" for at, line in stamped)
        if lines:
            yield f"{folder}/plog/plog-{pid}_2026.log", text.encode(), start + lines[-1][0]


def live(rank, state):
    own = {"pid": 1000 + rank, "rank": rank, "devices": [chip(rank)], "state": state}
    return {**own, "size": len(RANKS), "started": START - 10, "job": "one"}


def diagnose(*attempts, states=None, root="10.0.0.1", failures=(), **inquiry):
    """The attempts are two hours apart. Each gives some ranks an error, and the seconds from its start to that."""

    def account_of(host):
        own = [rank for rank in RANKS if HOSTS[rank // 2] == host]
        starts = ((START + 2 * HOUR * number, errors) for number, errors in enumerate(attempts))
        files = [file for start, errors in starts for rank in own for file in plogs(rank, errors, start, root)]
        running = [live(rank, states[rank]) for rank in own if states and states[rank]]
        return {**account(files, START + 9 * HOUR, 0), "live": running}

    accounts = [(host, account_of(host)) for host in HOSTS if host not in failures]
    return find_cause(Inquiry(accounts, dict.fromkeys(failures, "unreachable: no route"), inventory=HOSTS, **inquiry))


def named(diagnosis):
    """The class, then the host and chip of each culprit, then those of each suspect."""
    parties = (sorted((it["host"], it["device"]) for it in diagnosis[key]) for key in ("culprits", "suspects"))
    return diagnosis["class"], *parties


def waits(*ranks):
    line = "base information is streamID:[7], tag[AllReduce_group_name_0], index[81]"
    return dict.fromkeys(ranks, (600 + 1836, line))


def no_answer(rank, peer):
    return {rank: (630, f"cqe error status[12], remoteIP:[10.9.0.{peer}]")}


def running(others=None):
    return {**dict.fromkeys(RANKS, "running"), **(others or {})}


THIRD, FIFTH = ("n02", 5), ("n03", 5)
PAIR = {**waits(0, 1, 2, 4), **no_answer(3, 5), **no_answer(5, 3)}
UNDECIDED = ("network", [], [THIRD, FIFTH])


@pytest.mark.parametrize(
    ("signs", "expected"),
    [
        ({}, UNDECIDED),
        ({"n02": Sign(5, "network", DROP, STALL, STALL + 40)}, ("network", [THIRD], [])),
        ({"n03": Sign(5, "network", "its link is still down")}, ("network", [FIFTH], [])),
        ({"n02": Sign(5, "hardware", "its chip started again", STALL, STALL + 90)}, ("hardware", [THIRD], [])),
        ({"n02": Sign(None, "hardware", "it booted", STALL - 300, STALL + 300)}, ("hardware", [("n02", None)], [])),
        ({"n02": Sign(5, "network", "it dropped long before", STALL - HOUR, STALL - HOUR + 40)}, UNDECIDED),
        ({"n02": Sign(5, "network", "it went down long after", STALL + HOUR)}, UNDECIDED),
        ({"n02": Sign(0, "network", "the job did not use this chip", STALL)}, UNDECIDED),
        ({"n02": Sign(5, "configuration", "its MTU differs", STALL)}, UNDECIDED),
        (dict.fromkeys(("n02", "n03"), Sign(5, "network", DROP, STALL, STALL + 40)), UNDECIDED),
    ],
)
def test_a_sign_decides_between_two_ends_only_if_it_fits_one(signs, expected):
    assert named(diagnose(PAIR, signs={host: [sign] for host, sign in signs.items()})) == expected


@pytest.mark.parametrize("errors", [PAIR, waits(*RANKS), waits(0, 1, 2, 4, 5)], ids=["pair", "all wait", "one silent"])
def test_a_link_that_dropped_as_the_job_stalled_gives_its_switch_port(errors):
    found = diagnose(errors, signs={"n02": [Sign(5, "network", DROP, STALL, STALL + 40)]})
    assert named(found) == ("network", [THIRD], [])
    assert found["summary"].startswith(f"rank 3, n02 chip 5: {DROP}")
    assert DROP in found["culprits"][0]["evidence"]


def test_a_sign_without_a_time_makes_only_a_suspect():
    assert named(diagnose(waits(*RANKS))) == ("unknown", [], [])
    signs = {"n02": [Sign(5, "hardware", "its memory is worn")]}
    assert named(diagnose(waits(*RANKS), signs=signs)) == ("unknown", [], [THIRD])


def test_a_sign_does_not_explain_a_jobs_own_fault():
    errors = {**waits(*RANKS), 3: (600, "NPU out of memory")}
    assert named(diagnose(errors, signs={"n02": [Sign(5, "hardware", "it is worn", STALL)]})) == ("job", [THIRD], [])


@pytest.mark.parametrize(
    ("state", "kind", "cause"),
    [
        ("stopped", "job", "stopped"),
        ("in-driver", "unknown", "in-driver"),
        ("zombie", "unknown", "gone"),
        (None, "unknown", "gone"),
    ],
)
def test_the_one_rank_that_does_not_run_is_the_culprit(state, kind, cause):
    found = diagnose({}, states=running({3: state}))
    assert named(found)[1:] == ([THIRD], [])
    assert (found["class"], found["culprits"][0]["cause"], found["culprits"][0]["rank"]) == (kind, cause, 3)


@pytest.mark.parametrize(
    ("states", "expected", "words"),
    [
        (running(), ("unknown", [], []), "it still runs with 6 ranks"),
        (dict.fromkeys(RANKS, "in-driver"), ("unknown", [], []), "it still runs with 6 ranks"),
        (dict.fromkeys(RANKS, "stopped"), ("job", [], []), "all its ranks are stopped"),
        (running({3: "blocked"}), ("unknown", [], [THIRD]), "the suspect is rank 3"),
    ],
)
def test_a_running_job_without_an_odd_rank_has_no_culprit(states, expected, words):
    found = diagnose({}, states=states)
    assert named(found) == expected
    assert words in found["summary"]
    assert found["attempt"]["is_running"]


@pytest.mark.parametrize(
    ("since", "until", "culprits"), [(START + 300, None, [THIRD]), (START - HOUR, None, []), (START + 300, STALL, [])]
)
def test_a_running_job_is_blamed_on_a_link_only_if_that_went_down_under_it(since, until, culprits):
    found = diagnose({}, states=running(), signs={"n02": [Sign(5, "network", DROP, since, until)]})
    assert named(found)[1] == culprits


def test_a_sick_chip_makes_a_hang_in_the_driver_a_fault_of_hardware():
    found = diagnose({}, states=running({3: "in-driver"}), signs={"n02": [Sign(5, "hardware", "it has an alarm")]})
    assert named(found) == ("hardware", [THIRD], [])


@pytest.mark.parametrize(
    ("limits", "culprits"),
    [
        ({}, [FIFTH]),
        ({"until": START + HOUR}, [THIRD]),
        ({"since": START + 300, "until": START + HOUR}, [THIRD]),
        ({"since": START + HOUR}, [FIFTH]),
        ({"since": START + 3 * HOUR}, []),
        ({"until": START - HOUR}, []),
    ],
)
def test_the_latest_failure_within_the_limits_is_judged(limits, culprits):
    first, second = ({**waits(*RANKS), rank: (600, "ErrCode=507054")} for rank in (3, 5))
    assert named(diagnose(first, second, {}, **limits))[1:] == (culprits, [])


def test_an_unreachable_host_is_listed_and_is_no_culprit_for_that_alone():
    found = diagnose(waits(*RANKS), failures=["n03"])
    assert named(found) == ("unknown", [], [("n03", None)])
    assert found["not_read"] == [{"host": "n03", "why": "unreachable: no route"}]
    assert named(diagnose({}, states=running(), failures=["n03"])) == ("unknown", [], [])
    assert named(diagnose({**waits(*RANKS), 3: (600, "ErrCode=507054")}, failures=["n03"])) == ("hardware", [THIRD], [])


def test_an_unreachable_host_whose_heartbeat_was_lost_is_the_culprit():
    line = "rank [{}/{}]: rank [10.0.0.3/{}] status[LOST] by rank [10.0.0.2/5]"
    found = diagnose({it: (630, line.format(server(it), chip(it), chip(it))) for it in RANKS}, failures=["n03"])
    assert named(found) == ("unknown", [("n03", None)], [])
    assert "its host does not answer" in found["summary"]


def test_without_any_host_nobody_is_named():
    found = diagnose({}, failures=HOSTS)
    assert (named(found), found["attempt"], len(found["not_read"])) == (("unknown", [], []), None, 3)


@pytest.mark.parametrize(
    ("rank", "root", "part", "cause", "kind"),
    [
        pytest.param(3, "10.0.0.2", THIRD, "ai-core", "hardware", id="under another job"),
        pytest.param(3, "10.0.0.1", THIRD, "ai-core", "job", id="under the same job"),
        pytest.param(3, "10.0.0.2", ("n02", 4), "ai-core", "job", id="on another chip"),
        pytest.param(3, "10.0.0.2", THIRD, "exception", "job", id="after another cause"),
        pytest.param(0, "10.0.0.2", ("n01", 4), "ai-core", "job", id="on rank 0"),
    ],
)
def test_an_ai_core_fault_is_of_hardware_only_if_the_chip_had_one_in_another_job(rank, root, part, cause, kind):
    errors, culprits = {**waits(*RANKS), rank: (600, CORE_FAULT)}, [(HOSTS[rank // 2], chip(rank))]
    first = diagnose(errors, root=root)
    assert named(first) == ("job", culprits, [])
    again = diagnose({}, errors, named_before={part: {first["attempt"]["id"]: cause}})
    assert named(again) == (kind, culprits, [])


def test_a_rank_that_hangs_in_the_kernel_does_not_clear_its_host():
    diagnosis = diagnose(waits(0, 1, 2, 4, 5), states=running({3: "blocked"}))
    assert named(diagnosis) == ("unknown", [THIRD], [])
    assert "mounts" in diagnosis["next"]


def test_without_any_line_it_does_not_say_that_the_logs_show_no_failure():
    assert diagnose({}, failures=HOSTS)["summary"] == "no line of a job was found"
    too_late = diagnose(waits(*RANKS), since=START + 3 * HOUR)
    assert {place["why"] for place in too_late["not_read"]} == {"it has no log of a job in the given time"}


def with_more(errors, host, path, text):
    """The same job, where one host has a further file."""
    files = {
        name: [it for rank in RANKS if HOSTS[rank // 2] == name for it in plogs(rank, errors, START, "10.0.0.1")]
        for name in HOSTS
    }
    files[host].append((path, text.encode(), STALL + 5))
    return find_cause(Inquiry([(name, account(own, START + 9 * HOUR, 0)) for name, own in files.items()]))


@pytest.mark.parametrize(
    ("exception", "expected"),
    [
        ("BrokenPipeError: [Errno 32] Broken pipe", ("job", [THIRD], [])),
        ("ValueError: the backend hccl is unknown", ("job", [THIRD], [])),
        ("RuntimeError: Connection reset by peer", ("unknown", [], [("n02", 4), THIRD])),
    ],
)
def test_an_exception_that_speaks_of_peers_does_not_make_its_mate_the_culprit(exception, expected):
    output = (
        f"[rank3]: Traceback (most recent call last):\n[rank3]: {exception}\n"
        "W0304 10:10:04.000000 9 api.py:1] Sending process 1002 closing signal SIGTERM\n"
        "E0304 10:10:04.000000 9 api.py:1] failed (exitcode: 1) local_rank: 1 (pid: 1003) of binary: python3\n"
    )
    assert named(with_more(waits(0, 1, 4, 5), "n02", "job.out", output)) == expected


def test_a_rank_that_was_stuck_is_no_culprit_once_the_others_have_ended_in_order():
    news = "local rank [10.0.0.1/4]: crimer rank [10.0.0.2/5] status[STUCK] by informer rank [10.0.0.2/5]"
    assert named(diagnose({0: (1300, news)})) == ("job", [THIRD], [])
    assert named(diagnose({0: (1300, news), 1: (1900, "Entry-HcclCommDestroy: begin")})) == ("unknown", [], [])


@pytest.mark.parametrize("number", [chip, int], ids=["chips", "ranks"])
def test_the_lists_of_tls_name_the_odd_rank(number):
    on = ",".join(f"[{server(rank)}/{number(rank)}]" for rank in RANKS if rank != 3)
    line = f"rankList for enabled tls:{on}; rankList for disabled tls:[{server(3)}/{number(3)}]"
    assert named(diagnose(dict.fromkeys(RANKS, (2, line)))) == ("configuration", [THIRD], [])


def test_slurm_files_that_differ_by_host_are_each_hosts_own():
    line = "[rank{}]: [ERROR] 2026-03-04-10:{}:00 (PID:900{}, Device:0, RankID:{}) ErrCode={}"
    texts = [
        line.format(rank, 10 if rank == 1 else 40, rank, rank, 507054 if rank == 1 else 507048) for rank in range(3)
    ]
    accounts = [
        (host, account([("slurm-1.out", text.encode(), START)], START, 0))
        for host, text in zip(HOSTS, texts, strict=True)
    ]
    assert named(find_cause(Inquiry(accounts))) == ("hardware", [("n02", None)], [])


def test_without_starts_a_fault_beside_one_of_the_set_up_is_only_a_suspect():
    line = "[ERROR] HCCL({},python3):2026-03-04-10:{}:00.000.000 [any.cc:1] {}"
    texts = {"n01": line.format(5001, 10, "ErrCode=507054"), "n02": line.format(5002, 12, "EI0004: no such table")}
    accounts = [
        (host, account([("debug/plog/plog-500_1.log", text.encode(), START)], START, 0)) for host, text in texts.items()
    ]
    assert named(find_cause(Inquiry(accounts))) == ("unknown", [], [("n01", None), ("n02", None)])
