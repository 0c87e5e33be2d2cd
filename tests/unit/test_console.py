"""The console's promises, shown by feeding its transcript with events."""

import re

import pytest
from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._host.writing import file_diff
from plugins.plugin_utils._ansible.events import PlayBatch, Result, Task
from plugins.plugin_utils._console.changes import summary_of
from plugins.plugin_utils._console.transcript import Transcript
from plugins.plugin_utils._fleet.commands import Invocation
from plugins.plugin_utils._fleet.folding import folded
from plugins.plugin_utils._report import console
from tests.support import gate, write_cdi

COMMAND = Invocation([("-i", "inv")], ["site.yml"])
COUNTS = dict.fromkeys(("changed", "failures", "unreachable", "rescued", "ignored"), 0)


def names(count):
    return [f"n{number:03}" for number in range(1, count + 1)]


class Run:
    def __init__(self, hosts, sizes=None, is_lockstep=True):
        self.hosts, self.now, self.transcript = hosts, 0, Transcript(0)
        self.lines = self.transcript.start_batch(PlayBatch("p", "Play", hosts, sizes or [len(hosts)], is_lockstep), 0)

    def start(self, name, action="module", **traits):
        self.current = Task(name, name, action, **traits)
        self.lines += self.transcript.start_task(self.current, self.now)

    def answer(self, host, values, status="ok", **traits):
        self.transcript.progress.start_host(host)
        self.transcript.add(Result(self.current, host, status, values, **traits))

    def task(self, name, values_of, status="ok", **traits):
        self.start(name, **traits)
        for host in self.hosts[:1] if traits.get("runs_once") else reversed(self.hosts):
            self.answer(host, values_of(host), status)
        return self

    def end(self, command=COMMAND, **counts):
        self.lines += self.transcript.end(dict.fromkeys(self.hosts, COUNTS | counts), command, self.now)
        return [line.safe_text for line in self.lines]


@pytest.mark.parametrize(
    ("hosts", "text"),
    [
        ("n03 n01 n02 n07", "n[01-03,07]"),
        ("n9 n10 n11 head", "head, n[9-11]"),
        ("n1 n01 n02", "n[01,1,02]"),
        ("a2-01 a2-02 a5-01", "a2-[01-02], a5-01"),
        ("gpu1-ib0 gpu2-ib0 gpu3-ib0", "gpu[1-3]-ib0"),
        ("192.0.2.9 192.0.2.10", "192.0.2.[9-10]"),
        ("", ""),
    ],
)
def test_hosts_are_folded(hosts, text):
    assert folded(hosts.split()) == text


@given(st.sets(st.from_regex(r"[ab](0?[1-9]|1[0-2])(-x[1-3])?", fullmatch=True), min_size=1, max_size=30))
def test_a_folded_list_means_the_same_hosts_to_clustershell(hosts):
    assert {name for word in folded(hosts).split(", ") for name in NodeSet(word, resolver=RESOLVER_NOGROUP)} == hosts


def test_a_limited_list_counts_the_hosts_that_it_leaves_out():
    assert folded(["n1", "n2", "n4", "n6", "n7", "n8"], 2) == "n[1-2,4] and 3 more"


def converge(count):
    """Every eighth host is down, each host has addresses of its own, and half of them have HCAs."""
    run = Run(names(count))
    run.start("Probe")
    for index, host in enumerate(run.hosts):
        address = f"10.0.{index // 200}.{index % 200}"
        if index % 8:
            run.answer(host, {"warnings": [f"{host} uses the Python that was found"]}, address=address)
        else:
            cause = {"msg": f"ssh: connect to host {address} port 22: timed out"}
            run.answer(host, cause, "unreachable", is_ignored=True, address=address)
    run.task(
        "Apply",
        lambda host: {
            "changed": True,
            "changed_parts": ["device ports", "/etc/a", "/etc/b", *["/etc/ucx/ucx.conf"] * (int(host[1:]) % 2)],
            "diff": [file_diff("/etc/a", "", host)],
        },
    )
    run.task("Skipped", lambda host: {"msg": host}, "skipped")
    run.task("Notes", lambda _: {"msg": ["docker: CDI enabled"]}, action="debug")
    run.task("Verdict", lambda _: {"msg": ["Gate PASS: all"]}, action="ansible.builtin.debug", runs_once=True)
    return run.end(changed=1)


