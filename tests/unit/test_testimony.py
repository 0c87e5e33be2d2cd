"""A host's own logs: what is a finding, what is evidence, and what stays silent."""

import copy
import json
import random
import string
from dataclasses import replace

import pytest

from plugins.module_utils._host.errors import Gaps
from plugins.module_utils._host.redaction import redacted
from plugins.module_utils._testimony.probe import read_testimony
from plugins.plugin_utils._report import console
from tests.lab import ordinary
from tests.lab.host import LabHost
from tests.support import build_report, evidence, findings, probe, runner, settings_from

COVERED = {"host-log", "host-unit"}
SECLOG = "/var/log/ascend_seclog"
LATER = 90000
UNKNOWN_ERROR = (5, LATER, "[ascend] [ERROR] [drv_pcie] [devdrv_new 7] <kworker/9:1:77:77> Widget stuck. (dev_id=1)")


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    host = LabHost.build(tmp_path_factory.mktemp("fleet") / "n01", product="A2", cards=[0, 1], addressed=True, hcas=1)
    ordinary.install(host)
    return probe(host, probe_health=True, cdi_state="absent", gate_skip_rules=["npu-count"])


@pytest.fixture
def saying(healthy, lab):
    """Returns the healthy host with another's testimony."""

    def build(*lines, name="n01", first=0, files=None, daemons=None, **systemd):
        host, gaps = lab(name=name), Gaps()
        ordinary.log(host, *(() if first else ordinary.BOOT_LOG), *lines, first=first)
        ordinary.systemd(host, **systemd)
        for path, text in (files or {}).items():
            host.write(path, text)
        testimony = read_testimony(runner(host), healthy.npu, healthy.rdma, daemons or {}, gaps)
        system = {**copy.deepcopy(healthy.system), "testimony": testimony, "skipped": gaps.skipped}
        system["container_stack"]["daemons"] = daemons or {}
        return replace(healthy, name=name, system=system)

    return build


def warned(hosts, rule="host-log"):
    return {name for one in build_report(hosts)["findings"] if one["rule"] == rule for name in one["hosts"]}


FAULTS = [
    (5, "[ascend] [ERROR] [dms_module] [hb_read 204] <python3:9:9> Heartbeat lost! (device_id=1)", "NPU driver"),
    (5, "[ascend] [drv_pcie] [ERROR] [devdrv_load 740] <insmod:9:9> Device os load failed. (dev_id=0)", "NPU driver"),
    (3, "mlx5_core 0000:17:00.0: poll_health:825:(pid 0): device's health compromised - reached miss count", "card"),
    (4, "mlx5_core 0000:17:00.0: temp_warn:170:(pid 0): High temperature on sensors with bit set 0 8000", "card"),
    (3, "pcieport 0000:c0:00.0: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer", "PCIe"),
    (3, "pcieport 0000:c0:00.0: AER: PCIe Bus Error: severity=Uncorrectable (Non-Fatal), type=Data Link", "PCIe"),
    (4, "EDAC MC0: 1 UE memory read error on DIMM_A1 (channel:0 slot:0 page:0x1 offset:0x0)", "memory"),
    (0, "{2}[Hardware Error]: event severity: recoverable", "memory"),
    (3, "Memory failure: 0x2a4f1: recovery action for dirty LRU page: Recovered", "memory"),
    (3, "Out of memory: Killed process 811 (dockerd) total-vm:1kB", "kernel"),
    (2, "EXT4-fs error (device sda2): ext4_lookup:1708: inode #2: comm ls: deleted inode referenced", "file system"),
    (1, "XFS (dm-0): Corruption of in-memory data detected.  Shutting down filesystem", "file system"),
    (3, "blk_update_request: critical medium error, dev nvme0n1, sector 88", "file system"),
    (5, "nfs: server store1 not responding, still trying", "file system"),
    (0, "watchdog: BUG: soft lockup - CPU#9 stuck for 23s! [ksoftirqd/9:57]", "kernel"),
    (4, "nf_conntrack: nf_conntrack: table full, dropping packet", "network tables"),
    (6, "neighbour: arp_cache: neighbor table overflow!", "network tables"),
]


