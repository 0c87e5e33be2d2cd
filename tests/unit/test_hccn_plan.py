import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._hccn import rails
from plugins.plugin_utils._hccn.declaration import declare
from plugins.plugin_utils._hccn.fleet import check_plan
from plugins.plugin_utils._hccn.plan import plan
from tests.support import probe, settings_from

RAILS = [{"subnet": "10.1.0.0/24", "gateway": "10.1.0.1"}, {"subnet": "10.2.0.0/24"}]
DEPLOYER = {
    "deviceip": "10.1.0.5, 10.2.0.5",
    "detectip": "10.1.0.1,10.2.0.1",
    "gateways": "10.2.0.1,10.1.0.1",
    "netmask": "255.255.255.0",
    "bitmap": "0,0,0,0,1,0,0,0",
    "dscp_tc": "33:2,",
    "common_network": "0.0.0.0/0",
    "roce_port": 4791,
    "set_hostname": "worker-1",
}


def ports(*addresses, **more):
    return [{"physical_id": key, "address": address, **more} for key, address in enumerate(addresses)]


def test_with_nothing_declared_nothing_is_applied(lab):
    host = lab("A2", cards=[0], addressed=True, planted={"stale_address": 0})
    assert not plan(probe(host)).calls
    assert plan(probe(host, hccn_mend_file="yes")).calls


def test_ports_win_over_rails_and_rails_over_defaults(lab):
    host = probe(
        lab("A2", name="n07.example", cards=[0, 1]),
        hccn_rails=RAILS,
        hccn_defaults={"mtu": "4200"},
        hccn_ports=[{"physical_id": 1, "mtu": 9000}],
    )
    assert declare(host).ports == [
        {"physical_id": 0, "mtu": 4200, "address": "10.1.0.17/24", "gateway": "10.1.0.1"},
        {"physical_id": 1, "mtu": 9000, "address": "10.2.0.17/24"},
    ]


def test_a_lost_chip_shifts_no_rail_address(lab):
    host = probe(lab("A2", cards=[0, 1], planted={"chip_off_bus": 0}), hccn_rails=RAILS)
    assert declare(host).ports == [{"physical_id": 1, "address": "10.2.0.11/24"}]


@given(st.sets(st.integers(0, 4095), min_size=2, max_size=8), st.lists(st.integers(0, 15), min_size=1, unique=True))
def test_rail_addresses_never_collide(indexes, physical_ids):
    rail = {"subnet": "10.0.0.0/15", "gateway": None, "netdetect": None, "physical_ids": physical_ids, "offset": 10}
    addresses = [port["address"] for index in indexes for port in rails.ports([rail], index)]
    assert len(set(addresses)) == len(indexes) * len(physical_ids)


def test_deployer_lists_follow_the_order_of_the_chips(lab):
    found = declare(probe(lab("910A", cards=[2, 5]), **DEPLOYER))
    assert found.problems == []
    assert found.wanted[5] == {
        "address": "10.2.0.5",
        "netmask": "255.255.255.0",
        "gateway": "10.2.0.1",
        "netdetect": "10.2.0.1",
        "pfc": [4],
        "dscp_to_tc": {"33": 2},
        "policy_sources": ["10.2.0.5"],
        "policy_routes": ["0.0.0.0/0 via 10.2.0.1"],
        "keeps_routes": False,
    }
    assert [note.split()[0] for note in found.notes] == ["roce_port", "set_hostname"]