def test_512_hosts_take_as_many_lines_as_16():
    few, many = converge(16), converge(512)
    assert len(few) == len(many) < 15
    assert "  changed n[001-512]: device ports, /etc/{a,b}" in many
    assert "  ignored n[001,009]: ssh: connect to host <host> port 22: timed out" in few
    assert "  WARNING n[002-008,010-016]: <host> uses the Python that was found" in few
    assert many[-2:] == ["Gate PASS: all", "Run OK in 0 s: 512 hosts changed"]


EVENTS = st.tuples(
    st.sampled_from(names(4)),
    st.sampled_from(["failed", "unreachable", "ok", "skipped"]),
    st.sampled_from(["alpha", "beta"]),
    st.booleans(),
)


@given(st.lists(st.lists(EVENTS, unique_by=lambda event: event[0]), max_size=4), st.booleans(), st.booleans())
def test_each_failure_and_warning_is_shown_once_with_its_host(tasks, is_lockstep, is_slow):
    run, wanted = Run(names(4), is_lockstep=is_lockstep), []
    for number, events in enumerate(tasks):
        run.start(f"task {number}")
        for host, status, word, is_ignored in events:
            run.answer(host, {"msg": f"{word}{number}", "warnings": [f"{word}{number}"]}, status, is_ignored=is_ignored)
            wanted.append(("WARNING", host, f"{word}{number}"))
            if status in ("failed", "unreachable"):
                wanted.append(("ignored" if is_ignored else status.upper(), host, f"{word}{number}"))
            run.now += 100 * is_slow
            run.lines += run.transcript.remind(run.now, with_progress=True)
    rows = re.findall(r"^  (\w+) (\S+): (\w+)$", "\n".join(run.end()), re.MULTILINE)
    assert sorted((kind, host, text) for kind, hosts, text in rows for host in NodeSet(hosts)) == sorted(wanted)


TEXTS = st.lists(st.sampled_from(["mtu=1500\n", "mtu=9000\n", "name=a\n", "name=b\n"]), max_size=3).map("".join)


def diff_lines(run):
    """What each host's diffs are, by the console's words."""
    found = {host: [] for host in run.hosts}
    for line in run.end():
        if title := re.fullmatch(r"  changed (\S+):", line):
            hosts = title[1]
        elif row := re.fullmatch(r"    (?:(\S+) \| )?(.*)", line):
            for host in NodeSet(row[1] or hosts):
                found[host].append(row[2])
    return found


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=4, max_size=4))
def test_folding_loses_no_line_of_any_hosts_diff(sides):
    results = {
        host: {"changed": True, "diff": file_diff("/f", *own)} for host, own in zip(names(4), sides, strict=True)
    }
    together = diff_lines(Run(names(4)).task("Write", results.get, wants_diff=True))
    for host, (before, after) in zip(results, sides, strict=True):
        assert together[host] == diff_lines(Run([host]).task("Write", results.get, wants_diff=True))[host]
        assert bool(together[host]) == (before != after)


def test_a_change_with_a_diff_is_shown_once_and_one_without_is_named():
    values = {
        "changed": True,
        "changed_parts": ["/etc/a", "docker (restart)"],
        "diff": [file_diff("/etc/a", None, "x\n")],
    }
    lines = Run(names(64)).task("Apply", lambda _: values, wants_diff=True, is_check=True).end()
    assert [line.strip() for line in lines if "/etc/a" in line] == ["+++ after: /etc/a"]
    assert "  would change n[001-064]: docker (restart)" in lines


