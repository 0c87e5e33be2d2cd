"""The live engines, the vendor's runtime and the kubelet, each fault beside its healthy look-alike."""

import json
import os
import random
from contextlib import suppress

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._runtimes.engines import read_engines
from plugins.module_utils._runtimes.status import read_runtimes
from plugins.module_utils._state.kubelet import CHECKPOINT, read_kubelet
from plugins.module_utils._state.vendor_runtime import read_vendor_runtime
from tests.lab import container_stack as stack
from tests.lab.container_stack import KUBELET, MOUNT_LIST, RUNTIME, RUNTIME_FOLDER
from tests.lab.replay import NAME, replay
from tests.support import build_report, evidence, findings, probe, runner
from tests.unit.test_capture_bundle import bundle_of

pytestmark = pytest.mark.slow

COVERED = {
    *("container-daemon", "container-vendor-files", "container-device-loss", "container-leftover"),
    *("kubelet-settings", "kubelet-npus"),
}
HOOK, RECORD = f"{RUNTIME_FOLDER}/ascend-docker-hook", f"{RUNTIME_FOLDER}/ascend_docker_runtime_install.info"
CONFIG, CONTAINERD = f"{KUBELET}/config.yaml", "/etc/containerd/config.toml"
CGROUP_V2 = "/sys/fs/cgroup/cgroup.controllers"
INFO = (
    "Client:\n Context:    default\n\nServer:\n Cgroup Driver: {}\n Runtimes: ascend runc\n Default Runtime: ascend\n"
)
NO_DOCKER = "Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?\n"
NO_CONTAINERD = 'ctr: failed to dial "/run/containerd/containerd.sock": context deadline exceeded: connection error: '
FAILS, WARNS = {"container-daemon": "fail"}, {"container-daemon": "warn"}


@pytest.fixture
def host_with(lab, monkeypatch):
    monkeypatch.delenv("DOCKER_HOST", raising=False)

    def build(engine="docker", version="6.0.0", **others):
        own = {"dockerd": "24.0.9"} if engine == "docker" else {"containerd": "1.6.33"}
        host = lab("A2", cards=[0], ports=False, runtimes={**own, **others})
        stack.install_vendor_runtime(host, engine, version)
        stack.set_units(host, {engine: "running"})
        return host

    return build


@pytest.fixture
def node(host_with):
    host = host_with("containerd")
    stack.join_cluster(host)
    stack.set_units(host, {"containerd": "running", "kubelet": "running"})
    return host


def judged(host, containers=True):
    expected = {} if containers is None else {"containers": containers}
    return build_report([probe(host, probe_health=True, cdi_state="absent", npufleet_expect=expected)])


def said(host, containers=True):
    """The findings of this subject, and their evidence."""
    report = judged(host, containers)
    found = {rule: level for rule, level in findings(report).items() if rule.startswith(("container-", "kubelet-"))}
    return found, "\n".join(evidence(report, rule) for rule in found)


def append(host, path, text):
    host.write(path, host.read(path) + text)


@pytest.mark.parametrize(
    ("units", "containers", "found"),
    [
        ({"docker": "failed"}, True, FAILS),
        ({"docker": "failed", "docker.socket": "listening"}, True, FAILS),
        ({"docker": "crashed"}, True, FAILS),
        ({"docker": "starting again"}, True, FAILS),
        ({"docker": "masked"}, True, FAILS),
        ({"docker": "stopped", "docker.socket": "stopped"}, True, FAILS),
        ({"docker": "starting"}, True, WARNS),
        ({"docker": "crashed"}, None, WARNS),
        ({"docker": "crashed"}, False, {}),
        ({"docker": "stopped"}, None, {}),
        ({"docker": "disabled", "docker.socket": "listening"}, True, {}),
        ({"docker": "recovered"}, True, {}),
        ({"docker": "running", "kubelet": "crashed"}, True, {}),
        ({}, True, {"container-engine": "warn"}),
    ],
)
def test_an_engine_is_judged_by_its_unit(host_with, units, containers, found):
    host = host_with()
    stack.set_units(host, units)
    assert said(host, containers)[0] == found


