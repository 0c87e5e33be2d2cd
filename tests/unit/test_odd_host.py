"""The fingerprint: what singles a host out, what stays silent, and what has changed since a host last passed."""

import json
import random
from dataclasses import replace

import pytest

from plugins.module_utils._fingerprint.probe import read_fingerprint
from plugins.module_utils._fingerprint.text import items_of, text_of
from plugins.module_utils._host.errors import Gaps
from plugins.plugin_utils._report.last_pass import FILE
from plugins.plugin_utils._rules import odd_host
from plugins.plugin_utils._rules.judgement import Judgement
from tests.lab import ordinary
from tests.lab.host import LabHost
from tests.sequence import LabSequence
from tests.support import PROJECT, probe, runner

COVERED = {"odd-host"}
UNITS = "/etc/systemd/system"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return probe(LabHost.build(tmp_path_factory.mktemp("fleet") / "n01", product="A2", cards=[0]))


def having(model, name, fingerprint):
    return replace(model, name=name, system={**model.system, "fingerprint": fingerprint})


def fingerprint_of(folder, added=(), written=()):
    host = LabHost.build(folder)
    ordinary.install(host)
    for path, text in dict(added).items():
        ordinary.append(host, path, text)
    for path, text in dict(written).items():
        host.remove(path) if text is None else host.write(path, text, 0o755)
    return read_fingerprint(runner(host), {}, Gaps())


@pytest.fixture(scope="module")
def peers(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("peers")
    return [having(model, f"n0{number}", fingerprint_of(folder / f"n0{number}")) for number in range(1, 5)]


def judged(hosts):
    return Judgement(hosts, odd_host.RULES.rules).findings


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        ("/proc/cmdline", "ro iommu.passthrough=0 ds=nocloud;i=12345678-1111-2222-3333-444455556666", "passthrough=0"),
        ("/proc/sys/vm/swappiness", "10\n", "n07 alone has sysctl vm.swappiness=10; 4 like hosts have 60"),
        ("/proc/sys/net/ipv4/tcp_syncookies", "0\n", "net.ipv4.tcp_syncookies=0"),
        ("/sys/class/dmi/id/bios_version", "6.1.0.12\n", "bios_version=6.1.0.12"),
        ("/sys/kernel/mm/transparent_hugepage/enabled", "[always] madvise never\n", "enabled=always"),
        ("/sys/module/mlx5_core/parameters/prof_sel", "1\n", "module mlx5_core.prof_sel=1"),
        (f"{UNITS}/multi-user.target.wants/irqbalance.service", None, "no enabled unit irqbalance.service"),
        (f"{UNITS}/timers.target.wants/scan.timer", "", "alone has enabled unit scan.timer; 4 like hosts lack it"),
        (f"{UNITS}/docker.service.d/a.conf", "[Service]\nLimitNOFILE=1024\n", "Docker LimitNOFILE=1024"),
        ("/etc/security/limits.d/a.conf", "\ufeff*\tsoft  stack 512 # small\r\n", "limit * soft stack=512;"),
        ("/etc/sysctl.d/9.conf", "kernel.rare_switch = 1\r\n", "saved sysctl kernel.rare_switch=1;"),
        ("/etc/environment", 'ASCEND_NEW_SWITCH="1"\n', "variable ASCEND_NEW_SWITCH=1;"),
        ("/root/.bashrc", ". /opt/old/set_env.sh\n", "login script /opt/old/set_env.sh"),
        ("/etc/docker/daemon.json", '{"exec-opts": ["native.cgroupdriver=systemd"]}', "native.cgroupdriver=systemd"),
        ("/etc/containerd/config.toml", "[a]\n  SystemdCgroup = true\n", "containerd SystemdCgroup=true"),
        ("/var/lib/kubelet/config.yaml", "cpuManagerPolicy: static\n", "kubelet cpuManagerPolicy=static"),
        ("/usr/local/lib64/python3.9/site-packages/torch_npu-2.1.0.dist-info/RECORD", "", "torch_npu=2.1.0"),
        ("/var/lib/dpkg/status", "Package: libc6\nStatus: install ok installed\nVersion: 2.31\n", "libc6=2.31"),
    ],
)
def test_a_host_that_differs_is_named_with_what_differs(model, peers, tmp_path, path, text, said):
    (finding,) = judged([*peers, having(model, "n07", fingerprint_of(tmp_path / "n07", written={path: text}))])
    assert (finding["severity"], finding["hosts"]) == ("warn", ["n07"])
    assert said in "\n".join(finding["evidence"]["n07"])