@pytest.mark.parametrize(
    ("diff", "shown"),
    [
        ({"prepared": "n01: drain"}, "n01: drain"),
        ({"dst_binary": 1}, "the old file is binary"),
        ({"src_larger": 104448}, "the new file is too large"),
        ({"before": {"mode": "0600"}, "after": {"mode": "0644"}}, '+    "mode": "0644"'),
        ({"before": "a\n", "after": "a"}, "No newline at end of file"),
        ({"before": "a\n", "after": "a\r\n"}, "+a\\r"),
    ],
)
def test_every_form_of_diff_is_shown(diff, shown):
    assert shown in "\n".join(Run(["a"]).task("T", lambda _: {"changed": True, "diff": diff}, wants_diff=True).end())


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ({"msg": "non-zero return code", "rc": 3, "stderr": "no space\nleft"}, ["rc: 3", "stderr: no space", "left"]),
        ({"reason": "no such file"}, ["no such file"]),
        ({"msg": "MODULE FAILURE", "exception": "Traceback\nKeyError: 'x'\n"}, ["KeyError: 'x'"]),
        ({"status": 503}, ["503"]),
        ({"msg": "no", "_ansible_item_label": "alice", "item": {"key": "secret"}}, ["alice: no"]),
        ({"_ansible_item_label": "alice", "item": {"key": "secret"}}, ["alice"]),
        ({"censored": "hidden"}, ["no_log"]),
    ],
)
def test_a_failure_says_its_cause(values, shown):
    text = "\n".join(Run(["a"]).task("T", lambda _: values, "failed").end())
    assert ([part for part in shown if part not in text], "secret" in text) == ([], False)


def test_a_loops_items_are_not_told_again_by_its_result():
    run = Run(["a"])
    run.start("Loop")
    run.answer("a", {"changed": True, "_ansible_item_label": "one", "warnings": ["old"]}, is_item=True)
    run.answer("a", {"msg": "no", "_ansible_item_label": "two"}, "failed", is_item=True)
    run.answer("a", {"changed": True, "msg": "One or more items failed", "results": [], "warnings": ["old"]}, "failed")
    assert run.end()[:-1] == ["Loop", "  changed a: one", "  WARNING a: old", "  FAILED a: two: no"]


@pytest.mark.parametrize(
    ("action", "line", "count"),
    [("copy", "  changed a -> n[001-002]", "1 host"), ("npufleet.ascend._lock", "  changed n[001-002]", "2 hosts")],
)
def test_a_loop_over_delegates_names_those_that_changed(action, line, count):
    run = Run(["a"])
    run.start("Lock", action, runs_once=True)
    for name in names(3):
        values = {"changed": name != "n003", "_ansible_item_label": name}
        run.transcript.add(Result(run.current._replace(delegate=name), "a", "ok", values, is_item=True))
    run.transcript.add(Result(run.current._replace(delegate="{{ item }}"), "a", "ok", {"changed": True}))
    assert run.end() == ["Lock", line, f"Run OK in 0 s: {count} changed"]


def test_a_host_through_which_the_scheduler_is_told_is_not_called_changed():
    traits = {"action": "npufleet.ascend._fleet", "runs_once": True, "delegate": "a"}
    lines = Run(["a"]).task("Drain", lambda _: {"changed": True}, **traits).end(changed=1)
    assert lines == ["Drain", "  changed", "Run OK in 0 s: no host changed"]


def test_an_error_that_breaks_a_loop_off_is_shown_beside_its_items():
    run = Run(["a"])
    run.start("Loop")
    run.answer("a", {"msg": "first"}, "failed", is_item=True)
    run.answer("a", {"msg": "'why' is undefined"}, "failed")
    assert run.end()[:-1] == ["Loop", "  FAILED a: first", "  FAILED a: 'why' is undefined"]


