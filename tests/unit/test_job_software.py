"""The driver's modules and files, and CANN. Each fault has a healthy look-alike."""

import json
import shutil
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._capture import software as capture
from plugins.module_utils._capture.names import Names
from plugins.module_utils._probe.host import probe_host
from plugins.module_utils._state import logins
from plugins.plugin_utils._fleet.host import plain
from plugins.plugin_utils._rules import software
from plugins.plugin_utils._rules.judgement import Judgement
from tests.lab import faults
from tests.lab.host import LabHost
from tests.lab.job_software import (
    AICPU,
    ASCEND,
    KERNELS,
    RELEASE,
    Link,
    atb,
    boot_images,
    cann_8,
    cann_9,
    initramfs,
    lay,
    loader_cache,
    login,
    modules,
    nccl,
    sourced,
    wheels,
)
from tests.lab.replay import NAME, replay
from tests.lab.tree import Tree
from tests.support import findings, gate, probe, runner, unread
from tests.unit.test_capture_bundle import bundle_of

COVERED = {rule.id for rule in software.RULES.rules}
TOOLKIT, NEW = f"{ASCEND}/ascend-toolkit", f"{ASCEND}/cann-9.0.0"
SCRIPT, HOME = f"{TOOLKIT}/set_env.sh", f"{TOOLKIT}/8.0.RC2"
OLD = {**cann_8(), **sourced("ascend-toolkit")}
NO_KERNELS = {**cann_8(kernels=None), **sourced("ascend-toolkit")}
BLACKLIST = "/etc/modprobe.d/site.conf"
STALE = modules(loaded="B2")
LACKS, MIXED, FILES = "cann-incomplete", "cann-mixed", "npu-runtime-files"

