"""The playbook diagnose: its variables, the hosts that it reads, and its results. The finder has its own tests."""

import json
import shutil
import time
from datetime import date, datetime
from fnmatch import fnmatchcase
from unittest import mock

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._slurm.jobs import read_runs
from plugins.plugin_utils._diagnosis.since import parse_since
from plugins.plugin_utils._diagnosis.slurm_job import slurm_job
from plugins.plugin_utils._report.diagnosis import summary
from tests.lab.dead_job import link_dropped
from tests.lab.fleet import Fleet
from tests.sequence import LabSequence
from tests.support import runner
from tests.unit.test_stored_formats import lost, stored

NOW = datetime.fromisoformat("2027-01-15T12:00+01:00").timestamp()
A2 = {"product": "A2", "cards": [0], "addressed": True}
NAMES = ("n01", "n02", "n03")
# As sacct 24.11 prints them, with `;` for its delimiter. Job 1 has lost a node, and was requeued twice.
ACCOUNTS = """\
1;1;a|b [c];ann;NODE_FAIL;100;200;n[01-04];/work;/work/%x-%4j-%N.out;e-%J.err
1;1;a|b [c];ann;PREEMPTED;300;400;n[05-06];/work;/work/%x-%4j-%N.out;e-%J.err
1;1;a|b [c];ann;RUNNING;500;Unknown;n[07-08];/work;/work/%x-%4j-%N.out;e-%J.err
2_1;3;wrap;ann;COMPLETED;100;200;n01;/work;/work/slurm-%A_%a.out;
2_2;4;wrap;ann;FAILED;100;200;n02;/work;/work/slurm-%A_%a.out;
5+0;5;wrap;ann;FAILED;100;200;n01;/work;/work/slurm-%j.out;
5+1;6;wrap;ann;CANCELLED by 0;101;205;n[02-03];/work;/work/slurm-%j.out;
7;7;wrap;ann;CANCELLED by 0;None;200;None assigned;/work;/work/slurm-%j.out;
8_1;9;wrap;ann;FAILED;100;200;n01;/work;/dev/null;
8_2;8;wrap;ann;TIMEOUT;100;200;n02;/work;/dev/null;
10;10;old;bob;FAILED;10;20;n09;/home/bob;;
10;10;new;ann;COMPLETED;100;200;n01;/work;;
"""


@pytest.fixture
def in_berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("in_berlin")
@pytest.mark.parametrize(
    ("typed", "hours"),
    [
        *((text, 2) for text in ("2h", "2 Hours ago", "-2h", "120min", "1h 60m", "10:00", "today 10:00")),
        *(
            (text, 72)
            for text in ("3 days", "3d", "2027-01-12 12:00", "2027/1/12 12:00", "2027-01-12-12:00:00.123.456")
        ),
        *((text, 9) for text in ("2027-01-15T02:00Z", "2027-01-15 10:00 +08:00", "2027-01-15 10:00 UTC+8")),
        *((yaml.safe_load(text), 9) for text in ("2027-01-15 03:00:00", "2027-01-14T21:00:00-05:00")),
        (date(2027, 1, 15), 12),
        ("yesterday", 36),
        ("1.5h", 1.5),
    ],
)
def test_a_time_is_read_as_people_type_it(typed, hours):
    assert parse_since(typed, NOW) == NOW - hours * 3600


@pytest.mark.usefixtures("in_berlin")
@pytest.mark.parametrize(
    ("typed", "words"),
    [
        *((text, "several times, or none") for text in (3, "2 months", "01/02/2027", "2027-01-15 03:00 CST", "utc")),
        *((text, "several times, or none") for text in ("2027-01-15 03", "2027-01-14-03", yaml.safe_load("12:30"))),
        ("2027-02-30", "day"),
        ("2026-10-25 02:30", "needs a zone"),
        ("2027-01-15 13:00", r"in the future. The controller has 2027-01-15 12:00:00\+01:00"),
    ],
)
def test_a_doubtful_time_is_refused(typed, words):
    with pytest.raises(Refusal, match=f"diagnose_since is .*{words}"):
        parse_since(typed, NOW)