def test_many_differences_of_one_host_are_one_finding_without_its_secrets(model, peers, tmp_path):
    added = {
        "/proc/modules": "hook 1 0 - Live 0x0 (OE)\n",
        "/sys/module/hook/srcversion": "ABCDEF0123456789\n",
        "/proc/1/mounts": "//s/x /scratch cifs ro,soft,username=ops,password=hunter2 0 0\n",
        "/proc/cmdline": " netroot=iscsi:ops:hunter2@store::::iqn luks.key=hunter2",
        "/etc/profile.d/site.sh": (
            "export https_proxy=http://ops:hunter2@proxy:3128\nexport VLLM_API_KEY=hunter2\n"
            'export MC_TENT_CONF=\'{"x": "hunter2"}\'\nexport TORCH_URL=https://h/hunter2\n'
        ),
        "/etc/docker/daemon.json": '{"proxies": {"x": "hunter2"}, "log-opts": {"y": "hunter2"}}',
    }
    own = fingerprint_of(tmp_path / "n07", added)
    (finding,) = judged([*peers, having(model, "n07", own)])
    said = "\n".join(finding["evidence"]["n07"])
    assert all(words in said for words in ("module hook=ABCDEF01", "mount /scratch=cifs ro soft", "https_proxy"))
    assert "hunter2" not in json.dumps(own)


def test_what_comes_and_goes_with_jobs_and_logins_is_silent(model, peers, tmp_path):
    mounts = (
        "overlay /data/docker/overlay2/5e/merged overlay rw",
        "tmpfs /var/lib/kubelet/pods/1/volumes/x tmpfs rw,size=9k",
        "tmpfs /data/k8s/pods/1f/volumes/x tmpfs rw",
        "/dev/loop0 /mnt/iso iso9660 ro",
        "tmpfs /run/user/1000 tmpfs rw,size=9k",
        "store:/home/ops /home/ops nfs4 rw,vers=4.1",
    )
    modules = ("veth", "xt_nat", "nf_conntrack_netlink", "tcp_diag", "isofs", "rbd", "binfmt_misc", "tls")
    added = {
        "/proc/1/mounts": "".join(f"{line} 0 0\n" for line in mounts),
        "/proc/modules": "".join(f"{name} 1 0 - Live 0x0\n" for name in modules),
        "/etc/profile.d/site.sh": "# export HCCL_BUFFSIZE=1\n",
    }
    assert judged([*peers, having(model, "n07", fingerprint_of(tmp_path / "n07", added))]) == []


def test_a_cards_payload_size_is_read_from_its_capabilities(tmp_path):
    config = bytearray(256)
    config[0x34], config[0x40:0x42], config[0x70], config[0x78] = 0x40, b"\x01\x70", 0x10, 2 << 5
    files = {"class": "0x120000\n", "device": "0xd802\n", "config": bytes(config)}
    written = {f"/sys/bus/pci/devices/0000:c1:00.0/{name}": text for name, text in files.items()}
    assert fingerprint_of(tmp_path / "n07", written=written)["PCIe payload"] == "of device 0xd802=512"


def test_packages_come_from_rpm_where_there_is_no_dpkg(tmp_path):
    rpm = "#!/bin/sh\nprintf 'vim 9.0-1\\nglibc 2.34-143.oe2203\\n'\n"
    own = fingerprint_of(tmp_path / "n07", written={"/var/lib/dpkg/status": None, "/usr/bin/rpm": rpm})
    assert own["package"] == "glibc=2.34-143.oe2203"


def test_an_unread_section_is_no_difference(model, peers, tmp_path):
    own = fingerprint_of(
        tmp_path / "n07", written={"/var/lib/dpkg/status": None, "/usr/bin/rpm": "#!/bin/sh\nexit 1\n"}
    )
    assert (own["package"], judged([*peers, replace(peers[0], name="n05"), having(model, "n07", own)])) == (None, [])