WARNINGS = [
    (LACKS, "no kernels for 910b", [NO_KERNELS]),
    (LACKS, "it has them for: ascend310p", [cann_8(chip="ascend310p"), sourced("ascend-toolkit")]),
    (LACKS, "no kernels", [OLD, {f"{HOME}/{KERNELS}/ascend910b/mat_mul": None}]),
    (
        LACKS,
        "nnae/latest has no kernels",
        [OLD, cann_8(package="nnae", kernels=None), sourced("ascend-toolkit", "nnae")],
    ),
    (LACKS, "no kernels", [cann_8(kernels=None), {"/etc/environment": f"ASCEND_HOME_PATH={TOOLKIT}/latest\n"}]),
    (LACKS, "no kernels", [cann_8(kernels=None), {"/etc/profile.d/cann.sh": Link(SCRIPT)}]),
    (LACKS, "no kernels", [cann_8(kernels=None), login(f'if [ -f {SCRIPT} ]; then\n  . "{SCRIPT}" >/dev/null\nfi')]),
    (LACKS, "no kernels", [cann_8(kernels=None), {"/root/.bashrc": f"ll() {{ ls; }}\nsource {SCRIPT}\r\n"}]),
    (LACKS, f"has no hccl\n{NEW} has no kernels", [cann_9(ops=None), sourced("cann")]),
    *((LACKS, f"has no {part}", [OLD, {f"{HOME}/{part}": None}]) for part in ("runtime", "compiler", "hccl", "opp")),
    (LACKS, "AI CPU", [OLD, {f"{HOME}/opp/Ascend/aicpu/Ascend-aicpu_syskernels.tar.gz": None}]),
    (LACKS, "aicpu_hccl.tar.gz", [cann_9(), sourced("cann"), {f"{NEW}/{AICPU}/aicpu_hccl.tar.gz": None}]),
    (LACKS, f"latest does not exist, and is from {SCRIPT}", [OLD, {HOME: None}]),
    (LACKS, "latest does not exist", [cann_8(), {HOME: None}]),
    (LACKS, "set_env.sh does not exist, and is from /etc/profile.d/ascend.sh", [sourced("ascend-toolkit")]),
    (MIXED, "8.0.RC1: opp_kernel", [cann_8(kernels="8.0.RC1"), sourced("ascend-toolkit")]),
    (MIXED, "7.2.0.1.235: hccl", [OLD, {f"{HOME}/hccl/version.info": "Version=7.2.0.1.235\n"}]),
    (MIXED, "8.5.0: hccl, ops, ops_nn", [cann_9(ops="8.5.0"), sourced("cann")]),
    (MIXED, "8.1.RC1: atb", [OLD, atb("8.1.RC1"), sourced("ascend-toolkit", "nnal/atb")]),
    (MIXED, "nnae", [OLD, cann_8("8.0.RC1", "nnae", "8.0.RC1"), sourced("nnae", "ascend-toolkit")]),
    (MIXED, "torch 2.5.1+cpu and torch_npu 2.1.0.post8", [wheels("torch-2.5.1+cpu", "torch_npu-2.1.0.post8")]),
    (FILES, "leads to /opt/cann/devlib/libascend_hal.so", [loader_cache(ascend_hal="/opt/cann/devlib")]),
    (FILES, "libdcmi.so leads to nothing", [OLD, loader_cache(dcmi=None)]),
    (FILES, "libdcmi.so leads to", [loader_cache(), {f"{ASCEND}/driver/lib64/driver/libdcmi.so": None}]),
    (FILES, "empty: ascend_910b_hbm.bin", [boot_images(), {f"{ASCEND}/driver/device/ascend_910b_hbm.bin": ""}]),
    (FILES, "holds none", [{f"{ASCEND}/driver/device/a.crl": ""}]),
    ("npu-modules", "B2 is loaded, and A1 is on disk", [STALE]),
    ("npu-modules", "the initramfs has", [STALE, initramfs("drv_pcie_host", debian=True)]),
    ("npu-modules", f"drv-pcie-host in {BLACKLIST}", [{BLACKLIST: "# hunter2\nblacklist drv-pcie-host\n"}]),
    ("npu-modules", f"asdrv_svm in {BLACKLIST}", [{BLACKLIST: "install asdrv_svm /bin/false\n"}]),
]
LOOK_ALIKES = [
    [],
    [OLD, loader_cache(), boot_images(), modules(), initramfs("drv_pcie_host")],
    [cann_9(), atb("9.0.0"), sourced("cann", "nnal/atb"), loader_cache(ascend_hal=None, dcmi=None)],
    [cann_9("9.0.0-beta.1", "9.0.0.alpha001"), sourced("cann")],
    [cann_8("8.0.RC1", kernels=None), OLD, atb("7.0.0")],
    [NO_KERNELS, cann_9(), sourced("ascend-toolkit", "cann")],
    [cann_8(package="nnrt"), sourced("nnrt")],
    [OLD, atb("8.0.T63"), sourced("ascend-toolkit", "nnal/atb")],
    [OLD, {f"{ASCEND}/toolbox/set_env.sh": ""}, sourced("ascend-toolkit", "toolbox")],
    [cann_8(kernels=None), loader_cache(ascend_hal=None, dcmi=None)],
    [login(f"[ -f {SCRIPT} ] && source {SCRIPT}", "source /opt/other/set_env.sh", "source $HOME/Ascend/set_env.sh")],
    [login(f"# source {SCRIPT}", f"alias old='source {SCRIPT}'", f"old() {{\n  source {SCRIPT}\n}}")],
    [OLD, loader_cache(dcmi=None), {"/etc/profile": f"export LD_LIBRARY_PATH={ASCEND}/driver/lib64/driver\n"}],
    [wheels("torch-2.1.0+cpu", "torch_npu-2.1.0.post8", "torchvision-0.16.0")],
    [{BLACKLIST: "blacklist nouveau\n#blacklist drv_pcie_host\ninstall drv_vpcie /sbin/modprobe -i drv_vpcie\n"}],
]


@pytest.fixture(scope="module")
def hardware(tmp_path_factory):
    return probe(LabHost.build(tmp_path_factory.mktemp("fleet") / "n01", product="A2", cards=[0]))


@pytest.fixture
def host_with(hardware, tmp_path):
    """The hardware is probed once, and only the software is read again."""

    def build(*layers, name="n01", **npu):
        tree = lay(Tree(tmp_path / name), {"/etc/hostname": name}, *layers)
        npu = {**hardware.npu, **npu}
        facts = plain(probe_host(runner(tree), npu, hardware.rdma, [], None, None, health=True))
        return replace(hardware, name=name, npu=npu, system=facts)

    return build


def found(*hosts):
    """By rule and severity, the evidence."""
    lines = {}
    for one in Judgement(hosts, software.RULES.rules).findings:
        lines.setdefault((one["rule"], one["severity"]), []).extend(map("\n".join, one["evidence"].values()))
    return {key: "\n".join(texts) for key, texts in lines.items()}


