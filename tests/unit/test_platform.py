"""The driver's installation, NPUs that belong to VMs, and whether an engine uses what is on the disk."""

import json
import shlex

import pytest

from plugins.module_utils._host.errors import Gaps
from plugins.module_utils._host.files import HostFiles
from plugins.module_utils._npu.install import locate, read_versions
from plugins.module_utils._runtimes.engines import read_engines
from plugins.module_utils._runtimes.status import read_runtimes
from tests.lab import faults
from tests.lab.replay import NAME, replay
from tests.support import build_report, evidence, findings, probe, runner
from tests.unit.test_capture_bundle import bundle_of

COVERED = {"npu-install", "npu-reboot-pending", "npu-memory-held", "npu-passed-through", "container-engine"}
INFO, HOME = "/etc/ascend_install.info", "/usr/local/Ascend"
VENDOR = f"{HOME}/Ascend-Docker-Runtime/ascend-docker-runtime"
DAEMON, CONTAINERD = "/etc/docker/daemon.json", "/etc/containerd/config.toml"
CARD = {"product": "A2", "cards": [0], "ports": False}
CONTAINERS = {"npufleet_expect": {"containers": True}}
UNMARKED = f"UserName=HwHiAiUser\nDriver_Install_Path_Param={HOME}\n"


def judged(*hosts, **variables):
    return build_report([probe(host, **{"cdi_state": "absent", **variables}) for host in hosts])


def make_folder(host, path):
    host.remove(path)
    host.path(path).mkdir(parents=True)


@pytest.mark.parametrize(
    ("product", "planted", "rule", "words"),
    [
        ("A2", {"file": [INFO, UNMARKED]}, "npu-install", "lacks Driver_Install_Status=complete"),
        ("A5", {"missing": f"{HOME}/driver/topo"}, "npu-install", "driver/topo"),
        ("A2", {"driver": "24.1.rc2"}, "npu-reboot-pending", "24.1.rc2 is loaded, and 24.1.rc3 is on disk"),
        ("A2", {"file": [f"{HOME}/firmware/version.info", "Version=7.5.0.10.1"]}, "npu-reboot-pending", "7.5.0.1.129"),
        ("A2", {"file": [f"{HOME}/firmware/version.info", "Version=7.1.0.11.220"]}, None, ""),
        ("A2", {"driver": "24.1.RC3", "missing": INFO}, None, ""),
        ("910A", {"file": [INFO, UNMARKED]}, None, ""),
    ],
)
def test_what_the_installer_has_left_is_judged(lab, product, planted, rule, words):
    report = judged(lab(**{**CARD, "product": product}, planted=planted))
    assert findings(report) == ({rule: "warn"} if rule else {})
    assert words in evidence(report, rule)


@pytest.mark.captures
def test_the_real_files_of_older_drivers_have_no_mark(lab, capture):
    host = lab(planted={"file": [INFO, capture("install-info/driver-first.txt")]})
    files = HostFiles(str(host.root))
    assert read_versions(files, locate(files, Gaps()), Gaps())["installation"]["is_marked_complete"] is False


def test_folders_that_docker_has_made_only_warn(lab):
    host = lab(**CARD, install_path="/opt/npu", planted={"file": ["/lib/davinci.conf", "DAVINCI_HOME_PATH=/opt/npu\n"]})
    paths = [INFO, "/opt/npu/driver/version.info", "/usr/local/sbin/npu-smi"]
    for path in (*paths, "/etc/hccn.conf", "/etc/nccl.conf"):
        make_folder(host, path)
    report = judged(host)
    assert findings(report) == {"npu-install": "warn", "hccn-syntax": "warn"}
    assert evidence(report, "npu-install") == ", ".join(paths)


def test_a_folder_for_hccn_conf_fails_where_an_address_that_jobs_use_would_be_lost(lab):
    host = lab("A2", cards=[0], addressed=True)
    make_folder(host, "/etc/hccn.conf")
    assert findings(judged(host))["hccn-syntax"] == "fail"


