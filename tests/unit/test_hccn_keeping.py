"""What the module hccn leaves as it found it: on the port, in the file and beside the file."""

import errno
import fcntl
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._hccn import conf, conf_file, plan
from plugins.module_utils._hccn.converge import converge
from plugins.module_utils._hccn.declared import to_settings
from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._npu.generations import BY_NAME
from tests.support import configure_ports, findings, gate, runner, setters

pytestmark = pytest.mark.slow

CONF = "/etc/hccn.conf"
STATIC = (
    "-i {0} -route -a address 10.77.0.0 netmask 255.255.0.0 gateway 10.1.0.2",
    "-i {0} -route -inet6 -a ipv6_address fd77:: prefix_length 64 next_address fd00:1::2",
    "-i {0} -ip_route -a ip 10.78.0.0 ip_mask 16 via 10.1.0.2 dev eth{0} table 7",
    "-i {0} -ip_route -a ip 10.79.0.0 ip_mask 16 via 10.1.0.2 dev eth{0} table 10{0}",
    "-i {0} -arp -a dev eth{0} ip 10.1.0.2 mac 02:00:00:00:00:02",
)


def port(physical_id, last, subnet=1, **more):
    addresses = {"address": f"10.{subnet}.0.{last}/24", "ipv6_address": f"fd00:{subnet}::{last}/64"}
    return {"physical_id": physical_id, **addresses, **more}


def routed(lab, product="A2"):
    host = lab(product, cards=[0, 1] if product == "A2" else [0])
    configure_ports(host, port(0, 5, gateway="10.1.0.1"), port(1, 6, gateway="10.1.0.1"))
    host.hccn_tool(*(command.format(key) for key in (0, 1) for command in STATIC))
    return host


def statics(host):
    return [
        ([route for route in live["routes"] if route[1].endswith("2")], live["arp"], live["gateway"])
        for live in host.ports().values()
    ]


def copies(host):
    return sorted(path.name for path in host.path("/etc").glob("hccn.conf.*"))


def after_a_boot(host):
    host.power_off()
    host.boot()
    return host.ports()


@pytest.mark.parametrize("product", ["A2", "A3"])
@pytest.mark.parametrize("numbers", [(6, 5), (7, 6)], ids=["swap", "renumbering"])
def test_static_routes_and_arp_entries_outlast_a_new_address(lab, product, numbers):
    host = routed(lab, product)
    before = statics(host)
    assert [(len(routes), len(arp)) for routes, arp, _gateway in before] == [(4, 1), (4, 1)]
    ports = [port(key, last) for key, last in enumerate(numbers)]
    assert "failed" not in configure_ports(host, *ports)
    assert statics(host) == before
    assert not configure_ports(host, *ports)["changed"]
    assert host.ports() == after_a_boot(host)


@pytest.mark.parametrize("product", ["A2", "A3"])
def test_they_outlast_a_rollback_and_failed_runs_leave_no_copies(lab, product):
    host = routed(lab, product)
    before = host.ports(), host.read(CONF), copies(host)
    host.misbehave("-s gateway 10.9", "print", status=1)
    for _attempt in range(2):
        assert "Port 0 was restored" in configure_ports(host, port(0, 5, subnet=9, gateway="10.9.0.1"))["msg"]
        assert (host.ports(), host.read(CONF), copies(host)) == before


def test_routes_that_a_new_subnet_strands_leave_the_port_and_the_file_as_the_diff_says(lab):
    host = routed(lab)
    predicted = configure_ports(host, port(0, 5, subnet=9), check_mode=True)["diff"][1]["after"]
    configure_ports(host, port(0, 5, subnet=9))
    assert (host.ports()[0]["routes"], host.read(CONF)) == ([], predicted)
    assert [line.key for line in conf.parse(predicted) if line.port == 0 and "route" in line.key] == []


def test_the_tool_asks_before_a_small_mtu_so_it_is_refused_before_any_change(lab):
    host = lab("A2", cards=[0], addressed=True)
    answer = runner(host).run("/usr/local/Ascend/driver/tools/hccn_tool", ["-i", 0, "-mtu", "-s", "size", 1279])
    assert (answer.status, "(y/n)" in answer.stdout) == (22, True)
    setters(host)
    small = {"physical_id": 0, "address": "10.1.0.5/24", "mtu": 1279}
    for check_mode in (True, False):
        with pytest.raises(Refusal, match="run `hccn_tool -i 0 -mtu -s size 1279` by hand"):
            configure_ports(host, small, check_mode=check_mode)
    assert (setters(host), copies(host)) == ([], [])

    host.hccn_tool("-i 0 -mtu -s size 1279")
    assert "failed" not in configure_ports(host, small)
    with pytest.raises(Refusal, match="has mtu 1279, and IPv6 needs 1280"):
        configure_ports(host, port(0, 5))
    assert "failed" not in configure_ports(host, port(0, 5, mtu=1280))