def test_files_that_a_task_for_all_writes_on_its_delegate_count_as_a_changed_host():
    values, traits = {"changed": True, "changed_paths": ["/etc/slurm/topology.conf"]}, {"runs_once": True}
    run = Run(["a"]).task("Install", lambda _: values, action="npufleet.ascend.install", delegate="head", **traits)
    assert run.end(changed=1)[-1] == "Run OK in 0 s: 1 host changed"


def test_a_lock_host_that_is_off_is_named_once_in_a_run():
    run = Run(["a"])
    for task, label in (("Take", "n1"), ("Confirm", "n1"), ("Give up", "n2")):
        run.start(task, "npufleet.ascend._host", runs_once=True)
        run.answer("a", {"msg": "no route", "_ansible_item_label": label}, "unreachable", is_item=True, is_ignored=True)
        run.answer("a", {"msg": "One or more items failed", "results": []}, "unreachable", is_ignored=True)
    assert run.end()[:-1] == ["Take", "  ignored: n1: no route", "Give up", "  ignored: n2: no route"]


def test_a_delegate_is_named_also_if_it_is_one_of_the_hosts():
    assert "  changed a, b -> b" in Run(["a", "b"]).task("T", lambda _: {"changed": True}, delegate="b").end()


def test_text_from_hosts_stays_text():
    evil = "x\x1b]0;title\x07\x9b2J\r\u202e\x08\nRun OK in 1 s"
    run = Run(["a"])
    values = {"changed": True, "dest": evil, "msg": evil, "warnings": [evil], "diff": file_diff(evil, evil, "")}
    run.task("T", lambda _: values, "failed", wants_diff=True)
    run.task("D", lambda _: {"msg": [evil]}, action="debug").task("S", lambda _: values, action="debug", runs_once=True)
    lines = run.end(failures=1)
    assert all(line.isprintable() for line in lines)
    assert [line for line in lines if line.startswith("Run")] == ["Run FAILED in 0 s: 1 host changed; failed a"]
    assert "x\\x1b]0;title" in lines[1] + lines[2]


def test_progress_has_the_hosts_done_and_the_time_left():
    run = Run(names(100))
    run.start("Probe")
    for host in names(25):
        run.answer(host, {}, "failed" if host == "n001" else "ok")
    assert run.transcript.progress.text(60) == "Probe: 25 of 100 hosts done, 1 failed, about 3 min left in this task"
    run.start("Apply")
    assert "0 of 99 hosts done" in run.transcript.progress.text(60)


def test_waves_are_named_and_give_the_time_left():
    run = Run(["a1"], sizes=[1, 2, 2]).task("Install", lambda _: {"changed": True})
    run.hosts, run.now = ["a2", "a3"], 600
    run.lines += run.transcript.start_batch(PlayBatch("p", "Play", run.hosts, [1, 2, 2]), run.now)
    run.start("Install")
    run.transcript.progress.start_host("a3")
    run.answer("a2", {"changed": True})
    assert (
        run.transcript.progress.text(900)
        == "Install: wave 2 of 3, 1 of 2 hosts done, about 15 min left, waiting for a3"
    )
    assert [line for line in run.end() if "wave" in line] == [
        "== Play, wave 1 of 3: a1",
        "== Play, wave 2 of 3: a[2-3]",
    ]


def test_a_log_hears_of_a_long_task_ever_more_seldom_and_of_its_failures_early():
    run = Run(names(2))
    run.start("Reboot")
    run.transcript.progress.start_host("n002")
    run.answer("n001", {"msg": "no"}, "failed")
    heard = {now: lines for now in range(0, 3600, 10) if (lines := run.transcript.remind(now, with_progress=True))}
    assert list(heard) == [60, 180, 420, 900, 1860]
    assert [line.text for line in heard[60]][1:] == [
        "  FAILED n001: no",
        "... Reboot: 1 of 2 hosts done, 1 failed, waiting for n002",
    ]