@pytest.mark.parametrize(("state", "found"), [("failed", FAILS), ("stopped", {})])
def test_is_active_tells_the_state_where_show_does_not(host_with, state, found):
    host = host_with()
    stack.set_units(host, {"docker": state, "docker.socket": "listening"}, shows_state=False)
    assert said(host)[0] == found


def test_a_daemon_that_was_started_by_hand_outranks_its_unit(host_with):
    host = host_with()
    stack.set_units(host, {"docker": "failed"})
    host.write("/run/docker.pid", "1000")
    assert said(host)[0] == {}


def test_an_engine_without_systemd_is_listed_as_left_out(host_with):
    host = host_with()
    host.remove("/usr/bin/systemctl")
    reasons = {item["rule"]: item["reason"] for item in judged(host)["left_out"]}
    assert reasons["container-daemon"] == "systemd gives no state for docker"


@pytest.mark.parametrize(
    ("others", "units", "found"),
    [
        ({"crio": "1.30.0"}, {"docker": "stopped", "crio": "running"}, {}),
        ({"crio": "1.30.0"}, {"docker": "running", "crio": "masked"}, {}),
        ({"crio": "1.30.0"}, {"docker": "stopped", "crio": "failed"}, FAILS),
        ({"podman": "5.0.0"}, {"docker": "crashed"}, WARNS),
        ({"containerd": "1.6.33"}, {"docker": "stopped", "containerd": "running"}, FAILS),
        ({"containerd": "2.1.0"}, {"docker": "stopped", "containerd": "running"}, {}),
        ({"containerd": "2.1.0"}, {"docker": "failed", "containerd": "running"}, FAILS),
    ],
)
def test_another_engine_helps_only_if_it_serves_npus(host_with, others, units, found):
    host = host_with(**others)
    stack.set_units(host, units)
    assert said(host)[0] == found


def test_isula_is_an_engine_too(lab):
    host = lab("A2", cards=[0], ports=False)
    host.write("/usr/bin/isulad", "", 0o755)
    stack.set_units(host, {"isulad": "failed"})
    assert evidence(judged(host), "container-daemon") == "isulad has failed\nisulad.service says: it has failed"


@pytest.mark.parametrize(
    ("engine", "stdout", "stderr", "found"),
    [
        ("docker", "Client:\n Context:    default\n", NO_DOCKER, FAILS),
        ("docker", f"Server:\nERROR: {NO_DOCKER}", "errors pretty printing info\n", FAILS),
        ("docker", "Client:\n Context:    remote\n", NO_DOCKER, {}),
        ("docker", "", "permission denied while trying to connect to the Docker daemon socket\n", {}),
        ("containerd", "Client:\n", NO_CONTAINERD + 'desc = "error reading server preface"\n', FAILS),
        ("containerd", "Client:\n", NO_CONTAINERD + 'desc = "connect: permission denied"\n', {}),
    ],
)
def test_an_engine_that_runs_must_answer(host_with, tmp_path, engine, stdout, stderr, found):
    host = host_with(engine)
    host.write("/run/containerd/containerd.sock", "")
    stack.set_client(host, "docker" if engine == "docker" else "ctr", stdout, stderr)
    assert said(host)[0] == said(replay(bundle_of(host, health=True), tmp_path / "replay")[NAME])[0] == found


def test_a_client_that_hangs_is_ended(host_with):
    host = host_with()
    stack.set_client(host, "docker", hangs=True)
    (engine,) = read_engines(runner(host, timeout=1), read_runtimes(runner(host)), ask_daemon=True)
    assert engine["is_hung"]


def link_away(host, path):
    host.path(path).mkdir(parents=True, exist_ok=True)
    host.path(path).rename(host.path("/data"))
    host.link(path, "/data")


