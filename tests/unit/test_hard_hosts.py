"""Hosts that are not as a test would have them: other logins, locales, disks, links, and other runs."""

import fcntl
import json
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from plugins.module_utils._host import locks
from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._runtimes.converge import converge
from plugins.plugin_utils._cdi import plan as cdi
from plugins.plugin_utils._ranktable import plan as ranktable
from tests import support
from tests.lab.host import LabHost
from tests.support import (
    NPU_SPEC,
    PROJECT,
    build_report,
    configure_ports,
    evidence,
    gate,
    probe,
    write_cdi,
    write_files,
)

pytestmark = pytest.mark.slow

DRIVER, CONF, DAEMON = "/usr/local/Ascend/driver", "/etc/hccn.conf", "/etc/docker/daemon.json"
PORT = {"physical_id": 0, "address": "10.9.0.5/24"}
DENIED = "Permission denied (this login is not root; use become)"
NOBODY = 65534


def module(host, name, *wrapper, **arguments):
    """Runs a module as its own process, and returns its result."""
    text = json.dumps({"ANSIBLE_MODULE_ARGS": {"root": str(host.root), **arguments}})
    command = [*map(str, wrapper), sys.executable, "-m", f"plugins.modules.{name}"]
    done = subprocess.run(command, input=text.encode(), cwd=PROJECT, capture_output=True, timeout=120, check=False)
    assert done.stderr == b""
    return json.loads(done.stdout)


def _log_in():
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)


