"""The installed file, on lab hosts. Its answers to the schedulers have tests of their own."""

import fcntl
import json
import os
import shutil
import subprocess
import time
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._host.files import HostFiles
from plugins.module_utils._node_check import installed, writer
from plugins.module_utils._repair import records
from plugins.module_utils._rollout import journal
from plugins.plugin_utils._check import reading, sight
from plugins.plugin_utils._check_file import sources
from plugins.plugin_utils._check_file.plan import plan
from plugins.plugin_utils._converge.pending import pending
from tests.lab import faults, system
from tests.node_check import HEALTH_CHECK, PATH, PROLOG, check, command, install, report
from tests.sequence import LabSequence
from tests.support import NPU_SPEC, PROJECT, build_report, evidence, findings, gate, probe, runner, write_cdi

pytestmark = pytest.mark.slow

COVERED = {"node-check-drift"}
PAIR = {"product": "A2", "cards": [0, 1], "addressed": True}
EXPECTED = {"npufleet_expect": {"npu_count": 2}}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The file is the same for each host named n01, so it is built once for each set of variables."""
    files = {}

    def put(host, **variables):
        key = repr(variables)
        if key not in files:
            install(host, **variables)
            files[key] = shutil.copy(host.path(PATH), tmp_path_factory.mktemp("check"))
        host.path(PATH).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(files[key], host.path(PATH))
        host.launches()
        return host

    return put


@pytest.fixture
def host(lab, built):
    return built(lab(**PAIR), **EXPECTED)


def test_a_sound_host_passes_with_one_line_and_the_quick_check_asks_each_port_twice(host):
    result = check(host, "--quick")
    assert (result.returncode, result.stdout, result.stderr) == (0, "PASS 2 NPUs, 0 HCAs\n", "")
    asked = sorted(line for line in host.launches() if line.startswith("hccn_tool"))
    assert asked == [f"hccn_tool -i {port} -{what} -g" for port in (0, 1) for what in ("ip", "link")]


@pytest.mark.parametrize(
    ("planted", "status", "start"),
    [
        ({"alarm": 1}, 1, "FAIL npu-health: An NPU reports 8C03A000"),
        ({"chip_off_bus": 1}, 1, "FAIL npu-count: "),
        ({"link_down": [1]}, 1, "FAIL link-down: "),
        ({"port": [1, {"address": None, "netmask": None}]}, 1, "FAIL hccn-file-live: "),
        ({"unreachable_target": 0}, 1, "FAIL link-health: "),
        ({"missing": "/usr/local/Ascend/driver/tools/hccn_tool"}, 2, "UNKNOWN probe-error: "),
        ({"logic_id": [1, 5]}, 0, "PASS 2 NPUs, 0 HCAs; warnings: npu-ids"),
    ],
)
def test_the_quick_check_names_the_cause(host, planted, status, start):
    faults.plant(host, planted)
    result = check(host, "--quick")
    assert (result.returncode, result.stdout[: len(start)], result.stdout.count("\n")) == (status, start, 1)


def test_the_full_check_finds_what_the_gate_does_and_changes_no_setting(host):
    write_cdi(host)
    faults.plant(host, {"alarm": 0, "stale_address": 1, "edited": [NPU_SPEC, "/dev/davinci1", "/dev/davinci9"]})
    conf, found = host.read("/etc/hccn.conf"), report(host)
    assert (found["schema"], found["verdict"], host.read("/etc/hccn.conf")) == (1, "fail", conf)
    host.path(PATH).unlink()
    of_gate = gate(host, probe_health=True, **EXPECTED)
    assert [one for one in of_gate["findings"] if one["severity"] == "fail"] == [
        one for one in found["findings"] if one["severity"] == "fail"
    ]
    assert set(findings(found)) >= {"npu-health", "hccn-file-live", "cdi-stale"}
    assert {"rule": "peer-version", "reason": "it compares hosts", "hosts": ["n01"]} in found["left_out"]


def test_a_declared_setting_that_the_quick_check_does_not_read_blocks_nothing(lab):
    host = lab(**PAIR)
    ports = [
        {"physical_id": key, "address": f"{port['address']}/24", "gateway": port["gateway"], "mtu": port["mtu"]}
        for key, port in host.ports().items()
    ]
    install(host, hccn_ports=ports)
    assert report(host, "--quick")["findings"] == []


def test_it_holds_the_hosts_policy_and_no_waiver_of_another_host(lab):
    host = lab(**PAIR, planted={"alarm": 1, "link_down": [0]})
    waivers = [
        {"rule": "npu-health", "reason": "on order\n'$(id)' {{ 7 }}", "expires": "2999-01-01", "hosts": ["n01"]},
        {"rule": "link-down", "reason": "of its neighbour", "expires": "2999-01-01", "hosts": ["n02"]},
    ]
    install(host, gate_waivers=waivers, gate_skip_rules=["link-health"])
    assert findings(report(host, "--quick")) == {"link-down": "fail", "npu-health": "waived"}
    assert b"of its neighbour" not in host.path(PATH).read_bytes()


def test_the_quick_check_blocks_no_host_that_the_gate_passes(host):
    """Only the full probe sees the slurmd, which makes another program's stale spec harmless."""
    faults.plant(host, {"rival_cdi_spec": "/etc/cdi/a.json", "edited": ["/etc/cdi/a.json", "/dev/davinci0", "/gone"]})
    assert check(host, "--quick").returncode == 1
    for path, text in system.slurmd().items():
        host.write(path, text)
    assert (gate(host, probe_health=True)["verdict"], check(host, "--quick").returncode) == ("pass", 0)


