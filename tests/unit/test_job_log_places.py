"""Which logs a host reads, within which limits, and which it must not open."""

import gzip
import json
import os
import random
import subprocess
import sys
import time

import pytest

from plugins.module_utils._job_logs import selection
from plugins.module_utils._job_logs.collect import read_folder
from plugins.modules import _job_evidence
from tests.lab import ordinary
from tests.lab.tree import Tree
from tests.sequence import run_module
from tests.support import PROJECT
from tests.unit.test_hard_hosts import as_nobody

ALICE, BOB, DAY = 61001, 61002, 86400
KILLED = "Out of memory: Killed process 77 (python) total-vm:1kB\n"
LINE = f"[2026-03-01 10:00:00] {KILLED}"
NOT_THEIRS = "a link or a process leads to it, whose owner may not read it"


@pytest.fixture
def host(open_folder):
    tree = Tree(open_folder)
    tree.write("/etc/hostname", "n01.example.org\n")
    ordinary.log(tree, (6, 1, "Linux version 5.10"))
    return tree


def write(host, path, content=LINE, age=0, owner=None, mode=None):
    host.write(path, content, mode)
    os.utime(host.path(path), (time.time() - age,) * 2)
    if owner:
        os.chown(host.path(path), owner, owner)


def folder(host, path, owner=0, mode=0o755):
    host.path(path).mkdir(parents=True)
    host.path(path).chmod(mode)
    os.chown(host.path(path), owner, owner)


def link(host, path, target, owner):
    host.path(path).symlink_to(target)
    os.lchown(host.path(path), owner, owner)


def account(host, **options):
    return json.loads(run_module("_job_evidence", {"root": str(host.root), "health": False, **options})["account"])


def paths(found):
    return [file["path"] for file in found["files"]]


def read(host, *logs, **options):
    found = account(host, logs=list(logs), **options)
    return sorted(paths(found)), found["unread"]


def share(host):
    host.write("/proc/1/mountinfo", "91 25 0:51 / /nfs\\040a rw shared:7 - nfs4 filer:/a rw\n")


def test_the_default_is_each_login_or_the_jobs_own(host):
    host.write("/etc/passwd", "root:x:0:0::/root:/bin/sh\nann:x:9:9::/data/ann:/bin/sh\nbin:x:2:2::/none:/bin/false\n")
    host.write("/usr/bin/getent", '#!/bin/sh\n[ "$3" = far ] && echo "far:*:8:8::/ldap/far:/bin/sh"\n', 0o755)
    for home in ("/root", "/data/ann", "/home/unlisted", "/ldap/far"):
        write(host, f"{home}/ascend/log/a.log")
    listed = ["/data/ann/ascend/log/a.log", "/home/unlisted/ascend/log/a.log", "/root/ascend/log/a.log"]
    assert read(host) == (listed, [])
    assert read(host, user="ann") == (listed[:1], [])
    assert read(host, user="far") == (["/ldap/far/ascend/log/a.log"], [])


def test_only_the_jobs_pods_are_read(host):
    write(host, "/var/lib/docker/containers/c/c-json.log")
    write(host, "/var/log/pods/ns_other_22/main/0.log")
    host.link("/var/log/pods/ns_train_11/main/0.log", "/var/lib/docker/containers/c/c-json.log")
    assert read(host, job=["11"]) == (["/var/log/pods/ns_train_11/main/0.log"], [])


def test_named_places_replace_the_defaults_and_only_they_must_exist(host):
    for path in ("/root/ascend/log/a.log", "/j/1/x/y/out", "/j/2/out", "/j/2/err", "/slurm-7.out", "/k[1]/a"):
        write(host, path)
    found = read(host, "/j/**/out", "/j/*/out", "/k[1]", "/jj", "/j/*.txt", extra_logs=["/slurm-7.out", "/gone"])
    assert found == (["/j/1/x/y/out", "/j/2/out", "/k[1]/a", "/slurm-7.out"], ["/jj, /j/*.txt: there is no such log"])


@pytest.mark.parametrize("path", ["", "logs"])
def test_a_path_must_be_absolute(host, path):
    with pytest.raises(_job_evidence.Refusal, match="does not start with /"):
        read(host, path)