@given(st.lists(st.sampled_from(["2027-01-15", "0001-01-01", "03:00", "+99", "999999", "w", "z", " ", "-", "T", "²"])))
def test_any_text_gives_a_past_time_or_a_refusal(parts):
    try:
        since = parse_since("".join(parts), NOW)
    except Refusal:
        return
    assert 0 <= since <= NOW


def give_accounts(host, accounts=ACCOUNTS, has_streams=True):
    """A controller that has forgotten each job, and an sacct that takes an array's or a leader's id for all parts."""
    host.write(
        "/usr/bin/scontrol", "#!/bin/sh\necho 'slurm_load_jobs error: Invalid job id specified' >&2\nexit 1\n", 0o755
    )
    host.write("/accounts", accounts.replace(";", "\x1f"))
    old = """case "$*" in *StdOut*) echo 'sacct: error: Invalid field requested: "StdOut"' >&2; exit 1;; esac\n"""
    rows = f'grep -E "^(${{7#*=}}[_+\x1f]|[^\x1f]*\x1f${{7#*=}}\x1f)" {host.path("/accounts")}'
    host.write(
        "/usr/bin/sacct", f"#!/bin/sh\n{old * (not has_streams)}{rows} | cut -d\x1f -f1-{9 + 2 * has_streams}\n", 0o755
    )


def accounted(host, job, since=None):
    return slurm_job(job, read_runs(runner(host), job)[0], since)


@given(st.lists(st.sampled_from(["NodeList=x", "JobId=9", "StdOut=/y", " ", "%", "[", "|", "EndTime=5"])).map("".join))
def test_no_name_or_comment_changes_what_scontrol_says_of_a_job(words):
    text = (
        f"JobId=1 JobName={words}\n   UserId=ann(7)\n   JobState=RUNNING\n   Restarts=0\n   StartTime=100 EndTime=900\n"
        f"   ReqNodeList=(null)\n   NodeList=n[1-2]\n   WorkDir=/a b\n   Comment={words}\n   StdOut=/a b/%x\n\n"
    )
    with mock.patch("plugins.module_utils._slurm.tools.run", return_value=text):
        job = slurm_job("1", read_runs(None, "1")[0], None)
    assert (list(job.nodes), job.ids, job.until) == (["n1", "n2"], ["1"], None)
    assert [fnmatchcase(f"/a b/{words}", pattern) for pattern in job.outputs] == [True]


def test_of_a_requeued_job_the_run_that_died_is_taken_unless_it_is_too_old(lab):
    give_accounts(head := lab())
    job, outputs = accounted(head, "1"), ["/work/a|b [[]c]-0001-*.out", "/work/e-1*.err"]
    assert job.nodes == {"n01": outputs, "n02": outputs, "n03": outputs, "n04": []}
    assert (job.since, job.until, job.user, job.folder, job.ids) == (100, 200, "ann", "/work", ["1"])
    assert job.notes[0].endswith("(NODE_FAIL). For a later run, set diagnose_since")
    latest = accounted(head, "1", since=250)
    assert (list(latest.nodes), latest.until, latest.notes[0][-9:]) == (["n07", "n08"], None, "(RUNNING)")


