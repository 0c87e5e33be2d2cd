"""Which processes of a job count as its ranks, and in which state. Only a driver's own waits are made up."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from plugins.module_utils._job_logs import live
from tests.lab import ordinary
from tests.lab.daemon import kill_with_children
from tests.lab.tree import Tree
from tests.unit.test_job_log_places import ALICE, LINE, NOT_THEIRS, account, paths, write

READY = "import os, time\nos.write(1, b'%d\\n' % os.getpid())\ntime.sleep(99)\n"
# A rank with a forked worker and a spawned one, below a shell and a launcher that has the node's number.
RANK = f"""
import os, subprocess, sys, threading, time
os.fork() or time.sleep(99)
subprocess.Popen([sys.executable, "-Sc", "import time; time.sleep(99)"])
threading.Thread(target=time.sleep, args=[99]).start()
{READY}"""
LAUNCHER = """
import os, subprocess, sys, time
for rank in "45":
    variables = {**os.environ, "RANK": rank, "WORLD_SIZE": "8", "LOCAL_RANK": rank}
    subprocess.Popen([*sys.argv[2:], sys.executable, "-Sc", sys.argv[1]], env=variables)
time.sleep(99)
"""
SHELL = ("sh", "-c", '"$@"; exit', "sh")
ONE = {"RANK": "3", "WORLD_SIZE": "4"}


def family(pid):
    children = "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [pid, *(one for child in children.split() for one in family(int(child)))]


def wait_for(pid, state):
    deadline = time.monotonic() + 30
    while f"State:\t{state}" not in Path(f"/proc/{pid}/status").read_text():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def host(open_folder):
    tree = Tree(open_folder)
    ordinary.log(tree, (6, 1, "Linux version 5.10"))
    tree.write("/proc/1/mountinfo", "25 1 8:2 / / rw shared:1 - ext4 /dev/sda2 rw\n")
    return tree


@pytest.fixture
def start():
    """Starts a real program, shows it and its children in the host's /proc, and returns the pids that it prints."""
    with ExitStack() as ending:

        def run(host, *command, lines=1, variables=ONE, **options):
            options.update(env={"PATH": os.environ["PATH"], **variables}, stdout=subprocess.PIPE, cwd=host.root)
            process = ending.enter_context(subprocess.Popen(command, **options))
            ending.callback(kill_with_children, process.pid)
            pids = [int(process.stdout.readline()) for _ in range(lines)]
            host.path("/proc").mkdir(exist_ok=True)
            for pid in family(process.pid):
                # Straight to /proc/PID, the link would be a loop for whoever resolves it below the host's root.
                host.path(f"/proc/{pid}").symlink_to(f"/proc/self/root/proc/{pid}")
            return pids

        yield run


def python(text, *arguments):
    return sys.executable, "-Sc", text, *arguments


def ranks(host, *keys, **options):
    return sorted((tuple(rank[key] for key in keys) for rank in account(host, **options)["live"]), key=str)


@pytest.mark.parametrize("node", [{"RANK": "1", "WORLD_SIZE": "2"}, {"SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"}])
def test_launchers_shells_and_workers_are_no_ranks(host, start, node):
    pids = start(host, *SHELL, *python(LAUNCHER, RANK, *SHELL), lines=2, variables=node)
    assert ranks(host, "rank", "size", "state") == [(4, 8, "running"), (5, 8, "running")]
    found = account(host)["live"]
    assert {rank["pid"] for rank in found} == set(pids)
    assert found[0]["started"] == pytest.approx(time.time() + time.localtime().tm_gmtoff, abs=60)


def test_a_stopped_rank_stays_stopped_and_a_dead_one_is_seen(host, start):
    stopped, killed = start(host, *python(LAUNCHER, RANK), lines=2, variables={})
    workers = family(killed)[1:]
    os.kill(stopped, signal.SIGSTOP)
    for pid in (*workers, killed):
        os.kill(pid, signal.SIGKILL)
    wait_for(stopped, "T")
    wait_for(killed, "Z")
    assert set(ranks(host, "pid", "state")) == {(stopped, "stopped"), (killed, "zombie")}
    wait_for(stopped, "T")


def test_a_rank_that_waits_in_the_kernel_is_blocked(host, start):
    os.mkfifo(host.path("/pipe"))
    # The kernel holds a parent in state D until its spawned child has started its program.
    spawn = "os.posix_spawn('/bin/true', ['true'], {}, file_actions=[(os.POSIX_SPAWN_OPEN, 0, 'pipe', 0, 0)])"
    (pid,) = start(host, *python(READY.replace("time.sleep(99)", spawn)))
    wait_for(pid, "D")
    assert ranks(host, "pid", "state") == [(pid, "blocked")]


def made_up(host, wchan="0", stack="", state="S"):
    status = Path("/proc/self/status").read_text().replace("State:\tR", f"State:\t{state}")
    host.write("/proc/9/status", status)
    host.write("/proc/9/environ", "RANK=1\0WORLD_SIZE=2\0")
    host.attributes("/proc/9/task/10", status="State:\tD (disk sleep)\nvoluntary_ctxt_switches:\t5", wchan=wchan)
    host.write("/proc/9/task/10/stack", stack)


