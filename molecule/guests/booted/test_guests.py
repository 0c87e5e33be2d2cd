"""Two new Debian servers are brought into service, and then meet faults. Each test builds on those before it."""

import json
import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.integration.outputs import failed, recap, succeeded
from tests.lab.fleet import Fleet
from tests.lab.guests import Guest

LAB = Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], "lab")
FLEET, N01, N02 = Fleet(LAB), Guest(LAB, "n01"), Guest(LAB, "n02")
BOTH = ["n01", "n02"]
BURN_IN = {"burn_in_consent": True, "burn_in_soft_roce": True, "burn_in_tests": ["hcas"]}
SITE_SETTINGS = """
echo net.ipv4.ip_local_reserved_ports=60000-60031 >/etc/sysctl.d/hccl.conf
systemctl restart systemd-sysctl
echo '* - memlock unlimited' >/etc/security/limits.d/jobs.conf
"""
FABRIC = """
Switch 8 "leaf-1"
[1] "n01 mlx5_0"[1]
[2] "spine"[1]

Switch 8 "leaf-2"
[1] "n02 mlx5_0"[1]
[2] "spine"[2]

Switch 8 "spine"
[1] "leaf-1"[2]
[2] "leaf-2"[2]

Hca 1 "n01 mlx5_0"
[1] "leaf-1"[1]

Hca 1 "n02 mlx5_0"
[1] "leaf-2"[1]
"""


@pytest.fixture
def play(tmp_path):
    """A test has its own history, so that no other meets its incidents. The last report would miss them."""
    (LAB / "npufleet-report/gate.json").unlink(missing_ok=True)

    def run(playbook, **variables):
        return FLEET.play(playbook, "-e", json.dumps({"gate_history": str(tmp_path / "history"), **variables}))

    return run


@contextmanager
def fault(guest, plant, cure):
    guest.run(plant)
    try:
        yield
    finally:
        guest.run(cure)


def dropping(guest, packets):
    chain = "add table inet lab; add chain inet lab input { type filter hook input priority 0; }"
    return fault(guest, f"nft '{chain}; add rule inet lab input {packets} drop'", "nft delete table inet lab")


def findings():
    return {(item["rule"], item["severity"], *item["hosts"]) for item in FLEET.report["findings"]}


def evidence(rule):
    return json.dumps([item["evidence"] for item in FLEET.report["findings"] if item["rule"] == rule])


def test_new_servers_pass_and_lack_only_a_spec_and_two_settings(play):
    succeeded(play("gate"))
    assert findings() == {("cdi-missing", "warn", *BOTH), ("hccl-ports", "warn", *BOTH), ("host-limits", "warn", *BOTH)}


def test_converge_leaves_no_finding_and_then_changes_nothing(play):
    for guest in (N01, N02):
        guest.run(SITE_SETTINGS)
    assert min(recap(succeeded(play("converge"))).values()) > 0
    assert findings() == set()
    assert recap(succeeded(play("converge"))) == {"n01": 0, "n02": 0}
    assert findings() == set()


def test_the_node_check_agrees_with_the_gate_and_tells_it_what_it_saw(play):
    succeeded(play("converge", node_check_state="present"))
    assert N01.run("env -i /usr/local/sbin/npufleet-check --quick").strip() == "PASS 2 NPUs, 1 HCA"
    with fault(N01, "mv /dev/davinci1 /dev/aside", "mv /dev/aside /dev/davinci1"):
        assert N01.run("! npufleet-check").startswith("FAIL npu-device-node")
    assert N01.run("npufleet-check").startswith("PASS")
    succeeded(play("gate"))
    assert findings() == {("node-check-seen", "warn", "n01")}
    succeeded(play("converge", node_check_state="absent"))
    N01.run("rm /var/lib/npufleet/node-check.json")


def test_podman_gives_a_container_one_npu_and_the_hca():
    devices = "--device huawei.com/npu=1 --device npufleet.io/rdma=rxe0"
    script = "ls /dev/davinci* /dev/infiniband/* /usr/local/bin/*; echo $UCX_NET_DEVICES"
    seen = N01.run(f"podman run --rm --network none {devices} --rootfs /srv/container /bin/sh -c '{script}'")
    assert seen.split() == [
        *("/dev/davinci1", "/dev/davinci_manager", "/dev/infiniband/rdma_cm", "/dev/infiniband/uverbs0"),
        *("/usr/local/bin/npu-smi", "rxe0:1"),
    ]


def test_publish_reads_the_switch_from_lldpd(play):
    succeeded(play("publish", node_labels_target="none"))
    assert [FLEET.saved("topology")["hosts"][name]["rails"].get("ens1") for name in BOTH] == ["leaf-9", "leaf-9"]