def test_deployer_ipv6_and_empty_values(lab):
    variables = {
        "deviceip": "fd00::5",
        "netmask": 64,
        "gateways": "fd00::1",
        "bitmap": "",
        "dscp_tc": "",
        "detectip": "",
    }
    wanted = declare(probe(lab("A2", cards=[0]), **variables)).wanted
    assert wanted == {0: {"ipv6_address": "fd00::5", "ipv6_prefix_length": 64, "ipv6_gateway": "fd00::1"}}


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"hccn_ports": ports("10.1.0.5/24", "10.1.0.5/24")}, "10.1.0.5 is declared twice"),
        ({"hccn_ports": ports("10.1.0.5/24", "192.168.2.5/24")}, "192.168.2.0/24, which A2 reserves"),
        ({"hccn_ports": ports("10.1.0.5/24", "127.0.0.5/24")}, "reserved range"),
        ({"hccn_ports": ports("10.1.0.5/24", "10.1.0.255/24")}, "broadcast address"),
        ({"hccn_ports": ports("10.1.0.5", "10.1.0.6")}, "needs a valid /PREFIX"),
        ({"hccn_ports": ports("10.1.0.5/24", "10.1.0.6/24", gateway="10.2.0.1")}, "outside the subnet 10.1.0.0/24"),
        ({"hccn_ports": ports("10.1.0.5/24", "10.1.0.6/24", gateway="fd00::1")}, "families are mixed"),
        (
            {"hccn_ports": [*ports("10.1.0.5/24"), {"physical_id": 1, "ipv6_address": "fd00::5/64"}]},
            "mix IPv4 and IPv6",
        ),
        ({"hccn_ports": ports("10.1.0.5/24")}, "for 1 of 2 NPUs"),
        ({"hccn_ports": ports("10.1.0.5/24", "10.1.0.6/24", "10.1.0.7/24")}, "port 2: no chip has this physical id"),
        ({"hccn_ports": ports("10.1.0.5/24") + ports("10.1.0.6/24")}, "declares port 0 twice"),
        ({"hccn_defaults": {"pfc": [0, 0, 0, 0, 1, 0, 0, 0]}}, "looks like a bitmap"),
        ({"hccn_defaults": {"mtu": 10000}}, "from 68 to 9702"),
        ({"hccn_rails": RAILS, "hccn_host_index": 245}, "no room for host index 245"),
        ({"hccn_rails": [{"subnet": "10.1.0.7/24"}]}, "has host bits set"),
        ({**DEPLOYER, "hccn_rails": RAILS}, "keep one"),
        ({**DEPLOYER, "deviceip": "10.1.0.5"}, "deviceip has 1 addresses, but the host has 2 NPUs"),
        ({**DEPLOYER, "gateways": "10.1.0.1"}, "outside the subnet of deviceip 10.2.0.5"),
        ({**DEPLOYER, "bitmap": "0,1"}, "bitmap '0,1' is not eight"),
    ],
)
def test_a_wrong_plan_is_refused_with_its_cause(lab, variables, cause):
    problems, _ = check_plan([probe(lab("A2", cards=[0, 1]), **variables)], {})
    assert cause in "\n".join(problems)
    assert all("n01" in problem for problem in problems)


def test_a3_reserves_more_inside_a_super_pod(lab):
    declared = ports("192.9.0.5/24", "192.9.0.6/24")
    assert declare(probe(lab("A3", cards=[0]), hccn_ports=declared)).problems == []
    assert (
        "192.0.0.0/8" in declare(probe(lab("A3", name="n02", cards=[0], super_pod=1), hccn_ports=declared)).problems[0]
    )


def test_hosts_outside_the_limit_and_live_addresses_count(lab):
    host = probe(lab("A2", cards=[0, 1]), hccn_ports=ports("10.1.0.19/24", "10.20.0.12/24"))
    neighbour = probe(lab("A2", name="n02", cards=[0], addressed=True))
    assert check_plan([host, neighbour], {"n09": settings_from({"hccn_rails": RAILS})})[0] == [
        "10.1.0.19 is declared twice: for n01 port 0 and n09 port 0. A host outside this run needs its own"
        " hccn_host_index or, if it has no ports, hccn_rails: []",
        "10.20.0.12 is declared for n01 port 1, but live on n02 port 0",
    ]