@pytest.mark.parametrize(("level", "text", "part"), FAULTS)
def test_a_known_fault_warns_even_where_every_host_has_it(saying, level, text, part):
    host = saying((level, LATER, text))
    report = build_report([host, replace(host, name="n02")])
    (finding,) = (one for one in report["findings"] if one["rule"] == "host-log")
    assert (finding["severity"], finding["hosts"], part in finding["message"]) == ("warn", ["n01", "n02"], True)
    assert finding["evidence"]["n01"] == [f"the kernel log says: {' '.join(text.split())}"]


@pytest.mark.parametrize(
    ("level", "text"),
    [
        (5, "[ascend] [ERROR] [devmm] [devmm_alloc 91] <python3:4711,4711> Out of device memory. (devid=0)"),
        (5, "[ascend] [ERROR] [devmm] [devmm_fault 438] <kworker/u16:1:98,98> Vm fault failed. (hostpid=18)"),
        (5, "[ascend] [ERROR] [uda] [uda_occupy 11] <npu-smi:12:12:0> Conflict open udevid. (udevid=0)"),
        (5, "[ascend] [ERROR] [dms_module] [dms_get 11] <pt_main_thread:12:12> Never seen before. (ret=-22)"),
        (3, "Memory cgroup out of memory: Killed process 4711 (python3) total-vm:9kB"),
        (3, "Out of memory: Killed process 4711 (python3) total-vm:9kB"),
        (6, "python3[4711]: segfault at 0 ip 0 sp 0 error 4 in libascendcl.so[ffff+1000]"),
        (6, "traps: python3[4711] general protection fault ip:7f sp:7f error:0"),
        (3, "mlx5_core 0000:17:00.0: mlx5_cmd_out_err:9:(pid 4): CREATE_MKEY(0x200) op_mod(0x0) failed, status bad"),
        (4, "pcieport 0000:c0:00.0: PCIe Bus Error: severity=Corrected, type=Physical Layer"),
        (3, "pcieport 0000:c0:00.0:    [ 0] RxErr                  (First)"),
        (4, "EDAC MC0: 1 CE memory read error on DIMM_A1"),
        (3, "overlayfs: failed to resolve '/var/lib/docker/overlay2/l/X': -2"),
        (3, "EXT4-fs (loop3): VFS: Can't find ext4 filesystem"),
        (3, "mlx5_core 0000:17:00.0 ens1: mlx5e_get_module_eeprom: mlx5_query_eeprom failed:0xfffffffb"),
        (3, "hns3 0000:7d:00.0 hns_0: attr path_mtu(1)invalid while modify qp"),
        (3, "INFO: task python3:8812 blocked for more than 120 seconds."),
        (1, "XFS (rbd0): log I/O error -5"),
        (11, "a user wrote: watchdog: BUG: soft lockup - CPU#0"),
    ],
)
def test_what_a_job_caused_or_a_healthy_host_logs_is_silent(saying, healthy, level, text):
    assert warned([saying((level, LATER, text)), *(replace(healthy, name=f"n0{i}") for i in range(2, 7))]) == set()


def test_corrected_errors_warn_only_in_numbers(saying):
    lines = [(4, LATER + i, f"EDAC MC{i % 2}: 1 CE memory read error on DIMM_{'AB'[i % 2]}") for i in range(100)]
    assert (warned([saying(*lines[:99])]), warned([saying(*lines, name="n02")])) == (set(), {"n02"})


@pytest.mark.parametrize(
    "line",
    [
        UNKNOWN_ERROR,
        (3, LATER, "[fault_manager] odd"),
        (3, 12, "hns3 0000:7d:00.0: a new kind of trouble"),
        (3, LATER, "mlx5_core 0000:17:00.0: CREATE_MKEY(0x200) op_mod(0x0) failed, status limits exceeded(0x8)"),
        (6, LATER, "arm-smmu-v3 arm-smmu-v3.2.auto: event 0x10 received:"),
    ],
)
def test_an_unknown_error_warns_only_where_few_like_hosts_log_it(saying, healthy, line):
    sick = saying(line)
    peers = [replace(healthy, name=f"n0{number}") for number in range(2, 7)]
    assert warned([sick, *peers]) == {"n01"}
    assert warned([sick, *(replace(sick, name=peer.name) for peer in peers[:3]), *peers[3:]]) == set()


def test_an_error_of_the_boot_needs_a_peer_that_still_has_its_boot(saying):
    fresh = saying((3, 12, "hns3 0000:7d:00.0: a usual complaint"))
    wrapped = saying((6, LATER, "eth0: renamed from veth1"), name="n02", first=9000)
    assert warned([fresh]) == warned([fresh, wrapped]) == set()
    assert warned([saying(UNKNOWN_ERROR, name="n03")]) == {"n03"}