@pytest.mark.parametrize(("rule", "words", "layers"), WARNINGS)
def test_a_fault_is_named(host_with, rule, words, layers):
    ((verdict, evidence),) = found(host_with(*layers)).items()
    assert verdict == (rule, "warn")
    assert words in evidence


@pytest.mark.parametrize("layers", LOOK_ALIKES)
def test_a_healthy_look_alike_is_silent(host_with, layers):
    host = host_with(*layers)
    assert (found(host), unread(host)) == ({}, [])
    assert len(json.dumps(host.system["software"])) < 1024


@pytest.mark.parametrize(("generation", "chip"), [("A3", "ascend910_93"), ("A5", "ascend950"), ("310P", "ascend310p")])
def test_each_generation_needs_its_own_kernels(host_with, generation, chip):
    assert list(found(host_with(OLD, generation=generation))) == [(LACKS, "warn")]
    assert found(host_with(cann_8(chip=chip), generation=generation)) == {}


def test_a_host_without_npus_is_not_judged(host_with):
    assert found(host_with(NO_KERNELS, STALE, generation="none", devices=[], pci=[])) == {}


def test_a_cann_on_a_network_file_system_is_left_out(host_with):
    mounts = {"/proc/1/mountinfo": "91 25 0:51 / /apps rw,relatime shared:7 - nfs4 filer:/apps rw\n"}
    host = host_with(mounts, login("source /apps/Ascend/cann/set_env.sh"))
    reasons = [one["reason"] for one in Judgement([host], software.RULES.rules).left_out if one["rule"] == LACKS]
    assert (found(host), ["network file system" in reason for reason in reasons]) == ({}, [True])


@pytest.mark.parametrize(
    ("layers", "is_bound", "severity", "words", "remedy"),
    [
        ([STALE, initramfs("drv_pcie_host")], True, "fail", "weak-updates/drv_pcie_host.ko; drv_pcie_host: B2", None),
        ([STALE, initramfs()], True, "fail", "B2 is loaded", "reboot"),
        ([STALE], True, "fail", "B2 is loaded", None),
        ([modules(loaded="B2", name="asdrv_dms")], True, "fail", "asdrv_dms: B2", None),
        ([STALE, initramfs("drv_pcie_host"), {"/usr/sbin/modinfo": None}], True, "warn", "the initramfs has", None),
        ([modules(None, None)], False, "fail", f"{RELEASE}/modules.dep leads to no", None),
        ([modules(None), {"/proc/cmdline": "ro modprobe.blacklist=a,drv_pcie_host\n"}], False, "fail", "cmdline", None),
        ([modules(None)], False, "warn", "drv_pcie_host", None),
    ],
)
def test_why_no_chip_answers(hardware, host_with, layers, is_bound, severity, words, remedy):
    pci = [{**function, "driver": function["driver"] if is_bound else None} for function in hardware.npu["pci"]]
    (finding,) = Judgement([host_with(*layers, devices=[], pci=pci)], software.RULES.rules).findings
    assert (finding["rule"], finding["severity"], finding["remedy"]) == ("npu-modules", severity, remedy)
    assert words in finding["evidence"]["n01"][0]


def test_sound_modules_are_not_blamed_and_the_initramfs_is_not_listed(host_with):
    host = host_with(modules(), initramfs("drv_pcie_host"), devices=[])
    assert (found(host), host.system["software"]["npu_modules"]["in_initramfs"]) == ({}, None)


def test_a_pending_reboot_explains_stale_modules_unless_the_initramfs_has_them(host_with):
    assert found(host_with(STALE, initramfs(), driver_version="23.0.7")) == {}
    assert list(found(host_with(initramfs("drv_pcie_host"), driver_version="23.0.7"))) == [("npu-modules", "warn")]


@pytest.mark.parametrize(
    ("mode", "for_all", "has_group", "is_found"),
    [
        (0o660, "no", True, False),
        (0o666, "yes", False, False),
        (0o660, "yes", True, True),
        (0o600, "no", True, True),
        (0o660, "no", False, True),
    ],
)
def test_nodes_against_the_installers_record(host_with, tmp_path, mode, for_all, has_group, is_found):
    tree = Tree(tmp_path / "n01")
    tree.write("/dev/davinci0", "", mode)
    files = {
        "/etc/ascend_install.info": f"UserGroup=HwHiAiUser\nDriver_Install_For_All={for_all}\n",
        "/etc/group": f"HwHiAiUser:x:{tree.path('/dev/davinci0').stat().st_gid + (not has_group)}:\n",
    }
    assert list(found(host_with(files))) == [(FILES, "warn")] * is_found