FLAWS = [
    (lambda host: host.path("/usr/local").chmod(0o775), "/usr/local is writable by others than root"),
    (lambda host: host.path("/usr/bin/runc").chmod(0o4755), "/usr/bin/runc has setuid or setgid"),
    (lambda host: host.path(MOUNT_LIST).chmod(0o666), "base.list is writable"),
    (lambda host: host.path("/usr/local/bin").chmod(0o777), "/usr/local/bin is writable"),
    (lambda host: host.write("/usr/local/Ascend/driver/lib64/driver/libdcmi.so", "", 0o664), "libdcmi.so is writable"),
    (lambda host: link_away(host, "/etc/ascend-docker-runtime.d"), "runtime.d is a link"),
    (lambda host: link_away(host, "/var/log"), "/var/log is a link"),
    (lambda host: host.write("/var/log/ascend-docker-runtime", ""), "is not a folder"),
    (lambda host: host.remove(HOOK), "hook is absent"),
    (lambda host: host.remove("/usr/bin/runc"), "runc is absent"),
    (lambda host: host.remove(MOUNT_LIST), "base.list is absent"),
    (lambda host: host.write(MOUNT_LIST, "\n" * 129), "more than 128 lines"),
]


@pytest.mark.parametrize(("plant", "words"), FLAWS)
def test_what_the_vendors_runtime_refuses_fails(host_with, plant, words):
    host = host_with()
    plant(host)
    found, lines = said(host)
    assert (found["container-vendor-files"], words in lines) == ("fail", True)


@pytest.mark.root
def test_the_owner_of_a_tree_below_a_root_stands_for_root(host_with):
    host = host_with()
    os.chown(host.path(HOOK), 1000, 1000)
    assert said(host)[1] == f"{HOOK} does not belong to root"
    os.chown(host.root, 1000, 1000)
    assert said(host)[0] == {}


def test_a_flaw_blocks_only_where_jobs_depend_on_the_runtime(host_with):
    host, warning = host_with(dockerd="28.3.0"), {"container-vendor-files": "warn"}
    host.remove(MOUNT_LIST)
    assert said(host, None)[0] == warning
    host.write("/etc/docker/daemon.json", json.dumps({"runtimes": {"ascend": {"path": RUNTIME}}}))
    assert said(host)[0] == warning
    host.write("/etc/docker/daemon.json", "{}")
    assert "container-vendor-files" not in said(host)[0]


def test_what_the_vendors_runtime_accepts_is_silent(host_with):
    host = host_with()
    host.write("/usr/sbin/crun", "", 0o755)
    host.link("/usr/bin/runc", "/usr/sbin/crun")
    host.write("/var/log/syslog", "")
    host.path("/var/log").chmod(0o775)
    host.path("/usr/local/dcmi").chmod(0o775)
    host.remove("/var/queue_schedule")
    append(host, MOUNT_LIST, "\n/usr/lib64/liburma*\n/mnt/nfs/models\n" + "\n" * 121)
    assert said(host)[0] == {}
    host.remove(HOOK)
    append(host, RECORD, "injection-mode=cdi\n")
    assert said(host)[0] == {}


def test_a_lone_program_may_be_a_wrapper(host_with):
    host = host_with()
    for path in (HOOK, f"{RUNTIME_FOLDER}/ascend-docker-cli", RECORD, MOUNT_LIST, "/usr/bin/runc"):
        host.remove(path)
    assert said(host)[0] == {}


def test_an_absent_mount_warns(host_with):
    host = host_with()
    host.remove("/usr/local/dcmi")
    assert said(host) == ({"container-vendor-files": "warn"}, "base.list: /usr/local/dcmi")
    host.write(MOUNT_LIST, "/usr/local/Ascend/driver/lib64 \r\n/usr/local/Ascend/driver/include\r\n")
    assert said(host)[1].strip() == "base.list: /usr/local/Ascend/driver/lib64"