def test_a_rollback_restores_all_but_a_small_mtu(lab):
    host = lab("A2", cards=[0], addressed=True, planted={"hccn_tool": "-i 0 -mtu -s size 1100"})
    host.misbehave("-s gateway", "print", status=1)
    result = configure_ports(host, {"physical_id": 0, "address": "10.1.0.5/24", "gateway": "10.1.0.1", "mtu": 4200})
    assert "keeps its new mtu" in result["msg"]
    assert host.ports()[0]["address"] == "10.20.0.11"


HAND_WRITTEN = [
    "bitmap_0=0,0,0,0,1,0,0,0",
    "bitmap_1 = 0,0,0,0,1,0,0,0",
    "mtu_0=4200",
    "dscp_tc_0=33:2,",
    "tls_enable_0=1",
    "netdetect_0=10.1.0.1",
    "gateway_0=10.1.0.254",
    "address_1=10.2.0.9",
    "netmask_1=255.255.0.0",
    "ip_route_0=add 10.77.0.0/16 via 10.1.0.2 dev eth0 table 100",
]


def test_lines_that_nobody_declared_stay_until_the_file_is_mended(lab):
    host = lab("A3", cards=[0], addressed=True)
    host.write(CONF, "\n".join(HAND_WRITTEN) + "\n")
    declared = {"physical_id": 0, "address": "10.1.0.5/24"}
    assert "failed" not in configure_ports(host, declared)
    assert set(HAND_WRITTEN) <= set(host.read(CONF).splitlines())
    assert not configure_ports(host, declared)["changed"]
    assert findings(gate(host))["hccn-file-live"] == "fail"

    converge(runner(host), [declared], "auto", allow_busy=False, check_mode=False, mend_file=True)
    assert {"bitmap_0=0,0,0,0,0,0,0,0", "mtu_0=8192", "address_1=10.20.1.11"} <= set(host.read(CONF).splitlines())


@given(st.lists(st.sampled_from(HAND_WRITTEN), unique=True), st.sampled_from(["A2", "A3"]), st.booleans())
def test_no_live_value_replaces_an_undeclared_line(lines, product, is_new):
    live = {
        "address": "10.1.0.4" if is_new else "10.1.0.5",
        "netmask": "255.255.255.0",
        "gateway": "10.1.0.1",
        "netdetect": "10.1.0.9",
        "mtu": 8192,
        "tls": False,
        "pfc": [],
        "dscp_to_tc": {"33": 1},
        "unread": [],
    }
    text = "".join(line + "\n" for line in lines)
    declared = {0: to_settings({"address": "10.1.0.5/24"}, BY_NAME[product])}
    ports = plan.plan_ports({key: {"pids": [], "port": live} for key in (0, 1)}, declared, conf.stored_values(text))
    assert set(lines) <= set(
        conf.render(text, plan.file_values(ports, text, BY_NAME[product], mend=False)).splitlines()
    )


def test_a_declared_class_joins_the_others_of_the_file(lab):
    host = lab("A2", cards=[0], addressed=True, planted={"hccn_line": "dscp_tc_0=33:2,"})
    configure_ports(host, {"physical_id": 0, "dscp_to_tc": {48: 3}})
    assert "dscp_tc_0=33:2,48:3,\n" in host.read(CONF)


def test_a_failed_run_on_a_host_without_the_file_leaves_one_that_agrees_with_the_ports(lab):
    host = lab("A2", cards=[0], addressed=True, planted={"missing": CONF})
    host.misbehave("-s gateway", "print", status=1)
    assert configure_ports(host, {"physical_id": 0, "address": "10.1.0.5/24", "gateway": "10.1.0.1"})["failed"]
    assert [rule for rule in findings(gate(host)) if rule.startswith("hccn-")] == []


def test_a_run_that_cannot_get_the_lock_leaves_no_pending_copy(lab):
    host = lab("A2", cards=[0], addressed=True)
    with host.path(CONF).open() as reader:
        fcntl.flock(reader, fcntl.LOCK_SH)
        with pytest.raises(Refusal, match=r"another program has locked .* The file is as it was"):
            conf_file.ConfFile(runner(host).files, timeout=0).begin()
    assert copies(host) == []


def test_a_write_that_finds_no_space_puts_the_text_back_and_leaves_no_pending_copy(lab, monkeypatch):
    host = lab("A2", cards=[0], addressed=True, planted={"stale_address": 0})
    text, sync = host.read(CONF), os.fsync

    def sync_on_a_full_disk(descriptor):
        if host.read(CONF) != text:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", sync_on_a_full_disk)
    with pytest.raises(Refusal, match=r"No space left on device\. The file is as it was"):
        configure_ports(host)
    assert (host.read(CONF), copies(host)) == (text, [])


def test_the_run_after_a_kill_brings_back_the_arp_entries(lab):
    host = routed(lab)
    before = statics(host)
    host.write(conf.PENDING_PATH, host.read(CONF))
    host.hccn_tool("-i 0 -ip -s address 10.1.0.7 netmask 255.255.255.0")
    assert statics(host) != before
    configure_ports(host, port(0, 7))
    assert statics(host) == before