def _start_remedy(hold):
    hold["state"], hold["journal"][-1]["outcome"] = "out", None


@pytest.mark.parametrize(
    ("path", "sample", "change"),
    [
        (journal.PATH, "rollout-journal", lambda it: it.update(step="install", state="running")),
        (
            records.PATHS["quarantine"],
            "quarantine",
            _start_remedy,
        ),
    ],
)
def test_a_check_on_a_timer_keeps_off_the_driver_while_we_work_on_it(host, path, sample, change):
    record = json.loads((PROJECT / f"tests/stored/{sample}-schema-1.json").read_text())
    change(record)
    host.write(path, json.dumps(record))
    result = check(host, **HEALTH_CHECK)
    assert (result.returncode, "nothing was read" in result.stdout, host.launches()) == (0, True, [])
    assert check(host, **PROLOG).stdout.startswith("PASS")


def test_a_burn_in_keeps_a_check_on_a_timer_away_but_not_for_good(host):
    folder = host.path("/run/npufleet-burn-in")
    folder.mkdir(parents=True)
    assert "a burn-in is loading" in check(host, **HEALTH_CHECK).stdout
    os.utime(folder, (0, 0))
    assert check(host, **HEALTH_CHECK).stdout.startswith("PASS")


def _judged(lab_host, may_be_busy=False, **variables):
    return sight.judge(probe(lab_host, **variables), may_be_busy)


def test_a_job_blocks_a_host_that_should_be_idle_only_when_no_scheduler_asks(lab):
    host, idle = lab(**PAIR, planted={"busy_npu": 0}), {"npufleet_expect": {"idle": True}}
    assert (_judged(host, **idle).verdict, _judged(host, may_be_busy=True, **idle).verdict) == ("fail", "pass")


def test_a_host_without_hardware_passes_only_if_the_inventory_says_so(lab):
    assert _judged(lab()).cause.startswith("no-hardware")
    assert _judged(lab(name="n02"), npufleet_expect={"generation": "none"}).verdict == "pass"


def test_a_check_that_could_run_none_of_the_chosen_rules_does_not_pass(lab):
    host = lab(**PAIR)
    assert _judged(host, gate_rules=["peer-version"]).own_fault == "it could check no rule of gate_rules"
    assert _judged(host, gate_rules=["peer-version", "npu-health"]).own_fault is None