@pytest.mark.parametrize("version", ["3.0.0", "5.0.RC1", None])
@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        (CONFIG, "cpuManagerPolicy: static\ncgroupDriver: systemd\n", "static CPU"),
        (CGROUP_V2, "cpu", "cgroup v2"),
        (CONTAINERD, f'version = 2\n[a]\nBinaryName = "{RUNTIME}"\nSystemdCgroup = true\n', "daemon-reload"),
    ],
)
def test_only_an_old_runtime_loses_devices(node, version, path, text, words):
    node.write(RECORD, f"version=v{version}\n" if version else "")
    assert said(node)[0] == {}
    node.write(path, text)
    assert (words in said(node)[1]) == (version == "3.0.0" or (version is None and path == CONFIG))


@pytest.mark.parametrize(
    ("state", "containers", "found"),
    [("crashed", True, FAILS), ("stopped", True, FAILS), ("stopped", None, WARNS), ("disabled", True, WARNS)],
)
def test_a_node_needs_its_kubelet(node, state, containers, found):
    stack.set_units(node, {"containerd": "running", "kubelet": state})
    node.remove(f"{KUBELET}/device-plugins/Ascend910.sock")
    assert said(node, containers)[0] == found


def test_a_broken_checkpoint_does_not_hide_the_kubelets_state(node):
    stack.set_units(node, {"containerd": "running", "kubelet": "crashed"})
    node.write(CHECKPOINT, "\0\0")
    assert said(node)[0] == FAILS


def test_the_kubelets_own_engine_counts(host_with):
    host = host_with(containerd="1.6.33")
    stack.join_cluster(host)
    stack.set_units(host, {"docker": "running", "containerd": "running", "kubelet": "running"})
    assert said(host) == (
        {"kubelet-settings": "warn"},
        "the kubelet uses containerd, which does not have ascend-docker-runtime",
    )
    stack.install_vendor_runtime(host, "containerd")
    stack.set_units(host, {"docker": "running", "containerd": "failed", "kubelet": "running"})
    assert said(host) == (FAILS, "containerd has failed\ncontainerd.service says: it has failed")
    host.write(CONTAINERD, 'disabled_plugins = ["cri"]\n')
    assert "CRI plugin is disabled" in said(host)[1]


def test_a_kubelet_with_an_engine_of_its_own_needs_no_other(node):
    stack.join_cluster(node, "k3s/containerd/containerd.sock")
    stack.set_units(node, {"containerd": "stopped"})
    assert said(node)[0] == {}


@pytest.mark.parametrize(("driver", "words"), [("systemd", ""), ("cgroupfs", "kubelet systemd, docker cgroupfs")])
def test_the_kubelet_is_compared_with_the_live_docker(host_with, driver, words):
    host = host_with()
    stack.join_cluster(host, "cri-dockerd.sock")
    stack.set_client(host, "docker", INFO.format(driver))
    assert said(host)[1] == words


def test_the_default_drivers_clash_only_on_cgroup_v2(node):
    node.write(CGROUP_V2, "cpu")
    assert said(node)[1] == "kubelet systemd, containerd cgroupfs"
    append(node, CONTAINERD, "SystemdCgroup = true\n")
    assert said(node)[0] == {}
    node.write("/proc/1001/cmdline", f"kubelet\0--config={CONFIG}\0--cgroup-driver\0cgroupfs\0")
    assert said(node)[1] == "kubelet cgroupfs, containerd systemd"


def test_swap_warns_unless_the_kubelet_allows_it(node):
    node.write("/proc/swaps", "Filename Type Size Used Priority\n/swap.img file 4194304 0 -2\n")
    assert said(node)[1] == "4096 MiB of swap, with failSwapOn"
    node.write("/proc/1001/cmdline", f"kubelet\0--config={CONFIG}\0--config-dir=/etc/k.d\0")
    node.write("/etc/k.d/10-swap.conf", '{"kind":"KubeletConfiguration","failSwapOn":false}')
    assert said(node)[0] == {}