@pytest.mark.parametrize("has_streams", [True, False])
@pytest.mark.parametrize(
    ("typed", "nodes", "ids", "output"),
    [
        ("2", ["n02"], ["4"], "slurm-2_2.out"),
        ("2_1", ["n01"], ["3"], "slurm-2_1.out"),
        ("5", ["n01", "n02", "n03"], ["5", "6"], "slurm-5.out"),
        ("6", ["n01", "n02", "n03"], ["5", "6"], "slurm-5.out"),
        ("10", ["n01"], ["10"], "slurm-10.out"),
    ],
)
def test_arrays_components_and_reused_ids_give_one_job(lab, has_streams, typed, nodes, ids, output):
    give_accounts(head := lab(), has_streams=has_streams)
    job = accounted(head, typed)
    assert (list(job.nodes), job.ids, job.outputs[0]) == (nodes, ids, f"/work/{output}")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    hosts = {**dict.fromkeys(NAMES, A2), "n04": {}, "head": {}}
    hosts["n03"] = {**A2, "vars": {"set_hostname": "npu3.dc.example", "ansible_host": "192.0.2.3"}}
    groups = {"all": {"npufleet_slurm_host": "head", "probe_health": False}}
    built = Fleet.build(tmp_path_factory.mktemp("lab"), {"hosts": hosts, "groups": groups})
    link_dropped([built[name] for name in NAMES], built["n02"], 0)
    times = f"{int(time.time()) - 8000};{int(time.time())}"
    give_accounts(built["head"], f"{ACCOUNTS}48;48;j;root;FAILED;{times};n[01-02],npu3,x9;/work;/work/%j.out;\n")
    built["n01"].write("/work/48.out", "step 9213 loss 1.3\n")
    for folder, name in zip(("n01", "N02.dc.example", "192.0.2.3"), NAMES, strict=True):
        shutil.copytree(built[name].path("/root/ascend/log"), built.folder / "logs" / folder)
    return built


class Watched(LabSequence):
    def module(self, host, name, arguments):
        self.calls.append((host, name, arguments))
        return super().module(host, name, arguments)

    def diagnose(self, **options):
        """Returns the document, or why the run has failed."""
        self.calls = []
        failures = self.playbook("diagnose", **options)
        assert bool(failures) != (self.folder / "npufleet-report/diagnosis.html").exists()
        return next(iter(failures.values()), None) or Fleet(self.folder).saved("diagnosis")


@pytest.fixture
def site(fleet):
    shutil.rmtree(fleet.folder / "npufleet-report", ignore_errors=True)
    return Watched(fleet)


def named(report):
    return [(party["host"], party["device"]) for party in report["culprits"]]


def gaps(report):
    return {gap["host"]: gap["why"] for gap in report["not_read"]}


def test_a_job_is_read_on_its_own_hosts_once_and_its_culprit_gets_an_incident(site):
    site.inventory["n01"]["diagnose_logs"] = "/root/ascend/log, 48.out"
    report = site.diagnose(diagnose_job=48)
    assert [call[:2] for call in site.calls] == [("head", "_slurm_job"), *((it, "_job_evidence") for it in NAMES)]
    assert [call[2]["logs"] for call in site.calls[1:]] == [["/root/ascend/log", "/work/48.out"], [], []]
    assert (report["class"], named(report), report["job"]) == ("network", [("n02", 0)], "48")
    assert "npufleet_node_name" in gaps(report)["x9"]
    assert report["incidents"][0].startswith("Opened the incident job-link")
    assert set(report["incidents"]) < set(site.said)
    assert lost("diagnosis", report) == set()


def test_a_host_that_is_off_or_outside_the_run_is_not_taken_for_silent_and_a_check_opens_nothing(site):
    site.off.add("n01")
    report = site.diagnose(diagnose_job="48", limit="n01,n02,n04", check=True)
    assert (gaps(report)["n01"].startswith("unreachable"), "--limit" in gaps(report)["n03"]) == (True, True)
    assert [call[0] for call in site.calls] == ["head", "n02"]
    assert not (site.folder / "npufleet-report/history").exists()


def test_a_host_whose_probe_fails_still_gives_its_logs(site, monkeypatch):
    def stuck(*_):
        raise Refusal("the driver hangs")

    monkeypatch.setattr("plugins.modules._job_evidence.probe_node", stuck)
    assert named(site.diagnose(limit="n0?")) == [("n02", 0)]
    assert site.said[2:4] == [
        "This run is narrow: it reads 4 of the inventory's 5 hosts",
        "n[01-04]: the probe failed: the driver hangs",
    ]