def test_memory_without_a_process_warns(lab):
    host = probe(lab(**CARD), cdi_state="absent")
    host.chips[0]["memory_used_mib"] = 30000
    assert evidence(build_report([host]), "npu-memory-held") == "NPU 0: 30000 of 65536 MiB"
    host.chips[0]["pids"] = [7]
    assert findings(build_report([host])) == {}


def give_to_vm(host, *physical_ids, driver="vfio-pci"):
    for bus in {faults.chip_off_driver(host, physical_id)["bus"] for physical_id in physical_ids}:
        folder = f"/sys/bus/pci/devices/{bus}"
        host.remove(f"{folder}/driver")
        host.write(f"{folder}/driver_override", "(null)\n" if driver else "vfio-pci\n")
        if driver:
            host.link(f"{folder}/driver", f"/sys/bus/pci/drivers/{driver}")


@pytest.mark.parametrize("driver", ["vfio-pci", "pci-stub", None])
def test_a_card_that_belongs_to_a_vm_is_no_fault(lab, driver):
    host = lab("310P", cards=[0, 1])
    give_to_vm(host, 2, 3, driver=driver)
    report = judged(host)
    assert findings(report) == {}
    assert "only within that VM" in json.dumps(report["left_out"])


def test_a_guest_with_a_slice_of_a_chip_passes(lab):
    host = lab("310P", cards=[0], dcmi=False, planted={"missing": f"{HOME}/firmware", "chip_off_driver": 1})
    with host.changing_chip(0) as chip:
        chip.update(name="310P3vir04", memory=11070, firmware="NA", compatibility="UNKNOWN")
    assert findings(judged(host, probe_health=True)) == {}


def test_a_vm_explains_only_its_own_card(lab):
    host = lab(**{**CARD, "cards": [0, 1, 2]})
    give_to_vm(host, 2)
    assert findings(judged(host, npufleet_expect={"npu_count": 3})) == {"npu-count": "fail"}
    faults.plant(host, {"chip_off_driver": 1})
    assert evidence(judged(host), "npu-not-in-driver").split(": ")[0::2] == ["0000:23:00.0"]


def test_a_card_for_a_vm_warns_among_hosts_that_keep_theirs_and_where_none_is_left(lab):
    host, peer = (lab(**{**CARD, "cards": [0, 1]}, name=name) for name in ("n01", "n02"))
    give_to_vm(host, 1)
    assert evidence(judged(host, peer), "npu-passed-through") == "0000:23:00.0"
    give_to_vm(host, 0)
    assert findings(judged(host)) == {"no-hardware": "warn"}


def test_a_server_that_lends_a_chip_has_not_lost_it(lab):
    host = lab("A2", cards=[0, 1, 2, 3], addressed=True)
    give_to_vm(host, 3)
    assert findings(judged(host)) == {}
    faults.plant(host, {"chip_off_bus": 2})
    assert findings(judged(host))["npu-missing"] == "fail"


def test_a_guest_without_room_for_a_bar_is_not_told_to_replace_the_board(lab):
    host = lab(**{**CARD, "cards": [0, 1]}, planted={"chip_off_driver": 1})
    for bus, starts in (("13", (1, 0, 2, 0, 3, 0)), ("23", (1, 0, 2, 0, 0, 0))):
        rows = (f"{start << 36:#018x} {start and (start + 1 << 36) - 1:#018x} {0:#018x}\n" for start in starts)
        host.write(f"/sys/bus/pci/devices/0000:{bus}:00.0/resource", "".join(rows))
    (finding,) = judged(host)["findings"]
    assert (finding["rule"], "PCIe window" in finding["fix"]) == ("npu-not-in-driver", True)


def daemon_json(path=VENDOR, name="ascend", **more):
    return json.dumps({"runtimes": {name: {"path": path, "runtimeArgs": []}}, **more})