def test_hosts_of_one_generation_share_a_family(lab):
    four = probe(lab("A2", cards=[0]), hccn_rails=RAILS)
    six = probe(lab("A2", name="n02", cards=[0]), hccn_rails=[{"subnet": "fd00::/64"}])
    assert "IPv4 on n01 and IPv6 on n02" in check_plan([four, six], {})[0][0]


def test_rails_pass_over_a_product_without_ports_but_its_own_ports_are_refused(lab):
    host = lab("A5", cards=[0])
    problems, notes = check_plan([probe(host, hccn_rails=RAILS)], {})
    assert (problems, "do not apply, because A5 chips have UB ports" in notes[0]) == ([], True)
    assert "UB ports" in check_plan([probe(host, hccn_ports=ports("10.1.0.5/24"))], {})[0][0]


def test_a_host_without_a_driver_stops_only_itself(lab):
    host = probe(lab("A2", planted={"no_driver": True}), hccn_rails=RAILS)
    assert check_plan([host], {})[0] == []
    assert "the ports cannot be listed" in plan(host).problems[0]


@pytest.mark.parametrize("name", ["10.0.0.7", "gpu", "node.rack3"])
def test_a_name_without_a_number_needs_an_index(name):
    with pytest.raises(Refusal, match="needs hccn_host_index"):
        rails.host_index(name, None)


def test_a_busy_host_does_not_free_its_addresses(lab):
    taker = probe(lab("A2", cards=[0]), hccn_ports=ports("10.20.0.12/24"))
    busy = lab("A2", name="n02", cards=[0], addressed=True, planted={"busy_npu": 0})
    assert check_plan([probe(busy, hccn_ports=ports("10.20.0.12/24"))], {})[0] == []
    moving = {"hccn_ports": ports("10.20.0.13/24")}
    assert "which may keep it: NPU 0 (pid 4242)" in check_plan([taker, probe(busy, **moving)], {})[0][0]
    assert check_plan([taker, probe(busy, **moving, hccn_allow_busy=True)], {})[0] == []


def test_an_address_last_seen_on_a_host_that_was_not_read_is_not_given_out(lab):
    taker = probe(lab("A2", name="n03", cards=[0]), hccn_ports=ports("10.20.0.11/24"))
    remembered, refusal = {"n01": ["10.20.0.11"]}, "10.20.0.11 is declared for n03 port 0, but was last seen on n01"
    mute = lab("A2", cards=[0], addressed=True)
    mute.misbehave("hccn_tool -i . -ip -g", "print", status=1)
    for hosts, others, options in (
        ([], {"n01": settings_from({})}, {}),
        ([], {"n01": settings_from({"hccn_ports": ports("10.20.0.99/24")})}, {"failed": ["n01"]}),
        ([], {}, {"unreadable": {"n01": "hccn_rails is wrong"}}),
        ([probe(mute)], {}, {}),
    ):
        (problem,) = check_plan([taker, *hosts], others, remembered=remembered, **options)[0]
        assert problem.startswith(refusal)
    # It has left the inventory, or shows that it has given the address up.
    assert check_plan([taker], {}, remembered=remembered) == ([], [])
    assert check_plan([taker, probe(lab("A2", name="n02", cards=[0]))], {}, remembered={"n02": ["10.20.0.11"]})[0] == []


def test_a_new_address_comes_with_a_warning_of_the_hosts_of_which_nothing_is_known(lab):
    host = lab("A2", cards=[0], addressed=True)
    others = {"n02": settings_from({}), "n03": settings_from({"hccn_rails": RAILS}), "head": settings_from({})}
    problems, notes = check_plan([probe(host, hccn_ports=ports("10.20.0.50/24"))], others, remembered={"head": []})
    assert (problems, [note.partition(":")[0] for note in notes]) == ([], ["WARN n02"])
    keeper = probe(host, hccn_ports=ports("10.20.0.11/24"))
    assert check_plan([keeper], others, remembered={"head": ["10.20.0.11"]}) == ([], [])