def test_collected_logs_need_no_host_and_their_folders_get_the_inventorys_names(site):
    site.inventory["n01"]["diagnose_logs"] = "/elsewhere"
    report = site.diagnose(diagnose_dir="logs")
    assert (named(report), report["attempt"]["hosts"], site.calls) == ([("n02", 0)], list(NAMES), [])
    assert report["incidents"][0].startswith("Opened")
    assert "diagnose_dir takes the place of the inventory's diagnose_logs" in site.said
    narrow = site.diagnose(diagnose_dir="logs", limit="n01,n02")
    assert (narrow["attempt"]["hosts"], "--limit" in gaps(narrow)["n03"]) == (["n01", "n02"], True)


def test_the_top_of_a_plog_and_loose_files_are_no_hosts(site, tmp_path):
    shutil.copytree(site.folder / "logs/n01", tmp_path, dirs_exist_ok=True)
    for file in (site.folder / "logs/192.0.2.3").rglob("*.log"):
        shutil.copy(file, tmp_path)
    report = site.diagnose(diagnose_dir=str(tmp_path))
    assert report["timeline"]
    assert not {"run", "debug"} & {*report["attempt"]["hosts"], *gaps(report)}


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"diagnose_jbo": "48"}, "diagnose_jbo is not one of our variables"),
        ({"diagnose_job": "train"}, "or NAMESPACE/NAME"),
        ({"diagnose_job": "48", "npufleet_slurm_host": "haed"}, "set npufleet_slurm_host"),
        ({"diagnose_job": "99"}, "knows no node on which 99 has run. `scontrol show job 99` exited with 1"),
        ({"diagnose_job": "7"}, "knows no node on which 7 has run"),
        ({"diagnose_job": "8"}, "Name one of 8_1 (FAILED), 8_2 (TIMEOUT)"),
        ({"diagnose_job": "5+1", "diagnose_since": "2h"}, "is after the end of the job 5+1"),
        ({"diagnose_job": "48", "diagnose_dir": "logs"}, "diagnose_job needs the hosts"),
        ({"diagnose_logs": "/a", "diagnose_dir": "logs"}, "diagnose_logs needs the hosts"),
        ({"diagnose_logs": "job.log"}, "n01: diagnose_logs has 'job.log'"),
        ({"diagnose_since": "2027-01-01", "_raw_params": "03:00"}, "-e has cut a value at a space"),
        ({"diagnose_dir": "lgos"}, "lgos on the controller: No such file"),
        ({"diagnose_dir": "ansible"}, "No log and no live rank was found in /"),
        ({"diagnose_logs": "/lgos", "limit": "n04"}, "on n04, in /lgos\nn04: "),
        ({"limit": "n04"}, "No log and no live rank was found on n04, in ~/ascend/log"),
    ],
)
def test_a_run_without_a_diagnosis_says_why_and_leaves_no_older_one(site, variables, words):
    (site.folder / "npufleet-report").mkdir()
    for name in ("diagnosis.json", "diagnosis.html"):
        (site.folder / "npufleet-report" / name).write_text("older")
    assert words in site.diagnose(**variables)
    assert list(site.folder.glob("npufleet-report/diagnosis.*")) == []


def test_the_console_gets_nine_lines_at_most_and_no_control_character():
    report = json.loads(json.dumps(stored("diagnosis")).replace("n02", "n02\\n\\u001b[2J"))
    report.update(notes=["scope"] * 5, incidents=["incident"] * 3)
    report["not_read"] = [{"host": f"n{number}", "why": f"cause {number}"} for number in range(500)]
    lines = summary(report, 2, "Page")
    assert (len(lines), all(map(str.isprintable, lines)), lines[-4:]) == (9, True, [*report["incidents"], "Page"])
    assert lines[2:4] == ["scope", "Not read: n0: cause 0; n1: cause 1 and 498 more"]