def docker_info(host, runtimes, default, context="default"):
    """The layout of the Docker client's cli/command/system/info.go."""
    text = (
        f"Client:\n Context:    {context}\n\nServer:\n Server Version: 24.0.9\n Runtimes: {runtimes}\n"
        f" Default Runtime: {default}\n Name: wombat\n HTTP Proxy: http://me:hunter2@proxy\n"
    )
    host.write("/usr/bin/docker", f'#!/bin/sh\n[ "$*" = info ] && printf %s {shlex.quote(text)}\n', 0o755)


DEFAULT = {"default-runtime": "ascend"}
CRI = '[plugins."io.containerd.grpc.v1.cri".containerd'
NAMED = f'{CRI}.runtimes.ascend.options]\n  BinaryName = "{VENDOR}"\n'
OLD = {"dockerd": "24.0.9", "containerd": "1.6.33", "crio": "1.24.0", "podman": "3.4.4"}
ENGINES = [
    ("dockerd", {DAEMON: '{"log-driver": "json-file"}'}, "unregistered", False),
    ("dockerd", {DAEMON: daemon_json(**DEFAULT)}, "usable", True),
    ("dockerd", {DAEMON: daemon_json(name="npu")}, "usable", False),
    ("dockerd", {DAEMON: daemon_json("/opt/gone", **DEFAULT)}, "missing", True),
    ("dockerd", {DAEMON: daemon_json(**DEFAULT)[:-1] + ', "runtimes": {"kata": {"path": "/k"}}}'}, "usable", True),
    ("dockerd", {DAEMON: '{"runtimes": {"ascend": 1}, "default-runtime": []}'}, "unregistered", False),
    ("dockerd", {DAEMON: "{,"}, "unknown", False),
    ("dockerd", {"/proc/1000/cmdline": f"dockerd\0--add-runtime=ascend={VENDOR}\0"}, "unknown", False),
    ("dockerd", {"/proc/1000/cmdline": "dockerd\0--config-file\0/d.json\0", "/d.json": daemon_json()}, "usable", False),
    ("containerd", {CONTAINERD: "version = 2\n" + NAMED.replace("  B", "# B")}, "unregistered", False),
    ("containerd", {CONTAINERD: f'version = 2\n{CRI}]\ndefault_runtime_name = "ascend"\n{NAMED}'}, "usable", True),
    ("containerd", {CONTAINERD: 'version = 2\nimports = ["a.toml"]', "/etc/containerd/a.toml": NAMED}, "usable", False),
    ("containerd", {CONTAINERD: f'[plugins."io.containerd.runtime.v1.linux"]\nruntime = "{VENDOR}"'}, "usable", True),
    ("crio", {}, "unregistered", False),
    (
        "crio",
        {"/etc/crio/crio.conf.d/99": f'[crio.runtime.runtimes.ascend]\nruntime_path = "{VENDOR}"'},
        "usable",
        False,
    ),
    ("podman", {}, "unknown", False),
]


def with_engine(lab, program, files, version=None, **description):
    host = lab(**description, runtimes={program: version or OLD[program]})
    for path, text in {VENDOR: "", **files}.items():
        host.write(path, text)
    return host


def engines_of(host):
    return read_engines(runner(host), read_runtimes(runner(host)), ask_daemon=True)


@pytest.mark.parametrize(("program", "files", "vendor", "is_default"), ENGINES)
def test_an_engines_files_say_whether_it_uses_the_vendors_runtime(lab, program, files, vendor, is_default):
    (engine,) = engines_of(with_engine(lab, program, files))
    assert (engine["vendor"], engine["is_vendor_default"]) == (vendor, is_default)


@pytest.mark.parametrize(
    ("config", "live", "vendor"),
    [
        (daemon_json(**DEFAULT), ("io.containerd.runc.v2 runc", "runc"), "restart-needed"),
        (daemon_json(**DEFAULT), ("runc", "runc", "remote"), "usable"),
        ("{}", ("ascend runc", "ascend"), "usable"),
        ("{,", ("runc", "runc"), "unregistered"),
    ],
)
def test_a_running_docker_has_the_last_word(lab, monkeypatch, config, live, vendor):
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    host = with_engine(lab, "dockerd", {DAEMON: config})
    docker_info(host, *live)
    assert engines_of(host)[0]["vendor"] == vendor


