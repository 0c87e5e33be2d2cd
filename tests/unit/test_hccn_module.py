import pytest

from plugins.module_utils._host.errors import Refusal
from tests.support import configure_ports, setters

pytestmark = pytest.mark.slow

CONF = "/etc/hccn.conf"
FOREIGN = (
    "# rack 3\narp_0=-i eth0 -s 10.30.0.7 02:00:00:00:00:01\n"
    "arp_0=-i eth0 -s 10.30.0.8 02:00:00:00:00:02\nnew_key_0=1\n"
)
FULL = {
    "physical_id": 0,
    "address": "10.30.0.5/24",
    "gateway": "10.30.0.1",
    "netdetect": "10.30.0.1",
    "ipv6_address": "fd00:30::5/64",
    "ipv6_gateway": "fd00:30::1",
    "ipv6_netdetect": "fd00:30::1",
    "mtu": 4200,
    "tls": True,
    "pfc": [4],
    "dscp_to_tc": {33: 2},
}


def port(physical_id, address, **more):
    return {"physical_id": physical_id, "address": address, **more}


def test_sets_everything_once_and_it_survives_a_reboot(lab):
    host = lab("A3", cards=[0])
    host.write(CONF, FOREIGN)
    before = host.fingerprint()
    predicted = configure_ports(host, FULL, check_mode=True)
    assert (host.fingerprint(), setters(host)) == (before, [])

    result = configure_ports(host, FULL)
    assert (result["changes"], result["diff"]) == (predicted["changes"], predicted["diff"])
    assert host.read(CONF) == result["diff"][1]["after"]
    assert host.read(CONF).startswith(FOREIGN)
    assert host.read(result["backup_file"]) == FOREIGN
    live = host.ports()[0]
    assert [live[key] for key in ("gateway", "IPv6address", "mtu", "tls_enable", "bitmap", "dscp", "rules")] == [
        *("10.30.0.1", "fd00:30::5", 4200, 1, "0,0,0,0,1,0,0,0", {"33": 2}, [["10.30.0.5", 100]])
    ]
    assert live["routes"] == [["0.0.0.0/0", "10.30.0.1", 100], ["10.30.0.0/24", "10.30.0.5", 100]]

    host.power_off()
    host.boot()
    assert host.ports()[0] == live
    setters(host)
    assert (configure_ports(host, FULL)["changed"], setters(host)) == (False, [])


def test_sets_only_the_difference_and_keeps_the_files_inode(lab):
    host = lab("A2", cards=[0, 1], addressed=True)
    inode = host.path(CONF).stat().st_ino
    configure_ports(host, port(0, "10.20.0.11/255.255.255.0"), port(1, "10.20.1.11/24", gateway="10.20.1.1"))
    assert setters(host) == ["-i 1 -gateway -s gateway 10.20.1.1"]
    assert host.path(CONF).stat().st_ino == inode


def test_a_new_subnet_takes_rule_routes_and_gateway_with_it(lab):
    host = lab("A3", cards=[0])
    configure_ports(host, port(0, "10.1.0.5/24", gateway="10.1.0.1"))
    configure_ports(host, port(0, "10.2.0.5/24"))
    assert "10.1.0" not in host.read(CONF) + str(host.ports()[0])
    assert host.ports()[0]["rules"] == [["10.2.0.5", 100]]


def test_two_ports_can_swap_addresses(lab):
    host = lab("A2", cards=[0, 1], addressed=True)
    assert "failed" not in configure_ports(host, port(0, "10.20.1.11/24"), port(1, "10.20.0.11/24"))
    assert [live["address"] for live in host.ports().values()] == ["10.20.1.11", "10.20.0.11"]
    assert "169.254" not in host.read(CONF)


@pytest.mark.parametrize("subnets", [[0, 1, 2], [0, 0, 0]])
def test_first_generation_ports_that_share_a_gateway_settle(lab, subnets):
    host = lab("910A", cards=[0, 1, 2])
    ports = [port(key, f"10.5.{subnet}.{key + 5}/24", gateway=f"10.5.{subnet}.1") for key, subnet in enumerate(subnets)]
    assert "failed" not in configure_ports(host, *ports)
    assert host.read(CONF).count("gateway_") == 3
    assert not configure_ports(host, *ports)["changed"]


def test_mends_the_file_without_touching_a_busy_port(lab):
    host = lab("A2", cards=[0, 1], addressed=True, planted={"stale_address": 1, "busy_npu": 1})
    assert configure_ports(host)["changed"]
    assert ("address_1=10.20.1.11\n" in host.read(CONF), setters(host)) == (True, [])


def test_creates_the_file_that_the_setters_need(lab):
    host = lab("A2", cards=[0], planted={"missing": CONF})
    assert configure_ports(host, port(0, "10.1.0.5/24"))["backup_file"] is None
    assert host.read(CONF) == "address_0=10.1.0.5\nnetmask_0=255.255.255.0\n"