@pytest.mark.parametrize(
    ("wait", "state"),
    [
        ({"wchan": "devmm_ioctl_wait"}, "in-driver"),
        ({"stack": "[<0>] msleep+0x2c/0x40\n[<0>] release+0x1c/0x90 [asdrv_svm]\n", "state": "Z"}, "in-driver"),
        ({"wchan": "rpc_wait_bit_killable", "stack": "[<0>] nfs_wait_on_request+0x1c/0x90 [nfs]\n"}, "blocked"),
    ],
)
def test_a_thread_tells_where_a_rank_is_stuck(host, monkeypatch, wait, state):
    monkeypatch.setattr(live, "_PAUSE", 0)
    made_up(host, **wait)
    assert ranks(host, "state") == [(state,)]


def test_a_thread_that_comes_and_goes_in_the_driver_is_not_stuck(host, monkeypatch):
    made_up(host, "devmm_ioctl_wait")

    def pause(_seconds):
        host.write("/proc/9/task/10/status", "State:\tD (disk sleep)\nvoluntary_ctxt_switches:\t6\n")

    monkeypatch.setattr(live, "time", SimpleNamespace(**{**vars(time), "sleep": pause}))
    assert ranks(host, "state") == [("running",)]


def test_variables_that_cannot_be_read_hide_no_rank(host, start, monkeypatch):
    monkeypatch.setattr(live, "_PATIENCE", 1)
    made_up(host, "devmm_ioctl_wait")
    host.remove("/proc/9/environ")
    os.mkfifo(host.path("/proc/9/environ"))
    host.path("/proc/9/fd").mkdir()
    host.path("/proc/9/fd/7").symlink_to("/dev/davinci_manager")
    start(host, *python(READY))
    found = account(host)
    assert {(rank["rank"], rank["state"]) for rank in found["live"]} == {(None, "in-driver"), (3, "running")}
    assert found["unread"] == ["/proc/9/environ: it did not answer within 1 s"]


def test_the_driver_says_who_holds_which_chip(lab, start):
    host = lab("A2", cards=[2, 5, 6])
    (alone,) = start(host, *python(READY))
    inherited = [start(host, *python(READY), variables={"RANK": "0", "WORLD_SIZE": "2"})[0] for _ in range(2)]
    for physical, pid in zip((5, 2, 6), (alone, *inherited), strict=True):
        with host.changing_chip(physical) as chip:
            chip["pids"] = [pid]
    assert ranks(host, "devices", "rank") == [([2], None), ([5], 3), ([6], None)]


def test_a_job_keeps_only_its_own_ranks_and_their_logs_and_no_variable_leaves(host, start):
    for job, task in (("7", "1"), ("70", "2")):
        write(host, f"/plog{job}/a.log")
        slurm = {"SLURM_JOB_ID": job, "SLURM_ARRAY_JOB_ID": "6", "SLURM_ARRAY_TASK_ID": task}
        variables = {**ONE, **slurm, "ASCEND_PROCESS_LOG_PATH": f"plog{job}", "TOKEN": "hunter2"}
        with host.path(f"/errors{job}").open("w") as errors:
            (pid,) = start(host, *python(READY), variables=variables, stderr=errors)
        host.write(f"/errors{job}", LINE)
    assert len(set(ranks(host, "job"))) == 2
    assert ranks(host, "pid", job=["6_2"]) == [(pid,)]
    found = account(host, job=["70"])
    assert sorted(paths(found)) == [f"/proc/{pid}/root{host.root}/{name}" for name in ("errors70", "plog70/a.log")]
    assert "hunter2" not in json.dumps(found)
    assert paths(account(host, logs=["/plog7"])) == ["/plog7/a.log"]


@pytest.mark.parametrize(
    "cgroup", ["/kubepods/burstable/pod{}/1f", "/kubepods.slice/kubepods-pod{}.slice/cri-1f.scope"]
)
def test_a_rank_leads_to_its_pod(host, cgroup):
    uid = "0a1b2c3d-0000-4000-8000-00000000000f"
    made_up(host)
    host.remove("/proc/9/task")
    host.write("/proc/9/cgroup", "0::" + cgroup.format(uid.replace("-", "_") if "slice" in cgroup else uid))
    write(host, f"/var/log/pods/ns_train_{uid}/main/0.log")
    assert paths(account(host)) == [f"/var/log/pods/ns_train_{uid}/main/0.log"]
    assert (ranks(host, "rank", job=[uid]), ranks(host, "rank", job=[uid[:-1] + "e"])) == ([(1,)], [])


@pytest.mark.root
def test_a_variable_is_no_way_to_a_secret(host, start):
    write(host, "/secret/log/a.log", mode=0o640)
    drop = f"import os\nos.setgroups([])\nos.setgid({ALICE})\nos.setuid({ALICE})\n"
    (pid,) = start(host, *python(drop + READY), variables={**ONE, "ASCEND_WORK_PATH": f"{host.root}/secret"})
    found = account(host)
    assert (paths(found), found["unread"]) == ([], [f"/proc/{pid}/root{host.root}/secret/log/a.log: {NOT_THEIRS}"])


@pytest.mark.root
def test_a_container_has_its_own_pids_and_its_links_stay_inside(host, start):
    write(host, "/outside")
    write(host, "/image/inside")
    host.path("/image/me/ascend/log").mkdir(parents=True)
    for name, target in (("a", "/inside"), ("b", host.path("/outside")), ("c", "../../../../outside")):
        host.path(f"/image/me/ascend/log/{name}").symlink_to(target)
    rank = python(f"import os\nos.chroot('image')\n{READY}")
    start(host, "unshare", "--pid", "--fork", *rank, variables={**ONE, "HOME": "/me"})
    found = account(host)
    assert [rank["pid"] for rank in found["live"]] == [1]
    assert [path.partition("/root")[2] for path in paths(found)] == ["/me/ascend/log/a"]