def test_a_stopped_docker_is_not_woken(lab):
    host = with_engine(lab, "dockerd", {DAEMON: daemon_json(**DEFAULT)}, **CARD)
    docker_info(host, "runc", "runc")
    (host.hardware / "docker.service").write_text("0\n")
    assert (engines_of(host)[0]["vendor"], evidence(judged(host, **CONTAINERS), "container-engine")) == (
        "usable",
        "docker",
    )


@pytest.mark.parametrize(
    ("version", "config", "variables", "found", "words"),
    [
        ("24.0.9", "{}", CONTAINERS, {"container-runtime": "fail"}, "docker does not have ascend-docker-runtime"),
        ("24.0.9", "{}", {}, {"container-engine": "warn"}, "docker does not have ascend-docker-runtime"),
        ("24.0.9", daemon_json(**DEFAULT), CONTAINERS, {}, ""),
        ("24.0.9", daemon_json(), CONTAINERS, {"container-engine": "warn"}, "docker has another default"),
        ("24.0.9", daemon_json("/gone", **DEFAULT), CONTAINERS, {"container-runtime": "fail"}, "does not exist"),
        ("28.3.0", daemon_json("/gone", **DEFAULT), CONTAINERS, {"container-engine": "fail"}, "does not exist"),
        ("28.3.0", "{}", CONTAINERS, {"container-engine": "warn"}, "cdi_state is absent"),
        ("28.3.0", "{}", {}, {}, ""),
    ],
)
def test_a_runtime_on_disk_is_no_proof(lab, version, config, variables, found, words):
    report = judged(with_engine(lab, "dockerd", {DAEMON: config}, version, **CARD), **variables)
    assert findings(report) == found
    assert words in evidence(report, next(iter(found), None))


def test_an_old_snapshot_keeps_its_pass(lab):
    host = probe(with_engine(lab, "dockerd", {}, **CARD), cdi_state="absent", **CONTAINERS)
    del host.system["engines"]
    assert findings(build_report([host])) == {}


def test_isula_with_a_runtime_in_another_place_can_hand_out_npus(lab):
    host = lab(**CARD, planted={"file": ["/opt/ascend-docker-runtime", ""]})
    host.write("/usr/bin/isulad", "", 0o755)
    host.write("/etc/isulad/daemon.json", daemon_json("/opt/ascend-docker-runtime", **DEFAULT))
    assert findings(judged(host, **CONTAINERS)) == {}


def test_a_capture_keeps_no_secret_of_a_stopped_daemons_flags(lab):
    host = lab(**CARD, runtimes={"dockerd": "27.5.1"})
    (host.hardware / "docker.service").unlink()
    (host.hardware / "docker.service.start").write_text("ExecStart={ argv[]=d --http-proxy=hunter2 --feature cdi ; }")
    text = json.dumps(bundle_of(host))
    assert ("hunter2" in text, "--feature=cdi" in text) == (False, True)


def test_a_capture_keeps_the_engines_and_none_of_their_secrets(lab, monkeypatch, tmp_path):
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    host = lab(**CARD, runtimes={"dockerd": "28.3.0", "containerd": "1.6.33"})
    config = f'version = 2\n{CRI}]\ndefault_runtime_name = "ascend"\n{NAMED}token = "hunter2"\n'
    files = {VENDOR: "", DAEMON: daemon_json(proxy="hunter2", **DEFAULT), CONTAINERD: config}
    for path, text in {**files, "/proc/1000/cmdline": "dockerd\0--http-proxy=hunter2\0"}.items():
        host.write(path, text)
    docker_info(host, "ascend runc", "ascend")
    bundle = bundle_of(host, health=True)
    assert [word for word in ("hunter2", "wombat") if word in json.dumps(bundle)] == []
    assert engines_of(replay(bundle, tmp_path / "replay")[NAME]) == engines_of(host)
    report = judged(host, probe_health=True, cdi_state="present")
    assert "docker info lists no folder" in evidence(report, "container-engine")