def test_large_binaries_are_passed_over_and_odd_text_is_not(host):
    noise, text = random.Random(1).randbytes(2 << 20), "step 1 of a long training run, with a loss of 2.5\n" * 25_000
    write(host, "/j/weights", LINE.encode() + noise)
    write(host, "/j/core.5", b"\x7fELF\n" + (LINE + text).encode())
    write(host, "/j/train.py")
    write(host, "/j/wide", (text + LINE).encode("utf-16"))
    write(host, "/j/truncated", bytes(4 << 20) + LINE.encode())
    write(host, "/j/stray", noise[:999] + (text + LINE).encode())
    write(host, "/j/old.1.gz", gzip.compress(noise + b"\n" + LINE.encode(), 1))
    write(host, "/j/old.tar.gz", age=1)
    write(host, "/j/old.zst", age=2)
    assert read(host, "/j") == (
        ["/j/old.1.gz", "/j/stray", "/j/truncated", "/j/wide"],
        ["/j/old.tar.gz, /j/old.zst: it is packed in a way that is not read; unpack it"],
    )
    assert read(host, "/j/weights") == ([], ["/j/weights: it is not text"])


def test_quiet_logs_leave_one_entry_and_each_plog(host):
    for age, name in enumerate(("a.log", "b.log", "run/plog/plog-5_1.log")):
        write(host, f"/j/{name}", "all is well\n", age)
    write(host, "/var/log/messages", "all is well\n")
    assert read(host, "/j") == (["/j/a.log", "/j/run/plog/plog-5_1.log"], [])
    assert read(host) == ([], [])


def test_since_keeps_the_identity_of_a_process_that_wrote_later(host):
    kept = ["/j/debug/plog/plog-5_3.log", "/j/run/plog/plog-5_1.log"]
    write(host, kept[0])
    for path in (kept[1], "/j/debug/plog/plog-5_2.log", "/j/run/plog/plog-6_1.log", "/j/b/run/plog/plog-5_1.log"):
        write(host, path, age=9 * DAY)
    assert read(host, "/j", since=time.time() - DAY) == (kept, [])


def test_a_clock_that_is_behind_hides_no_log(host):
    write(host, "/j/a.log")
    found = account(host, logs=["/j"], since=time.time() + 500, asked_at=time.time() + 600)
    assert paths(found) == ["/j/a.log"]
    assert found["ahead"] - time.localtime().tm_gmtoff == pytest.approx(-600, abs=30)


@pytest.mark.parametrize(("limit", "why"), [("_MAX_FILES", "2 logs are newer"), ("_MAX_EVENTS", "enough events")])
def test_old_logs_do_not_push_out_the_latest_attempt(host, monkeypatch, limit, why):
    monkeypatch.setattr(selection, limit, 2)
    for pid in range(10, 20):
        write(host, f"/j/debug/plog/plog-{pid}_1.log", age=pid * DAY)
    write(host, "/j/debug/plog/plog-5_2.log")
    write(host, "/j/run/plog/plog-5_1.log", age=30 * DAY)
    found, (unread,) = read(host, "/j")
    assert found == ["/j/debug/plog/plog-5_2.log", "/j/run/plog/plog-5_1.log"]
    assert " and 5 more: " in unread
    assert why in unread


def test_on_shared_storage_a_host_leaves_out_the_others_folders(host):
    share(host)
    host.write("/proc/net/fib_trie", "|-- 10.0.0.1\n /32 host LOCAL\n")
    own = ["/nfs a/10.0.0.1-0/x", "/nfs a/all.log", "/nfs a/n01/x", "/nfs a/out_n01.log"]
    for path in (*own, "/nfs a/n010/x", "/nfs a/n02/x", "/nfs a/10.0.0.11-0/x", "/nfs a/out_n02.log", "/l/n02/x"):
        write(host, path)
    write(host, "/l/n01/x")
    found = account(host, logs=["/nfs a", "/l"])
    shared = {file["path"]: file.get("is_shared", False) for file in found["files"]}
    assert (shared, found["unread"]) == ({**dict.fromkeys(own, True), "/l/n01/x": False, "/l/n02/x": False}, [])


@pytest.mark.parametrize("limit", ["_MAX_COMMON_FILES", "_MAX_COMMON_BYTES", "_MAX_COMMON_EVENTS"])
def test_a_flat_shared_folder_has_a_bound_of_its_own(host, monkeypatch, limit):
    share(host)
    monkeypatch.setattr(selection, limit, 1)
    for age, name in enumerate(("a", "b", "n01/c", "n01/d")):
        write(host, f"/nfs a/{name}", age=age)
    found, (unread,) = read(host, "/nfs a")
    assert found == ["/nfs a/a", "/nfs a/n01/c", "/nfs a/n01/d"]
    assert unread.startswith("/nfs a/b: ")
    assert "diagnose_dir" in unread


def test_a_crowded_shared_folder_gives_its_latest_names(host):
    share(host)
    for number in range(1001):
        write(host, f"/nfs a/slurm-{number}.out", age=DAY * (0 < number < 1000))
    found, (unread,) = read(host, "/nfs a", since=time.time() - 60)
    assert found == ["/nfs a/slurm-1000.out"]
    assert "only 1000 of its entries" in unread