def test_a_reset_a_returned_server_and_a_quiet_week_make_a_fault_history(saying, healthy):
    lost, away = (5, 500, FAULTS[0][1]), (5, 500, "nfs: server store1 not responding, still trying")
    other, reset = (
        (
            5,
            600,
            f"[ascend] [drv_pcie] [NOTICE] [reset 5827] Pcie hotreset, rescan device. (bdf={chip['bus_id'][5:]}; n=1)",
        )
        for chip in healthy.chips.values()
    )
    assert warned([saying(lost, (5, 501, FAULTS[0][1].replace("=1", "=0")), other, name="n05")]) == {"n05"}
    assert warned([saying(lost, away, reset, (5, 600, "nfs: server store1 OK"))]) == set()
    assert warned([saying(lost, reset, (5, 700, FAULTS[0][1]), name="n02")]) == {"n02"}
    old, lasting = saying(lost, name="n03"), saying((3, 500, "Memory failure: 0x1: Recovered"), name="n04")
    old.system["machine"]["uptime_seconds"] = lasting.system["machine"]["uptime_seconds"] = 9 * 86400
    assert warned([old, lasting]) == {"n04"}


def test_a_flood_hides_no_fault_and_stays_small(saying):
    words = ("".join(random.Random(number).choices(string.ascii_lowercase, k=300)) for number in range(3000))
    flood = [(5, LATER, f"[ascend] [ERROR] [devmm] [f 1] <python:1:1> {word[:20]} {word}") for word in words]
    host = saying((5, 500, FAULTS[0][1]), UNKNOWN_ERROR, *flood)
    said = evidence(build_report([host]), "host-log")
    assert ("Heartbeat lost" in said, "Widget stuck" in said, said.count("\n")) == (True, True, 1)
    assert len(json.dumps(host.system["testimony"])) < 4096


def test_a_wrapped_ring_is_completed_from_the_journal_or_listed_as_a_gap(saying):
    def gaps(host):
        return [one["reason"] for one in build_report([host])["left_out"] if one["rule"] == "host-log"]

    recent = (6, LATER, "eth0: renamed from veth1")
    kept = saying(recent, first=9000, kernel=[(5, 0, "Linux version 5.10"), (5, 500, FAULTS[0][1])])
    assert (warned([kept]), gaps(kept)) == ({"n01"}, [])
    assert "oldest" in gaps(saying(recent, first=9000, name="n02"))[0]
    unread = saying(name="n03", files={"/dev/kmsg": ""})
    assert (unread.system["testimony"]["kernel"], "holds no record" in gaps(unread)[0]) == (None, True)


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        ("/sys/devices/system/edac/mc/mc1/ue_count", "2\n", "mc1 has had uncorrected errors (2 times)"),
        ("/sys/devices/system/edac/mc/mc1/ue_count", "0\n", ""),
        ("/proc/meminfo", "HardwareCorrupted:     8 kB\n", "retired 8 kB"),
        ("/proc/meminfo", "HardwareCorrupted:     0 kB\n", ""),
        ("{npu}/aer_dev_fatal", "DLP 0\nSDES 1\nTOTAL_ERR_FATAL 1\n", "fatal errors: SDES"),
        ("{npu}/aer_dev_nonfatal", "UnsupReq 3\nTOTAL_ERR_NONFATAL 3\n", ""),
    ],
)
def test_counters_outlast_the_log(saying, healthy, path, text, said):
    npu = f"/sys/bus/pci/devices/{healthy.npu['pci'][0]['bus_id']}"
    found = evidence(build_report([saying(files={path.format(npu=npu): text})]), "host-log")
    assert said in found if said else not found


@pytest.mark.parametrize(
    ("unit", "warns"),
    [
        *((name, True) for name in ("docker.service", "kubelet.service", "slurmd.service", "data.mount")),
        *((name, True) for name in ("host_sys_init.service", "openibd.service")),
        *((name, False) for name in ("kdump.service", "docker-5e5e.scope", "snap-lxd-9.mount", "dkms.service")),
    ],
)
def test_a_failed_unit_warns_with_its_own_last_error_if_jobs_need_it(saying, unit, warns):
    journal = ["starting", "unknown flag: --graph", "See --help.", f"{unit}: Failed with result 'exit-code'."]
    host = saying(failed=[unit], journal={unit: [*journal, "Failed to start The Unit."]})
    said = evidence(build_report([host]), "host-unit")
    assert said == (f"{unit} says: it has failed: unknown flag: --graph" if warns else "")