def test_a_large_fingerprint_is_packed_and_a_huge_section_is_left_out(tmp_path):
    many = "".join(f"net.ipv4.conf.eth{number}.rp_filter = 2\n" for number in range(400))
    noise = "".join(f"k{random.Random(number).random()} = 1\n" for number in range(4000))
    large = fingerprint_of(tmp_path / "n01", written={"/etc/sysctl.conf": many})
    huge = fingerprint_of(tmp_path / "n02", written={"/etc/sysctl.conf": noise})
    assert max(len(json.dumps(large)), len(json.dumps(huge))) < 8192
    assert (len(items_of(large["saved sysctl"])), huge["saved sysctl"]) == (400, None)
    assert items_of(huge["sysctl"]) == items_of(large["sysctl"])


def fleet_with(model, values):
    texts = ({"sysctl": text_of([("x", value)] if value else [])} for value in values)
    return [having(model, f"n{number:04}", text) for number, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("counts", "odd"),
    [
        ((4, 1), 1),
        ((3, 1), 0),
        ((6, 2), 0),
        ((14, 2), 2),
        ((16, 4), 0),
        ((100, 20), 0),
        ((9, 6, 1), 1),
        ((8, 8, 8, 1), 0),
        ((1,) * 12, 0),
        ((500, 12), 12),
    ],
)
def test_only_a_small_minority_is_odd(model, counts, odd):
    hosts = fleet_with(model, [f"v{index}" for index, count in enumerate(counts) for _ in range(count)])
    assert [len(finding["hosts"]) for finding in judged(hosts)] == ([odd] if odd else [])


def test_a_host_is_compared_only_with_servers_of_its_model(model):
    def server(number, product, value):
        return having(model, f"n{number}", {"machine": f"product_name={product}", "sysctl": f"x={value}"})

    hosts = [server(number, *"Aa") for number in range(6)] + [server(number, *"Bb") for number in range(6, 12)]
    assert [finding["hosts"] for finding in judged([*hosts, server(12, "A", "b"), server(13, "C", "c")])] == [["n12"]]


@pytest.mark.parametrize("seed", range(20))
def test_the_order_of_hosts_changes_nothing_and_the_named_are_few(model, seed):
    chance = random.Random(seed)
    hosts = fleet_with(model, chance.choices(["a", "b", "c", ""], [20, chance.choice([1, 15]), 1, 1], k=30))
    named = {name for finding in judged(hosts) for name in finding["hosts"]}
    assert named == {name for finding in judged(chance.sample(hosts, 30)) for name in finding["hosts"]}
    assert len(named) <= 6


@pytest.mark.slow
def test_a_blocked_host_shows_what_changed_since_it_last_passed(fleet_of):
    description = {"product": "A2", "cards": [0], "addressed": True}
    fleet = fleet_of({"n01": description, "n02": description}, all={"cdi_state": "absent"})
    for host in fleet:
        ordinary.install(host)
    run = LabSequence(fleet)

    def changes(**variables):
        run.playbook("gate", **variables)
        return [(one["host"], one["what"], one["before"], one["after"]) for one in fleet.report["since_last_pass"]]

    assert changes() == []
    for host in fleet:
        host.write("/proc/sys/vm/swappiness", "1\n")
    fleet["n02"].remove("/dev/davinci0")
    both = [(name, "sysctl vm.swappiness", "60", "1") for name in ("n01", "n02")]
    # Neither a check run nor a gate of one rule counts as a pass.
    assert changes(check=True) == changes(gate_rules="link-down") == changes() == both
    assert "since the blocked hosts last passed" in run.output()
    assert changes() == both[1:]

    path = fleet.folder / "npufleet-report/history" / FILE.name
    path.write_text("{")
    assert (changes(), path.read_text()) == ([], "{")
    assert "history-unusable" in {finding["rule"] for finding in fleet.report["findings"]}
    path.write_bytes((PROJECT / "tests/stored/passes-schema-1.json").read_bytes())
    assert ("n02", "sysctl vm.swappiness", "60", "1") in changes()