def test_a_host_with_ub_needs_its_library_and_nodes(lab):
    host = lay(lab("A5", cards=[0]), {"/dev/ummu": None, "/usr/lib64/liburma.so.0": None})
    assert found(probe(host, probe_health=True)) == {(FILES, "warn"): "liburma.so.0, /dev/ummu"}
    host.remove("/dev/uburma")
    assert found(probe(host, probe_health=True)) == {}


@pytest.mark.parametrize(
    ("usual", "odd", "words"),
    [
        (cann_9(), cann_9(hcomm="9.0.0.1"), "hcomm: 9.0.0.1, but 2 others have 9.0.0"),
        (nccl("2.21.5"), nccl("2.18.3"), "NCCL: 2.18.3, but 2 others have 2.21.5"),
        (boot_images(), {}, "driver/device: 0, but 2 others have 2"),
    ],
)
def test_one_host_differs_from_its_peers(host_with, usual, odd, words):
    peers = [host_with(usual, name=name) for name in ("n01", "n02")]
    assert found(*peers) == {}
    assert found(*peers, host_with(odd, name="n03")) == {("peer-job-software", "warn"): words}


@pytest.mark.parametrize(
    "layers",
    [
        [NO_KERNELS, loader_cache(ascend_hal="/opt/devlib"), boot_images(), STALE, initramfs("drv_pcie_host")],
        [cann_9(ops="8.5.0"), atb("8.5.0"), sourced("cann", "nnal/atb", "gone"), {BLACKLIST: "blacklist drv_vpcie\n"}],
    ],
)
def test_a_capture_replays_the_same_facts_and_keeps_no_secret(lab, tmp_path, layers):
    host = lay(lab("A2", cards=[0], dcmi=False), *layers, wheels("torch-2.5.1", "torch_npu-2.1.0"))
    host.write("/etc/group", "hunter2:x:7:\n")
    bundle = bundle_of(host, health=True)
    replayed = replay(bundle, tmp_path / "replay")[NAME]
    assert "hunter2" not in json.dumps(bundle)
    assert probe(replayed, probe_health=True).system["software"] == probe(host, probe_health=True).system["software"]


def test_the_gate_fails_a_host_whose_initramfs_has_old_modules(lab):
    host = lab("A2", cards=[0], dcmi=False)
    faults.no_driver(host, True)
    report = gate(lay(host, STALE, initramfs("drv_pcie_host")), probe_health=True)
    assert findings(report)["npu-modules"] == "fail"


@pytest.mark.compiler
def test_the_real_ldconfig_shows_a_stub(host_with, tmp_path):
    ldconfig = shutil.which("ldconfig", path="/usr/sbin:/sbin")
    tree = lay(Tree(tmp_path / "n01"), {"/etc/ld.so.conf": "/opt/devlib\n", "/opt/devlib/a.c": "int a;\n"})
    build = ["cc", "-shared", "-Wl,-soname,libascend_hal.so", "-o", "libascend_hal.so", "a.c"]
    subprocess.run(build, cwd=tree.path("/opt/devlib"), check=True, timeout=60)
    subprocess.run([ldconfig, "-X", "-r", tree.root], check=True, timeout=60)
    host = host_with({"/sbin/ldconfig": f'#!/bin/sh\nexec {ldconfig} "$@"\n'})
    said = "libascend_hal.so leads to /opt/devlib/libascend_hal.so, which is gone or is not the driver's"
    assert found(host) == {(FILES, "warn"): said}


_WORDS = (
    "\n",
    " ",
    ";",
    "&&",
    "source ",
    ". ",
    "export ",
    "ASCEND_HOME_PATH=",
    "/a",
    SCRIPT,
    "-f ",
    "#",
    '"',
    "f() {",
    "}",
)


@given(st.lists(st.sampled_from(_WORDS), max_size=20).map("".join))
def test_a_capture_keeps_the_steps_of_any_login_file(text):
    kept = capture.reduced("/etc/profile", text, Names([]))
    steps = logins.steps(text)
    assert not steps or logins.steps(kept)[-len(steps) :] == steps