def test_any_name_stays_short_text(host):
    chance = random.Random(2)
    deep = host.path("/j").joinpath(*["d" * 200] * 3)
    deep.mkdir(parents=True)
    for number in range(40):
        name = chance.randbytes(chance.randrange(1, 200)).translate(None, b"/\0") + b"%d" % number
        (deep / os.fsdecode(name)).write_text(LINE)
    found, unread = read(host, "/j")
    assert (len(found), unread) == (40, [])
    assert all(path.isprintable() and len(path) < 310 for path in found)


def test_a_pipe_or_a_loop_holds_nothing_up(host):
    write(host, "/j/a.log")
    os.mkfifo(host.path("/j/pipe"))
    host.link("/j/up", "/j")
    host.path("/j/loop").symlink_to("loop")
    host.write("/proc/kmsg", LINE)
    found, unread = read(host, "/j", "/proc/kmsg")
    assert found == ["/j/a.log"]
    assert [line.partition(": ")[0] for line in sorted(unread)] == ["/j/loop", "/j/pipe, /proc/kmsg"]


def test_a_place_that_hangs_costs_only_itself(host, monkeypatch):
    for path in ("/a/x", "/hung/x", "/z/x"):
        write(host, path)
    lstat = os.lstat
    monkeypatch.setattr(os, "lstat", lambda name, **at: time.sleep(99) if name == "hung" else lstat(name, **at))
    monkeypatch.setattr(selection, "SECONDS", -4)
    assert read(host, "/a", "/hung", "/z") == (["/a/x", "/z/x"], ["/hung: it did not answer within 1 s"])


@pytest.mark.parametrize("probe", [lambda *_: 1 / 0, lambda *_: time.sleep(99), lambda *_: os._exit(1)])
def test_the_account_outlives_the_probe(host, monkeypatch, probe):
    write(host, "/j/a.log")
    monkeypatch.setattr(_job_evidence, "probe_node", probe)
    monkeypatch.setattr(_job_evidence, "_SECONDS", 0)
    result = run_module("_job_evidence", {"root": str(host.root), "logs": ["/j"], "timeout": 0.05})
    assert (paths(json.loads(result["account"])), "text" in result) == (["/j/a.log"], False)
    assert result["probe_failure"].startswith("the probe failed: ")


def test_the_facts_are_those_of_node_facts_and_nothing_is_written(lab):
    host = lab("A2", cards=[0])
    write(host, "/root/ascend/log/a.log")
    before, options = host.fingerprint(), {"root": str(host.root), "as_text": True, "health": False}
    assert run_module("_job_evidence", options)["text"] == run_module("node_facts", options)["text"]
    assert host.fingerprint() == before


def kernel_times(found):
    return [event["time"] for file in found["files"] if file["path"] == "the kernel log" for event in file["events"]]


def as_process(host, *wrapper, **options):
    text = json.dumps({"ANSIBLE_MODULE_ARGS": {"root": str(host.root), "health": False, **options}})
    command = [*wrapper, sys.executable, "-m", "plugins.modules._job_evidence"]
    done = subprocess.run(command, input=text.encode(), cwd=PROJECT, capture_output=True, timeout=120, check=True)
    return json.loads(json.loads(done.stdout)["account"])


def test_the_kernels_lines_get_the_hosts_wall_time_also_from_an_earlier_boot(host):
    now, zone = time.time(), 8 * 3600
    # A zone file of version 1, with one offset and no transition.
    counts = b"".join(count.to_bytes(4, "big") for count in (0, 0, 0, 0, 1, 4, zone))
    host.write("/etc/localtime", b"TZif" + bytes(16) + counts + b"\0\0CST\0")
    host.write("/proc/uptime", "1000.00 1.00\n")
    ordinary.log(host, (6, 1, "Linux version 5.10"), (3, 400, KILLED.strip()), (12, 500, KILLED.strip()))
    lines = "".join(f"{now - age:.6f} n01 kernel: {KILLED}" for age in (600, 5000, 9 * DAY))
    host.write("/usr/bin/journalctl", f"#!/bin/sh\nprintf %s '{lines}'\n", 0o755)
    write(host, "/var/log/messages")
    found = as_process(host, logs=["/none"], since=now - DAY)
    assert paths(found) == ["the kernel log"]
    assert kernel_times(found) == pytest.approx([now + zone - 5000, now + zone - 600], abs=30)
    assert (found["now"] - now, found["ahead"]) == pytest.approx((zone, zone), abs=30)