@pytest.mark.parametrize(
    ("options", "lacks", "shown"),
    [
        ([("--diff", ""), ("-b", ""), ("--limit", "a*")], "", "-b --limit 'a*'"),
        ([("-e", "@roll.yml"), ("-e", "rollout_drain=none")], "", "-e @roll.yml -e rollout_drain=none"),
        ([("-e", "token=abc npufleet_hosts=a"), ("-e", "{x: 1}")], " (add your own token, x)", "-e npufleet_hosts=a"),
        ([("--ssh-extra-args", "-o ProxyCommand=abc"), ("-b", "")], " (add your own --ssh-extra-args)", "-b"),
    ],
)
def test_a_check_ends_with_the_real_command_and_no_secret(options, lacks, shown):
    command = Invocation([("-C", ""), *options], ["site.yml"])
    assert Run(["a"]).task("T", lambda _: {"changed": True}).end(command, changed=1)[2:] == [
        "Check OK in 0 s: 1 host would change",
        f"Next, to make these changes{lacks}: ansible-playbook {shown} site.yml",
    ]


def test_no_other_command_is_offered_where_the_failure_gives_one():
    said = {"msg": "It has tripped. Run: ansible-playbook -i inv npufleet.ascend.repair -e repair_reset_breaker=b1"}
    lines = Run(["a"]).task("Stop", lambda _: said, "failed", action="fail", runs_once=True).end(failures=1)
    assert lines[-1] == "Next: the command that the failure above gives"


def test_no_command_is_offered_where_the_command_line_is_unknown():
    assert Run(["a"]).end(Invocation(), failures=1) == ["Run FAILED in 0 s: no host changed"]


def test_a_task_for_the_whole_play_blames_no_host():
    run = Run(names(2)).task("Write", lambda _: {"changed": True}, action="npufleet.ascend._fleet", runs_once=True)
    lines = run.task("Stop", lambda _: {"msg": "n002 is down"}, "failed", action="fail", runs_once=True).end(failures=1)
    assert lines[:-1] == ["Write", "  changed", "Stop", "  FAILED: n002 is down", "Run FAILED in 0 s: no host changed"]


def test_a_summary_can_name_the_next_playbook():
    said = {"msg": ["Gate FAIL: 1 host", "Next: npufleet.ascend.converge --check --diff"]}
    lines = Run(["a"]).task("Show", lambda _: said, action="debug", runs_once=True).end(failures=1)
    assert lines[0::2] == ["Gate FAIL: 1 host", "Next: ansible-playbook -i inv npufleet.ascend.converge --check --diff"]


def test_the_summary_for_the_default_callback_says_what_changed_where():
    places = {"the controller": ["/t/a.json"], "Slurm": []}
    assert summary_of("the fleet", {"n1": ["/e/a", "/e/b"], "n2": ["/e/a"], "n3": []}, places, False) == [
        "Changes to the fleet:",
        "    n[1-2]: /e/a",
        "    n1: /e/b",
        "    the controller: /t/a.json",
    ]
    assert summary_of("the fleet", {"n1": []}, {}, True) == ["Changes that a real run would make to the fleet: none"]


def test_the_gates_summary_lists_the_changes_since_the_baseline_and_advises_converge_for_drift(lab):
    host = lab("A2", cards=[0], addressed=True)
    write_cdi(host)
    assert not console.summary(gate(host), "gate.json")[-1].startswith("Next")
    report = gate(host, hccn_ports=[{"physical_id": 0, "address": "10.9.0.2/24"}])
    report["changes"] = [
        *({"host": "n007", "what": f"port {key} link", "before": "UP", "after": "DOWN"} for key in range(8)),
        *({"host": name, "what": "driver", "before": "24.1", "after": "25.0"} for name in names(512)),
    ]
    lines = console.summary(report, "gate.json")
    assert lines[-5:-2] == [
        "520 changes since the baseline",
        "    n[001-512]: driver was 24.1, and is 25.0",
        "    n007: port 0 link was UP, and is DOWN on n007 (and 7 more of this kind)",
    ]
    assert lines[-1] == "Next: npufleet.ascend.converge --check --diff"