def test_without_a_yaml_parser_only_a_spec_in_another_layout_is_left_out(lab, monkeypatch):
    monkeypatch.setattr(sight, "find_spec", lambda name: None)
    host = lab(**PAIR)
    write_cdi(host)
    host.path("/dev/davinci1").unlink()
    assert "cdi-stale" in findings(_judged(host).details)
    host.write(NPU_SPEC, host.read(NPU_SPEC).replace('"', ""))
    found = _judged(host).details
    assert "cdi-stale" not in findings(found)
    assert any(one["rule"] == "cdi-stale" and "no PyYAML" in one["reason"] for one in found["left_out"])


@pytest.mark.compiler
def test_a_wedged_driver_is_unknown_and_leaves_no_process(lab):
    host = lab(**PAIR)
    install(host, probe_timeout=1)
    faults.plant(host, {"dcmi": "hangs"})
    host.misbehave(".", "hang")
    result = check(host, "--quick")
    assert (result.returncode, result.stdout.split(":")[0]) == (2, "UNKNOWN probe-error")
    assert str(host.folder) not in subprocess.check_output(["ps", "-eo", "args", "-ww"], text=True)


def test_tools_that_only_ran_out_of_time_are_the_checks_own_fault_and_hide_no_other(lab):
    host, sick = lab(**PAIR), lab(name="n02", **PAIR, planted={"alarm": 0})
    host.misbehave(".", "hang")

    def failure(timeout, left):
        with pytest.raises(Refusal) as caught:
            replace(runner(host, timeout), until=time.monotonic() + left).run("/usr/bin/hccn_tool", ["-v"])
        return str(caught.value)

    def own_fault(lab_host, *whys):
        probed = probe(lab_host)
        probed.npu["errors"] += [{"area": "listing", "what": "NPUs", "why": why} for why in whys]
        return sight.judge(probed, may_be_busy=True).own_fault

    late, cut, hung = failure(9, -1), failure(9, 0.1), failure(0.1, 9)
    host.behave()
    assert own_fault(host, late, cut) == sight.TOO_SLOW
    assert [own_fault(host, cut, hung), own_fault(host, f"{hung}; {cut}"), own_fault(sick, cut)] == [None] * 3


def _read(lab_host, seconds):
    return reading.RunningProbe(
        HostFiles(str(lab_host.root)), probe(lab_host).settings, True, time.monotonic() + seconds
    )


def test_a_probe_that_is_stuck_in_the_kernel_is_given_up(lab, monkeypatch):
    monkeypatch.setattr(reading, "probe_npus", lambda *arguments, **options: time.sleep(600))
    assert _read(lab(), 0.2).result() == {"failure": "the probe did not end within 0 s"}


def test_no_probe_starts_while_an_earlier_one_is_stuck(lab):
    host = lab(**PAIR)
    assert "facts" in _read(host, 60).result()
    with host.path("/run/npufleet-check/quick").open() as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        stuck = _read(host, 1)
        host.launches()
        assert ("facts" in stuck.result(), host.launches()) == (False, [])