@pytest.mark.parametrize(("state", "failed"), [("failed", ["kubelet.service"]), ("restarting", [])])
def test_a_daemon_that_blocks_the_host_is_one_finding_with_its_last_error(saying, state, failed):
    host = saying(daemons={"kubelet": state}, failed=failed, journal={"kubelet.service": ["failed to run: no swap"]})
    report = build_report([replace(host, settings=settings_from({"npufleet_expect": {"containers": True}}))])
    assert "failed to run: no swap" in evidence(report, "container-daemon")
    assert "host-unit" not in findings(report)


@pytest.mark.parametrize(
    ("journal", "causes"),
    [
        (["containerd: failed to load TOML: twice", "Failed to start containerd container runtime."], ["TOML: twice"]),
        (
            ["Starting A...", "error: an old one", "Starting A...", "error: no DNS", "ok", "error: init"],
            ["DNS", "init"],
        ),
        (["Started A.", "unknown flag: --x", "Usage:", *["  --flag  fails (default 5)"] * 170], ["flag: --x"]),
        (["Starting A...", "fatal: no swap", "Stopped A.", "Starting A..."], ["no swap"]),
    ],
)
def test_a_units_cause_is_found_among_its_other_lines(saying, journal, causes):
    host = saying(failed=["slurmd.service"], journal={"slurmd.service": journal})
    said = evidence(build_report([host]), "host-unit").split("\n")
    assert [line.endswith(cause) for line, cause in zip(said, causes, strict=True)] == [True] * len(causes)


@pytest.mark.parametrize(
    ("shown", "said"),
    [("activating\\nSubState=auto-restart", "keeps crashing"), ("inactive", "is enabled, and stopped"), ("active", "")],
)
def test_an_enabled_slurmd_that_is_down_warns(lab, shown, said):
    host = lab(hcas=1)
    host.write("/etc/systemd/system/multi-user.target.wants/slurmd.service", "")
    script = f"#!/bin/sh\ncase $* in show*slurmd.service) printf 'ActiveState={shown}\\n' ;; esac\n"
    host.write("/usr/bin/systemctl", script, 0o755)
    found = evidence(build_report([probe(host, probe_health=True)]), "host-unit")
    assert found == (said and f"slurmd.service says: it {said}")


def test_a_loaded_driver_that_has_started_no_chip_fails_with_its_own_words(lab):
    host = lab("A2", cards=[0], dcmi=False)
    host.misbehave("npu-smi", "print", status=1, stdout="dcmi module initialize failed. ret is -8005\n")
    ordinary.log(host, *ordinary.BOOT_LOG, UNKNOWN_ERROR)
    assert findings(build_report([probe(host, probe_health=True)]))["probe-error"] == "unknown"
    host.remove("/dev/davinci0")
    report = build_report([probe(host, probe_health=True)])
    assert (report["hosts"], "probe-error" in findings(report)) == ({"n01": "fail"}, False)
    assert "Widget stuck" in evidence(report, "npu-device-node")


def installer_line(day, text):
    return f"[Driver] [2026-03-{day:02} 10:00:00] [uid=0(root)] {text}\n"


def test_no_chips_carries_the_last_errors_of_the_driver_and_the_installer(lab):
    host = lab("A2", cards=[0], planted={"no_driver": True})
    refused = (4, 9, "drv_new_thing: Unknown symbol a_new_symbol (err -2)")
    probing = [(5, LATER, f"[ascend] [ERROR] [uda] [open_{x} 1] <npu-smi:1:1> No device.") for x in "abcdef"]
    ordinary.log(host, *ordinary.BOOT_LOG, refused, UNKNOWN_ERROR, *probing)
    lines = (
        installer_line(1, "[ERROR]ERR_NO:0x0091;ERR_DES:an old failure"),
        installer_line(2, "[INFO]Driver package installed successfully! The new version takes effect immediately."),
        installer_line(3, "[ERROR]ERR_NO:0x0777;ERR_DES:a cause that is new to us"),
        installer_line(4, "[ERROR]ERR_NO:0x0004;ERR_DES: Unrecognized parameters: --ful"),
    )
    host.write(f"{SECLOG}/ascend_install.log", "[INFO]filler\n" * 200_000 + "".join(lines))
    host.write(f"{SECLOG}/ascend_rebuild.log", "a.c:9:1: error: implicit declaration of function 'x'\n")
    host.write(f"{SECLOG}/ascend_run_servers.log", "root 9 1 job --db hunter2 [ERROR]\n")
    report = build_report([probe(host, probe_health=True)])
    said = evidence(report, "npu-not-in-driver")
    for words in ("Widget stuck", "a_new_symbol", "new to us", "implicit declaration"):
        assert words in said
    for words in ("old failure", "--ful", "hunter2", "tainting", "Probe driver IN"):
        assert words not in json.dumps(report)
    assert "host-log" not in findings(report)
    assert any("Widget stuck" in line for line in console.summary(report, "gate.json"))


