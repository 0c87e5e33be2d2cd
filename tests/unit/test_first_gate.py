"""Faults that one gate shows, with no option and no earlier reading."""

import copy
import ctypes
import fcntl
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from plugins.module_utils._hccn import read_only
from plugins.module_utils._host.files import HostFiles
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._rules import peers, rdma, wear
from plugins.plugin_utils._rules.judgement import Judgement
from tests.lab.host import LabHost
from tests.lab.replay import NAME, replay
from tests.support import evidence, findings, npu_facts, probe
from tests.unit.test_capture_bundle import bundle_of
from tests.unit.test_history import gate as gate_with_history

FIRST_GATE_RULES = {"link-totals"}
RULES = [rule for subject in (peers, rdma, wear) for rule in subject.RULES.rules]
CONF, DAY = "/etc/hccn.conf", 86400
A2 = {"product": "A2", "cards": [0], "addressed": True}
INFINIBAND = {"link_layer": "InfiniBand", "addresses": []}


def judged(*hosts):
    judgement = Judgement(hosts, RULES)
    return {"findings": judgement.findings, "left_out": judgement.left_out}


def blamed(report):
    return [(found["rule"], found["severity"], found["hosts"]) for found in report["findings"]]


def read(host, **variables):
    return probe(host, probe_health=True, **variables)


def twin(host, name):
    return Host.from_record(name, copy.deepcopy(host.record()), host.settings)


def with_tls(host, value):
    with host.changing_chip(0) as chip:
        chip["port"]["tls_enable"] = value
    return host


@pytest.mark.root
def test_tls_that_differs_fails_and_no_file_or_mount_changes(lab):
    hosts = [with_tls(lab(**A2, name=f"n0{number}"), int(number == 1)) for number in (1, 2, 3)]
    before = [host.fingerprint() for host in hosts], Path("/proc/self/mounts").read_text()
    assert blamed(judged(*map(read, hosts))) == [("peer-tls", "fail", ["n01"])]
    assert ([host.fingerprint() for host in hosts], Path("/proc/self/mounts").read_text()) == before
    # The same query does write where it may.
    npu_facts(hosts[0], query_tls=True, health=True)
    assert "tls_enable_0=1" in hosts[0].read(CONF)


@pytest.mark.root
def test_tls_is_read_on_a5(lab):
    host = lab("A5", cards=[0])
    with host.changing_chip(0) as chip:
        chip["ub"]["tls"] = True
    assert npu_facts(host, health=True)["devices"][0]["ub"]["tls"] is True


@pytest.mark.root
@pytest.mark.parametrize("layout", ["file", "absent", "link"])
def test_the_query_can_neither_change_nor_create_the_file(lab, layout):
    host = lab(**A2)
    if layout != "file":
        host.remove(CONF)
    if layout == "link":
        host.write("/srv/hccn.conf", "")
        host.link(CONF, "/srv/hccn.conf")
    files = HostFiles(str(host.root))
    with pytest.raises(OSError, match="Read-only"):
        read_only.without_writing(files, lambda: Path(files.local(CONF)).write_text("x"))
    assert npu_facts(host, health=True)["devices"][0]["port"]["tls"] is False
    assert host.path(CONF).exists() == (layout != "absent")
    Path(files.local(CONF)).write_text("the caller still may")


@pytest.mark.root
def test_the_tools_lock_still_holds_against_another_run(lab):
    host = lab(**A2)

    def lock():
        with host.path(CONF).open() as stream:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)

    with host.path(CONF).open() as other:
        fcntl.flock(other, fcntl.LOCK_EX)
        with pytest.raises(BlockingIOError):
            read_only.without_writing(HostFiles(str(host.root)), lock)


class Libc:
    """Makes no call. One of them fails, and the others claim success."""

    def __init__(self, failing):
        self.calls, self.failing = 0, failing

    def unshare(self, *_):
        self.calls += 1
        return -(self.calls == self.failing)

    mount = unshare


@pytest.mark.parametrize("failing", [1, 2, 3, 4, None])
def test_the_query_never_runs_unprotected(lab, monkeypatch, failing):
    host, libc = lab(**A2), Libc(failing)
    monkeypatch.setattr(ctypes, "CDLL", lambda *_, **__: libc)
    host.launches()
    facts = npu_facts(host, health=True)
    assert (facts["devices"][0]["port"]["tls"], facts["errors"], libc.calls) == (None, [], failing or 4)
    assert not any("-tls" in line for line in host.launches())