def test_a_busy_npu_needs_consent(lab):
    host = lab("A2", cards=[0], planted={"busy_npu": 0})
    with pytest.raises(Refusal, match=r"NPU 0 \(pid 4242\).*hccn_allow_busy"):
        configure_ports(host, port(0, "10.1.0.5/24"))
    assert setters(host) == []
    assert configure_ports(host, port(0, "10.1.0.5/24"), allow_busy=True)["changed"]


@pytest.mark.parametrize(
    ("product", "description", "cause"),
    [
        ("310P", {}, "no network port of their own"),
        ("A5", {}, "UB ports and no RoCE port"),
        ("A2", {"ports": False}, "PCIe cards have none"),
        (None, {}, "has no NPUs"),
    ],
)
def test_a_product_without_such_a_port_is_refused(lab, product, description, cause):
    with pytest.raises(Refusal, match=cause):
        configure_ports(lab(product, **description), port(0, "10.1.0.5/24"))


@pytest.mark.parametrize(
    ("match", "action", "details", "cause"),
    [
        ("-s gateway 10.9", "print", {"status": 1, "stderr": "Set gateway failed."}, "Set gateway failed"),
        ("-s gateway 10.9", "ignore", {}, "gateway reads back as unset"),
        ("-s gateway 10.9", "busy", {}, "stayed busy"),
    ],
)
def test_a_failed_change_restores_the_port_and_the_next_run_completes(lab, match, action, details, cause):
    host = lab("A2", cards=[0], addressed=True, planted={"hccn_tool": "-i 0 -gateway -s gateway 10.20.0.1"})
    live, text = host.ports(), host.read(CONF)
    host.misbehave(match, action, **details)
    wanted = port(0, "10.9.0.5/24", gateway="10.9.0.1")
    result = configure_ports(host, wanted)
    assert cause in result["msg"]
    assert "Port 0 was restored" in result["msg"]
    assert (host.ports(), host.read(CONF)) == (live, text)
    host.behave()
    assert "failed" not in configure_ports(host, wanted)
    assert host.ports()[0]["gateway"] == "10.9.0.1"


def test_a_port_that_boot_has_not_restored_keeps_its_keys_and_gets_them_back(lab):
    host = lab("A3", cards=[0])
    configure_ports(host, FULL)
    live, text = host.ports(), host.read(CONF)
    host.power_off()
    assert not configure_ports(host)["changed"]
    host.misbehave("-cfg status", "print", stdout="config status:START\n")
    with pytest.raises(Refusal, match="still getting its settings back"):
        configure_ports(host, port(0, FULL["address"]))
    host.behave()
    configure_ports(host, port(0, FULL["address"]))
    assert (host.ports(), host.read(CONF)) == (live, text)


def test_other_routes_stay_unless_the_networks_are_declared(lab):
    host = lab("A3", cards=[0])
    configure_ports(host, port(0, "10.1.0.5/24", gateway="10.1.0.1"))
    host.hccn_tool("-i 0 -ip_route -a ip 10.77.0.0 ip_mask 16 via 10.1.0.2 dev eth0 table 100")
    assert not configure_ports(host, port(0, "10.1.0.5/24"))["changed"]
    configure_ports(host, port(0, "10.1.0.5/24", gateway="10.1.0.1", routed_networks=["10.0.0.0/8"]))
    assert sorted(route[0] for route in host.ports()[0]["routes"]) == ["10.0.0.0/8", "10.1.0.0/24"]


def test_a_swap_that_fails_halfway_is_undone_whole(lab):
    host = lab("A2", cards=[0, 1], addressed=True)
    live, text = host.ports(), host.read(CONF)
    host.misbehave("-i 1 -ip -s address 10.20.0.11", "print", status=1)
    assert configure_ports(host, port(0, "10.20.1.11/24"), port(1, "10.20.0.11/24"))["failed"]
    assert (host.ports(), host.read(CONF)) == (live, text)


def test_a_stored_gateway_outside_the_new_subnet_goes(lab):
    host = lab("A2", cards=[0], addressed=True, planted={"hccn_line": "gateway_0=10.20.0.1"})
    configure_ports(host, port(0, "10.2.0.5/24"))
    assert "gateway" not in host.read(CONF)


@pytest.mark.parametrize(
    ("line", "gateways", "cause"),
    [
        ("udhcpc_enable_0=1", (None, None), "by DHCP"),
        ("arp_0=-i eth0 -s 10.20.1.11 02:00:00:00:00:01", (None, None), "tie 10.20.1.11 to port 1"),
        ("", ("10.20.1.1", "10.20.1.2"), "need the same gateway"),
    ],
)
def test_a_declaration_that_could_not_last_is_refused(lab, line, gateways, cause):
    host = lab("910A", cards=[0, 1], addressed=True, planted={"hccn_line": line})
    with pytest.raises(Refusal, match=cause):
        configure_ports(
            host, port(0, "10.20.1.11/24", gateway=gateways[0]), port(1, "10.20.1.12/24", gateway=gateways[1])
        )