def as_nobody(work, *arguments, **options):
    """Only for the host's side. The controller's side reads the checkout, which this login may be unable to enter."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _log_in) as pool:
        return pool.submit(work, *arguments, **options).result()


@pytest.fixture
def open_lab(open_folder):
    """Builds a converged host that every login can reach."""

    def build(product, **description):
        host = LabHost.build(open_folder / "n01", product=product, cards=[0], dcmi=False, **description)
        write_cdi(host)
        (host.hardware / "launches").chmod(0o666)
        return host

    return build


@pytest.mark.root
@pytest.mark.parametrize(
    "path",
    [
        *(CONF, "/etc/ascend_install.info", "/etc/cdi", NPU_SPEC, "/etc/npufleet", "/etc/profile.d", "/etc/ucx"),
        *("/usr/local/Ascend", DRIVER, f"{DRIVER}/tools", f"{DRIVER}/tools/hccn_tool", "/usr/local/bin/npu-smi"),
        *("/usr/bin/ucx_info", "/sys/class/infiniband/mlx5_0/ports"),
    ],
)
def test_what_a_login_may_not_read_blocks_and_is_named(open_lab, path):
    host = open_lab("A2", addressed=True, hcas=1, ucx={"version": "1.22.0"})
    support.write_transport(host)
    host.write("/etc/profile.d/a.sh", "")
    assert build_report([as_nobody(probe, host)])["verdict"] == "pass"
    host.path(path).chmod(0o700)
    report = build_report([as_nobody(probe, host)])
    assert (report["verdict"], DENIED in evidence(report, "probe-error")) == ("fail", True)


@pytest.mark.root
@pytest.mark.parametrize("path", ["/usr/bin/dockerd", "/etc/docker"])
def test_a_runtime_that_a_login_may_not_inspect_is_unknown_and_not_absent(open_lab, path):
    host = open_lab("A2", runtimes={"dockerd": "28.2.0"})
    host.write(DAEMON, "{}")
    host.path(path).chmod(0o700)
    (runtime,) = as_nobody(probe, host).system["runtimes"]
    assert (runtime["cdi"], DENIED in runtime["reason"]) == ("unknown", True)


@pytest.mark.root
def test_nothing_is_planned_from_what_a_login_cannot_see(open_lab):
    host = open_lab("A5", rootinfo=True)
    for folder in ("tools", "topo"):
        host.path(f"{DRIVER}/{folder}").chmod(0o700)
    assert DENIED in cdi.plan(as_nobody(probe, host)).problems[0]
    assert not ranktable.plan(as_nobody(probe, host, ranktable_quarantine=True)).files


@pytest.mark.root
def test_a_login_that_may_not_write_changes_nothing(open_lab):
    host = open_lab("A2")
    before = host.fingerprint()
    spec = {"path": NPU_SPEC, "content": "new"}
    for work in (partial(write_files, host, spec), partial(configure_ports, host, PORT)):
        with pytest.raises(Refusal, match=r"cannot write /etc/.*use become"):
            as_nobody(work)
    assert (host.fingerprint(), support.setters(host)) == (before, [])


def chinese_locale(folder, charset):
    """Compiles zh_CN without its sort order, which takes most of the time, and returns a command that sets it."""
    kept = ("CTYPE", "MESSAGES", "NUMERIC", "TIME", "MONETARY", "PAPER", "NAME", "ADDRESS", "TELEPHONE", "MEASUREMENT")
    origins = {**dict.fromkeys((*kept, "IDENTIFICATION"), "zh_CN"), "COLLATE": "POSIX"}
    source = "".join(f'LC_{name}\ncopy "{origin}"\nEND LC_{name}\n' for name, origin in origins.items())
    subprocess.run(
        ["localedef", "-f", charset, folder / f"zh_CN.{charset}"], input=source.encode(), check=True, timeout=120
    )
    return "env", f"LOCPATH={folder}", f"LC_ALL=zh_CN.{charset}", "PYTHONUTF8=0"


@pytest.mark.parametrize("charset", ["GBK", "UTF-8"])
def test_a_chinese_locale_changes_neither_facts_nor_bytes(lab, tmp_path, charset):
    chinese = chinese_locale(tmp_path, charset)
    encoding = subprocess.check_output([*chinese, sys.executable, "-c", "import sys; print(sys.stdout.encoding)"])
    assert encoding.decode().strip() == charset.lower()

    host = lab("A2", cards=[0], addressed=True, hcas=1, install_path="/opt/昇腾")
    host.write("/数据/模型", "")
    host.write(CONF, "# 三号机柜\n" + host.read(CONF))
    host.write(os.fsdecode("/etc/cdi/huawei.com-副本.yaml".encode("gbk")), "")
    facts = module(host, "node_facts", *chinese, paths=["/数据/模型"])["ansible_facts"]
    assert facts == module(host, "node_facts", paths=["/数据/模型"])["ansible_facts"]
    assert (facts["npufleet_npu"]["errors"], facts["npufleet_host"]["existing_paths"]) == ([], ["/数据/模型"])
    assert facts["npufleet_host"]["cdi_specs"][0]["path"].isprintable()

    module(host, "_host_files", *chinese, files=[{"path": "/etc/配置", "content": "模型"}])
    assert module(host, "hccn", *chinese, ports=[PORT])["changed"]
    assert (host.read("/etc/配置"), host.read(CONF).splitlines()[0]) == ("模型", "# 三号机柜")


MOUNTS = {
    "Read-only file system": 'mount -n --bind -o ro "$0" "$0"',
    "No space left on device": 'mount -n -t tmpfs -o size=64k tmpfs "$0" && cp -a "$0.was/." "$0"'
    ' && ! cat /dev/zero >"$0/filler" 2>/dev/null',
}


@pytest.mark.root
@pytest.mark.parametrize("cause", MOUNTS)
def test_a_disk_that_takes_nothing_is_named_and_left_as_it_was(lab, cause):
    host = lab("A2", cards=[0], addressed=True, runtimes={"dockerd": "26.1.4"})
    host.write(DAEMON, '{"mtu": 1500}')
    write_cdi(host)
    subprocess.run(["cp", "-a", host.path("/etc"), host.path("/etc.was")], check=True, timeout=30)
    # Whatever differs afterwards goes to stderr, which must stay empty.
    script = f'{MOUNTS[cause]} && "$@"; diff -r -x filler "$0.was" "$0" >&2'
    private = ("unshare", "--mount", "--propagation", "private", "sh", "-c", script, host.path("/etc"))
    assert module(host, "node_facts", *private)["ansible_facts"]["npufleet_npu"]["errors"] == []
    assert cause in module(host, "_host_files", *private, files=[{"path": NPU_SPEC, "content": "new"}])["msg"]
    assert cause in module(host, "_cdi_runtimes", *private, configure=True, allow_restart=True)["msg"]
    assert cause in module(host, "hccn", *private, ports=[PORT])["msg"]
    assert not any(" -s " in line or "restart" in line for line in host.launches())


def test_links_are_written_through_and_stay_links(lab):
    host = lab("A2", cards=[0], runtimes={"dockerd": "26.1.4"})
    host.write("/srv/hccn.conf", "")
    host.write("/srv/daemon.json", "{}", 0o600)
    for path in (CONF, DAEMON, NPU_SPEC):
        host.link(path, f"/srv/{Path(path).name}")
    configure_ports(host, PORT)
    converge(support.runner(host), True, False, False)
    write_cdi(host)
    for path, text in ((CONF, "address_0=10.9.0.5"), (DAEMON, '"cdi": true'), (NPU_SPEC, "huawei.com/npu")):
        assert (host.path(path).is_symlink(), text in host.read(f"/srv/{Path(path).name}")) == (True, True)
    assert host.path(DAEMON).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("state", ["absent", "quarantined"])
def test_taking_a_link_away_leaves_its_target(lab, state):
    host = lab()
    host.write("/srv/a", "kept")
    host.link("/etc/a", "/srv/a")
    write_files(host, {"path": "/etc/a", "state": state})
    assert (host.path("/etc/a").is_symlink(), host.read("/srv/a")) == (False, "kept")


@pytest.mark.parametrize(("target", "cause"), [(CONF, "loop of symbolic links"), ("/run/fifo", "not a regular file")])
def test_a_link_to_no_file_is_named(lab, target, cause):
    host = lab("A2", cards=[0])
    os.mkfifo(host.path("/run/fifo"))
    host.remove(CONF)
    host.link(CONF, target)
    assert cause in str(gate(host)["findings"])
    for work in (partial(configure_ports, host, PORT), partial(write_files, host, {"path": CONF, "content": ""})):
        with pytest.raises(Refusal, match=cause):
            work()


def test_of_several_runs_at_once_exactly_one_makes_each_change(lab):
    host = lab("A2", cards=[0], runtimes={"dockerd": "26.1.4"})
    host.write("/etc/a", "bad")
    files = [{"path": "/etc/a", "state": "quarantined"}, {"path": "/etc/new/folder/b", "content": "x"}]
    for work in (
        partial(write_files, host, *files),
        partial(configure_ports, host, PORT),
        partial(converge, support.runner(host), True, True, False),
    ):
        with ThreadPoolExecutor(4) as pool:
            results = [future.result() for future in [pool.submit(work) for _ in range(4)]]
        assert sorted(result["changed"] for result in results) == [False, False, False, True]
    assert host.launches().count("systemctl try-restart docker.service") == 1


def test_a_run_that_cannot_get_its_turn_says_so(lab):
    host = lab("A2", cards=[0])
    with locks.one_writer(support.runner(host).files), pytest.raises(Refusal, match="another run"):
        configure_ports(host, PORT, timeout=0.1)


def test_hccn_conf_is_not_read_while_the_tool_has_emptied_it(lab):
    host = lab("A2", cards=[0], addressed=True)
    with host.path(CONF).open("w") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        facts = support.npu_facts(host, timeout=0.5)
        assert (facts["hccn_conf"]["text"], "another program has locked" in str(facts["errors"])) == (None, True)
        with pytest.raises(Refusal, match="another program has locked"):
            configure_ports(host, PORT, timeout=0.1)
    assert not host.path(f"{CONF}.npufleet-pending").exists()