def test_checks_that_wait_for_their_turn_share_one_reading_and_never_an_older_one(lab):
    host = lab(**PAIR)
    old = _read(host, 60).result()
    # The lock goes with the open file, which a reading's process would inherit.
    holder = subprocess.Popen(
        ["flock", host.path("/run/npufleet-check/quick"), "sh", "-c", "echo; read line"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    holder.stdout.readline()
    waiting = [_read(host, 60) for __ in range(3)]
    holder.communicate(b"\n", timeout=60)
    (began,) = {one.result()["began"] for one in waiting}
    assert began > old["began"]


def _rewrite(host, name, text):
    script = host.path(PATH).read_bytes().partition(b"PK\x03\x04")[0]
    with zipfile.ZipFile(host.path(PATH)) as archive:
        members = {one: archive.read(one) for one in archive.namelist() if one != f"{name}c"}
    with host.path(PATH).open("wb") as stream:
        stream.write(script)
        with zipfile.ZipFile(stream, "w") as archive:
            for one, content in {**members, name: text}.items():
                archive.writestr(one, content)


@pytest.mark.parametrize("name", ["plugin_utils/_rules/npu.py", "module_utils/_npu/dcmi.py"])
def test_a_bug_of_the_check_is_unknown_and_spares_a_slurm_node(host, name):
    _rewrite(host, f"npufleet/{name}", "1 / 0")
    plain, prolog = check(host, "--quick"), check(host, **PROLOG)
    assert (plain.returncode, prolog.returncode) == (2, 0)
    assert plain.stdout.startswith("UNKNOWN npufleet-check: this is a bug in npufleet.ascend")


def test_a_lost_python_a_wrong_root_and_a_wrong_option_spare_a_slurm_node(host):
    for wrong, words in ((["--root", "/nowhere"], "not a directory"), (["--quik"], "--quik")):
        plain, prolog = check(host, *wrong), check(host, *wrong, **PROLOG)
        assert (plain.returncode, prolog.returncode, words in plain.stdout) == (2, 0, True)
    host.path(PATH).write_bytes(host.path(PATH).read_bytes().replace(b"/bin/python", b"/bin/gone"))
    in_job = {name: value for name, value in PROLOG.items() if name != "SLURM_SCRIPT_CONTEXT"}
    assert [check(host, **environment).returncode for environment in ({}, in_job, PROLOG)] == [2, 2, 0]


def test_a_closed_output_changes_no_status(host):
    reader, writer_end = os.pipe()
    os.close(reader)
    assert subprocess.run(command(host, "--quick"), stdout=writer_end, timeout=60, check=False).returncode == 0
    os.close(writer_end)


def test_the_role_is_idempotent_and_its_check_mode_is_true(fleet_of):
    fleet = fleet_of({"n01": {**PAIR, "faults": {"alarm": 0}}})
    host, run = fleet["n01"], LabSequence(fleet)
    assert not run.play("node_check", check=True)
    assert not host.path(PATH).exists()
    assert not run.play("node_check")
    assert "The check blocks this host as it is now: npu-health" in run.output()
    first = host.path(PATH).stat()
    assert not run.play("node_check", hccn_allow_busy=True, gate_ping=True)
    assert (host.path(PATH).stat().st_ino, first.st_mode & 0o777) == (first.st_ino, 0o755)
    assert "npu-helth" in run.play("node_check", gate_skip_rules="npu-helth")["n01"]
    assert not run.play("node_check", node_check_state="absent")
    assert not host.path(PATH).exists()


def test_converge_installs_only_on_request_and_then_renews(fleet_of):
    fleet = fleet_of({"n01": PAIR})
    run, file = LabSequence(fleet), fleet["n01"].path(PATH)
    assert not run.playbook("converge", npufleet_converge_roles="node_check")
    assert not file.exists()
    assert not run.playbook("converge", node_check_state="present", npufleet_converge_roles="node_check")
    assert not run.playbook("gate", probe_health=True)
    assert "node-check-drift" not in findings(fleet.report)
    assert not run.playbook("converge", npufleet_converge_roles="node_check", **EXPECTED)
    assert ("node-check-drift" in findings(fleet.report), b'"npu_count": 2' in file.read_bytes()) == (False, True)


def _holds(lab_host, text):
    return text.encode() in lab_host.path(PATH).read_bytes().partition(b"PK\x03\x04")[0]


def test_whatever_changes_the_host_renews_its_check_and_a_rollback_takes_the_target_out(fleet_of):
    variables = {"probe_health": False, "npufleet_converge_roles": "transport", "rollout_drain": "none"}
    fleet = fleet_of({"n01": PAIR}, all={**variables, "rollout_soak": 0})
    run, host = LabSequence(fleet), fleet["n01"]
    assert not run.play("cdi", node_check_state="present")
    assert not host.path(PATH).exists()
    assert not run.play("node_check")
    assert not run.play("transport", transport_hccl_traffic_class=100)
    assert _holds(host, "traffic_class: 100")
    assert not run.playbook("converge", transport_hccl_traffic_class=104)
    assert _holds(host, "traffic_class: 104")

    (fleet.folder / "fail.yml").write_text('[{"ansible.builtin.fail": {"msg": "no"}}]')
    roll = {"rollout_targets": {"A2": {"settings": {"transport_hccl_traffic_class": 108}}}, "rollout_rollback": True}
    assert run.play("rollout", **roll, rollout_after_tasks="fail.yml", transport_hccl_traffic_class=104)
    assert _holds(host, "traffic_class: 104")
    assert not run.play("rollout", **roll)
    assert _holds(host, "traffic_class: 108")


def test_converge_expects_no_version_of_a_host_that_still_waits_for_its_roll(fleet_of):
    fleet = fleet_of({"n01": PAIR}, all={"probe_health": False, "npufleet_converge_roles": "node_check"})
    run, pinned = LabSequence(fleet), {"npufleet_expect": {"driver_version": "25.2.0"}}
    assert not run.play("node_check")
    run.playbook("converge", **pinned, rollout_targets={"A2": {"driver": {"version": "25.2.0"}}})
    assert (_holds(fleet["n01"], "25.2.0"), "until a roll brings" in run.output()) == (False, True)
    run.playbook("converge", **pinned)
    assert _holds(fleet["n01"], "25.2.0")


def _drift(lab_host, **variables):
    host = probe(lab_host, **variables)
    host.settings = {**host.settings, "probe_health": True}
    found = build_report([host])
    assert (found["verdict"], pending(host, ["node_check"])) == ("pass", [])
    return evidence(found, "node-check-drift").replace(f"{PATH} ", "")


def test_the_gate_warns_of_a_stale_copy(host, monkeypatch):
    assert _drift(host, **EXPECTED) == ""
    assert _drift(host) == "has other expectations or another policy than this run"
    assert _drift(host, node_check_state="absent") == "exists, but node_check_state is absent"
    with monkeypatch.context() as upgraded:
        upgraded.setattr(installed, "sys", SimpleNamespace(implementation=SimpleNamespace(cache_tag="cpython-399")))
        assert _drift(host, **EXPECTED) == "has its bytecode for another Python, so it starts slowly"
    host.path(PATH).chmod(0o757)
    assert _drift(host, **EXPECTED) == "is not executable, or others may write to it"
    os.truncate(host.path(PATH), 100_000)
    monkeypatch.setattr(sources, "digest", lambda: "newer")
    assert _drift(host, **EXPECTED) == "has been changed since it was written\nis from another release"
    host.path(PATH).unlink()
    assert (_drift(host), _drift(host, node_check_state="present")) == ("", "does not exist")


def test_an_old_snapshot_is_not_asked_for_the_check(lab):
    host = probe(lab(**PAIR), node_check_state="present")
    old = replace(host, system={name: value for name, value in host.system.items() if name != "node_check"})
    assert ("node-check-drift" in findings(build_report([host])), findings(build_report([old]))) == (True, {})


def test_the_sites_own_file_is_never_replaced_or_removed(lab):
    host = lab(**PAIR)
    host.write(PATH, "#!/bin/sh\n")
    assert plan(probe(host, node_check_state="present")).problems == [f"{PATH} lacks our first lines. Move it aside"]
    assert plan(probe(host, node_check_state="absent")).calls == []
    with pytest.raises(Refusal, match="left as it is"):
        writer.converge(HostFiles(str(host.root)), None, check_mode=False)


@pytest.mark.parametrize("wrong", [{"node_check_timeout": 1}, {"node_check_max_drained": "100%"}])
def test_a_wrong_limit_is_refused(lab, wrong):
    (problem,) = plan(probe(lab(**PAIR), node_check_state="present", **wrong)).problems
    assert problem.startswith(*wrong)


def test_the_diff_shows_the_changed_setting(host):
    (diff,) = install(host, check_mode=True, node_check_drain=True, **EXPECTED)["diff"]
    assert "# node_check_drain: true" in set(diff["after"].splitlines()) - set(diff["before"].splitlines())
    assert len(json.dumps(diff)) < 8000