def test_the_device_plugin_must_offer_every_npu(node):
    stack.join_cluster(node, npus=0)
    assert said(node) == ({"kubelet-npus": "warn"}, "the device plugin has registered 0 healthy NPUs of 1")
    node.remove(f"{KUBELET}/device-plugins/Ascend910.sock")
    assert "no socket of an NPU plugin" in said(node)[1]
    node.write(f"{KUBELET}/plugins_registry/npu.huawei.com-reg.sock", "")
    assert said(node)[0] == {}


@pytest.mark.parametrize("has_list", [True, False])
@pytest.mark.parametrize(
    ("containers", "words"),
    [((0, 0, 0), "vNPU 100, 101, 102, in no container"), ((7, 0, 9), "vNPU 101, in no container"), ((7, 8, 9), "")],
)
def test_only_unused_vnpus_warn(lab, has_list, containers, words):
    host = lab("310P", cards=[0])
    stack.split_chip(host, dict(enumerate(containers, 100)), has_list)
    assert evidence(judged(host, None), "npu-split").partition(": ")[2] == words


def test_a_vnpu_of_a_guest_is_not_called_unused(lab):
    host = lab("310P", cards=[0])
    stack.split_chip(host, {100: 0})
    host.remove("/dev/vdavinci100")
    assert evidence(judged(host, None), "npu-split").endswith(": vNPU 100")


def test_a_claim_that_outlives_its_container_warns(host_with):
    host = host_with()
    host.write("/proc/uda/udevice", "udevid 0 type(davinci entity near real)\n        has used by container, ns id 0\n")
    host.write("/proc/uda/namespace_node", "ns_id 0 identify 0 root_tgid 4821 dev_num 1 namespace 0, udev list:\n")
    assert said(host) == ({"container-leftover": "warn"}, "NPU 0: pid 4821 is gone")
    host.write("/proc/4821/comm", "sleep\n")
    assert said(host)[0] == {}


def test_a_replay_gives_the_same_facts_and_the_bundle_no_secret(node, tmp_path):
    append(node, CONFIG, "cpuManagerPolicy: static\nstaticPodURLHeader: {token: [hunter2]}\n")
    append(node, CONTAINERD, "SystemdCgroup = true\n")
    append(node, MOUNT_LIST, "\n/mnt/wombat\n/opt/gone\n")
    stack.split_chip(node, {100: 0xABCDEF123456, 101: 0}, has_list=False)
    link_away(node, "/var/log")
    bundle = bundle_of(node, health=True)
    assert [word for word in ("hunter2", "wombat", "abcdef123456") if word in json.dumps(bundle)] == []
    old, new = (probe(host, probe_health=True).system for host in (node, replay(bundle, tmp_path / "replay")[NAME]))
    assert (new["container_stack"], new["engines"]) == (old["container_stack"], old["engines"])


def test_damaged_files_are_read_or_refused(node):
    draw, limits = random.Random(4), runner(node)
    samples = {
        path: node.read(path) for path in (CONFIG, f"{KUBELET}/kubeadm-flags.env", CHECKPOINT, MOUNT_LIST, RECORD)
    }
    for _ in range(150):
        path = draw.choice(list(samples))
        start, end = sorted(draw.randrange(len(samples[path])) for _ in range(2))
        node.write(
            path, samples[path][:start] + draw.choice(["", "\0", "\n", '"', "null", "/..", "é"]) + samples[path][end:]
        )
        with suppress(Refusal):
            assert read_kubelet(limits)["engine"] in ("containerd", "other", None)
        assert set(read_vendor_runtime(limits.files, RUNTIME, None)["absent_mounts"]) <= set(
            node.read(MOUNT_LIST).split("\n")
        )
        node.write(path, samples[path])