@pytest.mark.root
@pytest.mark.parametrize(
    ("mask", "user_ids", "runs"),
    [
        ("000001ffffffffff", "0 0 4294967295", True),
        ("00000000a82425fb", "0 0 4294967295", False),
        ("3fffffffff", "0 1000 1", False),
    ],
)
def test_a_login_that_the_driver_would_take_for_a_container_asks_nothing(lab, monkeypatch, mask, user_ids, runs):
    host = lab(**A2)
    host.attributes("/proc/self", status=f"Name:\tpython3\nCapEff:\t{mask}", uid_map=user_ids)
    for name in ("_DRIVER", "_OWN", "_MEMORY_CGROUP"):
        monkeypatch.setattr(read_only, name, str(host.path(getattr(read_only, name))))
    facts = npu_facts(host, health=True)
    assert (facts["devices"][0]["port"]["tls"] is not None, "for a container" in str(facts["skipped"])) == (
        runs,
        not runs,
    )


def test_unknown_tls_warns_only_among_peers_whose_state_is_known(lab):
    hosts = [lab(**A2, name=name) for name in ("n01", "n02")]
    report = judged(*map(probe, hosts))
    assert (blamed(report), "peer-tls" in [item["rule"] for item in report["left_out"]]) == ([], True)
    hosts[1].hccn_tool("-i 0 -tls -s enable 0")
    assert blamed(judged(*map(probe, hosts))) == [("peer-tls", "warn", ["n01"])]


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    return read(LabHost.build(tmp_path_factory.mktemp("a2") / "n01", **{**A2, "cards": [0, 1]}, hcas=2))


def counted(healthy, part, name, count, days=2, host_name="n01"):
    host = twin(healthy, host_name)
    host.system["machine"]["uptime_seconds"] = days and days * DAY
    ports = [hca["ports"][0] for hca in host.hcas.values()]
    holders = {"hca": ports[:1], "hcas": ports, "chip": [host.chips[0]], "port": [host.ports[0]]}[part]
    for port in ports if part == "hca" else ():
        port["counters"][name] = 0
    for holder in holders:
        holder["counters"][name] = count
    return host


@pytest.mark.parametrize(
    ("part", "name", "count", "days", "warns"),
    [
        ("hca", "link_downed", 143, 2, True),
        ("hca", "link_downed", 1, 2, False),
        ("hca", "link_downed", 12, 400, False),
        ("hca", "link_downed", 143, 400, True),
        ("hca", "link_downed", 143, None, True),
        ("hcas", "link_downed", 143, 2, True),
        ("hcas", "link_downed", 40, 400, False),
        ("hca", "link_error_recovery", 37, 2, True),
        ("hca", "symbol_error", 9000, 2, True),
        ("hca", "symbol_error", 30, 2, False),
        ("hca", "req_transport_retries_exceeded", 900, 2, True),
        ("hcas", "req_transport_retries_exceeded", 900, 2, False),
        ("hca", "out_of_buffer", 10**9, 2, False),
        ("chip", "hccs_errors", 5000, 2, True),
        ("chip", "pcie_errors", 12, 2, False),
        ("port", "mac_rx_fcs_err_pkt_num", 5000, 2, True),
        ("port", "cw_uncorrect_cnt", 5000, 2, False),
    ],
)
def test_one_reading_shows_a_count_that_is_far_too_high(healthy, part, name, count, days, warns):
    report = judged(counted(healthy, part, name, count, days))
    assert blamed(report) == [("link-totals", "warn", ["n01"])] * warns
    assert (f"{name}: {count} " in evidence(report, "link-totals")) == warns


def test_an_earlier_reading_leaves_the_count_to_the_rules_of_rises(healthy):
    before, after = (counted(healthy, "hca", "link_downed", count) for count in (143, 150))
    assert blamed(judged(replace(before, baseline=before))) == []
    assert blamed(judged(replace(after, baseline=before))) == [("rdma-counters", "warn", ["n01"])]


def test_the_history_keeps_the_finding_for_a_day_and_then_lets_an_old_count_rest(healthy, tmp_path):
    def rules_at(hours):
        host = replace(counted(healthy, "hca", "link_downed", 143), read_at=healthy.read_at + timedelta(hours=hours))
        return {"link-totals", "rdma-counters"} & set(findings(gate_with_history(tmp_path, host)))

    assert [rules_at(hours) for hours in (0, 30)] == [{"link-totals"}, set()]
    # An incident repeats the finding until then.
    lasting = Judgement([counted(healthy, "hca", "link_downed", 143)], RULES).lasting
    assert [hit.until - host.read_at for host, __, hit, __ in lasting] == [timedelta(days=1)]


def test_an_old_count_of_the_default_route_rests_too(healthy):
    before, after = twin(healthy, "n01"), twin(healthy, "n01")
    before.rdma["default_route_drops"]["eno1 carrier_down_count"] = 144
    after.rdma["default_route_drops"]["eno1 carrier_down_count"] = 150
    assert blamed(judged(replace(before, baseline=before))) == []
    assert blamed(judged(replace(after, baseline=before))) == [("rdma-counters", "warn", ["n01"])]