def test_an_installers_errors_alone_are_no_finding_but_an_unfinished_boot_script_is(saying):
    failed = {f"{SECLOG}/ascend_install.log": installer_line(3, "[ERROR]The davinci nodes are occupied")}
    waiting = "Tue Mar  3 10:00:00 UTC 2026 start background proc change mode.\n"
    done = f"{waiting}Tue Mar  3 10:01:00 UTC 2026 change mode complete, online_dev_num: 8.\n"
    hosts = [
        saying(files={**failed, f"{SECLOG}/ascend_run_servers.log": text}, name=name)
        for name, text in (("n01", waiting), ("n02", done))
    ]
    assert warned(hosts) == {"n01"}


SECRET_LINES = (
    "proxy http://ops:{}@proxy.example:3128 failed",
    "pull https://registry.example/v2/x?X-Amz-Signature={} failed",
    "error: mount -o username=ops,password={} failed",
    'error: {{"auth": "{}"}}',
    'error="login with {{\\"api_key\\":\\"{}\\"}}"',
    "error: Authorization: Bearer {}",
    "failed: kubeadm join --token {}",
    "failed: docker login -u ops -p {}",
    "error: AWS_SECRET_ACCESS_KEY={}",
    "error: wrong password '{} and more'",
    "error: dial ops:{}@tcp(db:3306)",
    "error: AK={}",
    "error: ASCEND_OBS_SK={}",
    "error: rootpw={}",
    "failed: mysql -p{}",
    "failed: curl -u ops:{} host",
    "error: 密码\uff1a{}",
    "error: -----BEGIN PRIVATE KEY----- {}",
)


@pytest.mark.parametrize("line", SECRET_LINES)
def test_a_secret_of_any_shape_is_hidden_where_its_place_shows_it(line):
    chance = random.Random(line)
    for _ in range(50):
        secret = "".join(chance.choices(string.ascii_letters + string.digits + "/+_.!$%", k=chance.randint(7, 40)))
        assert secret[-6:] not in redacted(line.format(secret))


@pytest.mark.parametrize(
    "secret", ["abcdef.0123456789abcdef", "hf_" + "aBcD" * 8, "eyJhbGciOiJIUzI1NiJ9.e30.c2ln", "AKIA" + "QWER" * 4]
)
def test_a_token_is_hidden_by_its_shape_in_the_facts(saying, secret):
    text = f"error: cannot use {secret} here"
    host = saying((3, LATER, f"ceph: {text}"), failed=["kubelet.service"], journal={"kubelet.service": [text]})
    facts = json.dumps(host.system["testimony"])
    assert (facts.count("cannot use *** here"), secret[-8:] in facts) == (2, False)


def test_random_logs_neither_crash_the_probe_nor_block_the_host(saying):
    chance = random.Random(1)
    words = [word for _, text, _ in FAULTS for word in text.split()] + ["\x1b[31m", "\0", "{{ x }}", "é", ";", ","]
    lines = [(chance.randrange(8), LATER, " ".join(chance.choices(words, k=9))) for _ in range(2000)]
    noise = "".join(chance.choices([*words, "\n", "[ERROR]", installer_line(1, "")], k=5000))
    logs = ("operation", "ascend_install", "ascend_rebuild", "ascend_run_servers")
    report = build_report([saying(*lines, files={f"{SECLOG}/{name}.log": noise for name in logs})])
    assert (report["verdict"], evidence(report, "host-log").replace("\n", "").isprintable()) == ("pass", True)