def test_publish_places_the_hosts_by_ibnetdiscover(play, tmp_path):
    N01.run("cat >/run/fabric", FABRIC.encode())
    with fault(N01, "systemd-run --unit ibsim ibsim -s -n /run/fabric", "systemctl stop ibsim"):
        (tmp_path / "fabric").write_text(N01.run("ibsim-run ibnetdiscover"))
    saved = {"topology_provider": "infiniband", "topology_infiniband_files": [str(tmp_path / "fabric")]}
    succeeded(play("publish", node_labels_target="none", **saved))
    (leaf, spine), (other_leaf, other_spine) = (FLEET.saved("topology")["hosts"][name]["tiers"] for name in BOTH)
    assert (leaf != other_leaf, spine) == (True, other_spine)


def test_a_burn_in_sends_real_traffic(play):
    counter = "cat /sys/class/net/ens1/statistics/tx_bytes"
    before = [int(guest.run(counter)) for guest in (N01, N02)]
    succeeded(play("burn_in", **BURN_IN))
    assert [FLEET.saved("burn-in")["hosts"][name]["ports"][0]["verdict"] for name in BOTH] == ["good", "good"]
    assert min(int(guest.run(counter)) - sent for guest, sent in zip((N01, N02), before, strict=True)) > 2**20
    assert findings() == set()


def test_a_burn_in_finds_that_roce_is_dropped(play):
    with dropping(N02, "udp dport 4791"):
        failed(play("burn_in", **BURN_IN))
    assert ("burn-in-port", "unknown", *BOTH) in findings()
    assert "no traffic with n02 rxe0:1" in evidence("burn-in-port")


def test_the_gate_names_what_the_systems_tools_have_changed(play):
    with (
        fault(N01, "ip address flush ens1 scope global", "networkctl reconfigure ens1"),
        fault(N01, "sysctl net.ipv4.ip_local_reserved_ports=", "systemctl restart systemd-sysctl"),
        fault(N02, "ip link set ens1 mtu 9000", "ip link set ens1 mtu 1500"),
        dropping(N02, "tcp dport 60000-60031"),
    ):
        failed(play("gate"))
    assert findings() == {
        ("rdma-gid", "fail", "n01"),
        ("hccl-ports", "warn", "n01"),
        ("peer-mtu", "fail", *BOTH),
        ("host-firewall", "warn", "n02"),
    }


def test_the_gate_fails_a_port_that_is_down_and_an_unloaded_driver(play):
    with (
        fault(N01, "ip link set ens1 down", "ip link set ens1 up"),
        fault(N02, "rdma link delete rxe0; modprobe -r rdma_rxe", "systemctl restart soft-roce"),
    ):
        failed(play("gate", npufleet_expect={"hcas": ["rxe0"]}))
    assert {("rdma-port-down", "fail", "n01"), ("rdma-missing", "fail", "n02")} <= findings()
    assert "shows no HCA" in evidence("transport-drift")


def test_a_port_that_a_peer_uses_needs_no_variable(play):
    with fault(N01, "ip link set ens1 down", "ip link set ens1 up"):
        failed(play("gate"))
    assert ("rdma-port-down", "fail", "n01") in findings()


def test_the_gate_quotes_the_kernel_and_a_failed_unit_and_ignores_a_jobs_crashes(play):
    N01.run("! systemd-run --wait --unit job -p MemoryMax=20M python3 -c 'bytearray(10**8)'")
    N01.run("! python3 -c 'import ctypes; ctypes.string_at(0)'")
    N01.run("dmesg | grep 'out of memory'; dmesg | grep segfault")
    # The reboot of the next test ends these two.
    N02.run("echo planted >/sys/fs/ext4/vda/trigger_fs_error")
    N02.run("! systemd-run --wait --unit slurmd sh -c 'echo no configuration; exit 1'")
    succeeded(play("gate"))
    assert findings() == {("host-log", "warn", "n02"), ("host-unit", "warn", "n02")}
    assert ("EXT4-fs error" in evidence("host-log"), "no configuration" in evidence("host-unit")) == (True, True)


def test_a_repair_reboots_only_the_broken_host_and_all_returns(play):
    boot = "cat /proc/sys/kernel/random/boot_id"
    before = [guest.run(boot) for guest in (N01, N02)]
    N02.run("rm /dev/davinci1")
    succeeded(play("repair", rollout_drain="none", repair_allow_reboot=True))
    assert [guest.run(boot) == old for guest, old in zip((N01, N02), before, strict=True)] == [True, False]
    assert FLEET.saved("repair")["hosts"]["n02"]["state"] == "released"
    succeeded(play("gate"))
    assert findings() == set()