def test_a_full_counter_and_a_spare_port_are_left_to_their_own_rules(healthy):
    full, spare = (counted(healthy, "hca", "link_downed", 255) for __ in range(2))
    full.hcas["mlx5_0"]["ports"][0]["full_counters"] = ["link_downed"]
    spare.hcas["mlx5_0"]["ports"][0]["state"] = "DOWN"
    assert [list(findings(judged(host))) for host in (full, spare)] == [["rdma-counter-full"], ["rdma-port-down"]]


@pytest.mark.parametrize(
    ("netdev", "words"),
    [
        ("ens0", "mlx5_0:1 ens0"),
        ("b", "mlx5_1:1 b"),
        ("eno1", "default route eno1"),
        ("p1", "default route p1"),
        ("tap0", ""),
    ],
)
def test_the_carrier_of_each_netdev_that_jobs_need_is_judged_also_in_a_capture(lab, tmp_path, netdev, words):
    host = lab(hcas=[INFINIBAND, {"bond": ["a", "b"]}])
    for upper, lower in (("eno1", "p1"), ("eno1", "br0"), ("br0", "tap0")):
        host.attributes(f"/sys/class/net/{lower}", carrier_down_count=1)
        host.link(f"/sys/class/net/{upper}/lower_{lower}", f"/sys/class/net/{lower}")
    host.attributes("/sys/class/net/br0/bridge", stp_state=0)
    host.attributes(f"/sys/class/net/{netdev}", carrier_down_count=144)
    expected = f"{words} carrier_down_count: 144 in 48 h" if words else ""
    for seen in (host, replay(bundle_of(host, health=True), tmp_path / "replay")[NAME]):
        assert evidence(judged(read(seen)), "link-totals").partition(",")[0] == expected


def test_the_mtu_of_the_vlan_that_has_the_address_is_compared(lab):
    hosts = [lab(name=f"n0{number}", hcas=1) for number in (1, 2, 3)]
    for host in hosts:
        host.attributes("/sys/class/net/ens0.7", mtu=4200, operstate="up")
        for slot in (2, 3):
            host.write(f"/sys/class/infiniband/mlx5_0/ports/1/gid_attrs/ndevs/{slot}", "ens0.7\n")
    hosts[1].attributes("/sys/class/net/ens0", mtu=9000)
    assert blamed(judged(*map(probe, hosts))) == []
    hosts[0].attributes("/sys/class/net/ens0.7", mtu=1500)
    assert blamed(judged(*map(probe, hosts))) == [("peer-mtu", "fail", ["n01"])]


def ten_ports(lab, name, product=None):
    """Four fast ports, and three slow cards, of which two have a port in the management bond."""
    slow = [
        {"bus": f"0000:{0x90 + index // 2:02x}:00.{index % 2}", "rate": "25 Gb/sec (1X EDR)", "addresses": []}
        | ({"master": "eno1"} if index in (0, 2) else {"state": "1: DOWN"})
        for index in range(6)
    ]
    host = lab(product, name, hcas=[INFINIBAND] * 4 + slow, **({"cards": [0]} if product else {}))
    for index in range(4, 10):
        host.attributes(f"/sys/class/infiniband/mlx5_{index}", board_id="MT_2420110034")
    return host


def unplugged(host, *names, physical="3: Disabled", drops=0):
    for name in names:
        host.attributes(f"/sys/class/infiniband/{name}/ports/1", state="1: DOWN", phys_state=physical)
        host.attributes(f"/sys/class/infiniband/{name}/ports/1/counters", link_downed=drops)
    return host


def failed(*hosts):
    found = judged(*map(probe, hosts))["findings"]
    return [name for one in found if one["severity"] == "fail" for name in one["hosts"]]


@pytest.mark.parametrize("product", [None, "A2"])
def test_unused_ports_pass_and_a_lost_compute_card_fails(lab, product):
    one, other = (ten_ports(lab, name, product) for name in ("n01", "n02"))
    assert (failed(one), failed(one, other)) == ([], [])
    unplugged(one, "mlx5_2")
    assert (failed(one), failed(one, other)) == (["n01"], ["n01"])


def test_a_lost_card_without_a_board_id_is_known_by_its_name(lab):
    hosts = [lab("A2", name, cards=[0], hcas=[{"addresses": []}]) for name in ("n01", "n02")]
    for host in hosts:
        host.remove("/sys/class/infiniband/mlx5_0/board_id")
    unplugged(hosts[0], "mlx5_0")
    assert ("rdma-port-down", "fail", ["n01"]) in blamed(judged(*map(probe, hosts)))


@pytest.mark.parametrize(("signs", "is_lost"), [({}, False), ({"physical": "2: Polling"}, True), ({"drops": 1}, True)])
def test_a_card_that_is_down_on_every_host_is_a_spare_unless_it_has_had_a_cable(lab, signs, is_lost):
    hosts = [unplugged(lab(name=name, hcas=[INFINIBAND] * 2), "mlx5_1", **signs) for name in ("n01", "n02")]
    assert failed(*hosts) == ["n01", "n02"] * is_lost