def test_without_a_journal_the_system_log_stands_in(host):
    for name in ("kern.log", "kern.log.1", "syslog"):
        write(host, f"/var/log/{name}")
    assert read(host) == (["/var/log/kern.log", "/var/log/kern.log.1"], [])
    host.remove("/var/log")
    host.remove("/dev/kmsg")
    assert read(host) == ([], ["the kernel log: neither its ring nor the journal can be read"])


@pytest.fixture
def logins(host):
    """Alice has a folder of logs. Bob and root have secrets."""
    folder(host, "/j", ALICE)
    folder(host, "/tmp", mode=0o1777)
    folder(host, "/closed", mode=0o700)
    write(host, "/closed/open.log")
    write(host, "/secret", mode=0o640)
    write(host, "/bobs", owner=BOB, mode=0o600)
    write(host, "/hers", owner=ALICE, mode=0o600)
    link(host, "/tmp/bobs-link", "/bobs", BOB)
    link(host, "/roots-link", "/secret", 0)
    return host


@pytest.mark.root
@pytest.mark.parametrize("owner", [ALICE, 0])
@pytest.mark.parametrize(
    "target", ["/secret", "../secret", "/closed", "/closed/open.log", "/bobs", "/tmp/bobs-link", "/roots-link"]
)
def test_no_link_leads_to_what_its_maker_may_not_read(logins, target, owner):
    link(logins, "/j/x", target, owner)
    assert read(logins, "/j") == ([], [f"/j/x: {NOT_THEIRS}"])


@pytest.mark.root
def test_nor_does_one_amid_a_named_path_or_a_hard_link(logins):
    link(logins, "/tmp/dir", "/closed", ALICE)
    for path in ("/j/hard", "/tmp/hard"):
        os.link(logins.path("/secret"), logins.path(path))
    named = ("/tmp/dir/open.log", "/j/hard", "/tmp/hard")
    assert read(logins, *named) == ([], [f"{', '.join(named)}: {NOT_THEIRS}"])


@pytest.mark.root
def test_ordinary_links_and_the_files_of_a_root_container_are_read(logins):
    link(logins, "/j/own", "/hers", ALICE)
    write(logins, "/j/first", owner=ALICE, mode=0o600)
    os.link(logins.path("/j/first"), logins.path("/backup"))
    folder(logins, "/j/container", mode=0o750)
    write(logins, "/j/container/log", mode=0o640)
    assert read(logins, "/j", "/roots-link") == (["/j/container/log", "/j/first", "/j/own", "/roots-link"], [])


@pytest.mark.root
def test_a_file_that_becomes_a_link_after_the_search_is_not_read(logins, monkeypatch):
    write(logins, "/j/x", owner=ALICE)
    order = selection._newest_first

    def swap(*arguments):
        logins.remove("/j/x")
        link(logins, "/j/x", "/secret", ALICE)
        return order(*arguments)

    monkeypatch.setattr(selection, "_newest_first", swap)
    assert read(logins, "/j") == ([], [f"/j/x: {NOT_THEIRS}"])


@pytest.mark.root
def test_a_device_is_not_opened(logins):
    # No driver has this number, so to open it would give another error.
    logins.node("/j/device", 4095, 1)
    assert read(logins, "/j") == ([], ["/j/device: it is not a regular file"])


@pytest.mark.root
def test_where_root_has_no_special_rights_the_owner_reads(host):
    folder(host, "/j", ALICE, 0o700)
    write(host, "/j/a.log", owner=ALICE, mode=0o600)
    # As on NFS with root_squash.
    found = as_process(host, "setpriv", "--bounding-set", "-dac_override,-dac_read_search", logs=["/j"])
    assert (paths(found), found["unread"]) == (["/j/a.log"], [])


@pytest.mark.root
@pytest.mark.parametrize("as_login", [lambda work, *arguments: work(*arguments), as_nobody])
def test_a_collected_link_leads_only_to_what_everyone_may_read(host, as_login):
    operator = 65534 if as_login is as_nobody else 0
    folder(host, "/n1", operator, 0o700)
    write(host, "/n1/a.log", owner=operator, mode=0o600)
    write(host, "/key", owner=operator, mode=0o600)
    write(host, "/public")
    for name, target in (("latest", "/n1/a.log"), ("key", "/key"), ("public", "/public")):
        link(host, f"/n1/{name}", host.path(target), operator)
    link(host, "/by-the-operator", "n1", operator)
    if operator:
        # That login is the one which stands for everyone, so let the link be another's.
        os.lchown(host.path("/n1/key"), ALICE, ALICE)
    found = as_login(read_folder, str(host.path("/by-the-operator")), None)
    assert (len(found["files"]), found["unread"]) == (2, [f"key: {NOT_THEIRS}"])
    assert "public" in paths(found)
    assert (found["live"], found["now"], found["ahead"]) == (None, None, None)
