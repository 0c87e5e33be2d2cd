"""A readdressing moves every host of a subnet, or none."""

import itertools

import pytest

from plugins.plugin_utils._hccn.fleet import check_plan
from tests.support import probe, settings_from


def rails(*subnets):
    return {"hccn_rails": [{"subnet": subnet} for subnet in subnets]}


OLD, NEW = rails("10.20.0.0/24", "10.20.1.0/24"), rails("10.31.0.0/24", "10.31.1.0/24")
BUSY = {"busy_npu": 1}


@pytest.fixture
def host(lab):
    def build(number, planted=None, addressed=True):
        return lab("A2", name=f"n{number:02}", number=number, cards=[0, 1], addressed=addressed, planted=planted or {})

    return build


def problems(*arguments, **options):
    return check_plan(*arguments, **options)[0]


@pytest.mark.parametrize(
    ("planted", "variables", "cause"),
    [
        (BUSY, {}, "NPU 1 (pid 4242) may be running a job"),
        ({"hccn_line": "udhcpc_enable_0=1"}, {}, "by DHCP"),
        ({"hccn_line": "\0"}, {}, "cannot be read as text"),
        ({"no_driver": True}, {}, "the ports cannot be listed"),
        ({}, {"hccn_defaults": {"mtu": 1000}}, "asks at a prompt"),
    ],
)
def test_a_host_that_would_refuse_stops_the_others_unless_they_consent(host, planted, variables, cause):
    mover, stuck = host(1), probe(host(2, planted), **NEW, **variables)
    (problem,) = problems([probe(mover, **NEW), stuck], {})
    assert problem.startswith("n01 would leave 10.20.0.0/24, 10.20.1.0/24 without n02 (")
    assert (cause in problem, "hccn_allow_split: true" in problem) == (True, True)
    found, notes = check_plan([probe(mover, **NEW, hccn_allow_split=True), stuck], {})
    assert (found, cause in notes[0]) == ([], True)


def test_a_port_that_does_not_answer_stops_the_others(host):
    mute = host(2)
    mute.misbehave("hccn_tool -i . -ip -g", "print", status=1)
    assert "without n02 (port 0 address" in problems([probe(host(1), **NEW), probe(mute, **NEW)], {})[0]


def test_a_host_that_was_not_probed_stops_the_others(host):
    movers, others = [probe(host(1), **NEW)], {"n02": settings_from(NEW)}
    assert "without n02 (not part of this run)" in problems(movers, others)[0]
    assert "without n02 (unreachable, or its probe failed)" in problems(movers, others, failed={"n02"})[0]
    assert "without n02 (" in problems(movers, {}, unreadable={"n02": "hccn_rails is wrong"})[0]
    assert problems(movers, others, in_other_batches={"n02"}) == []
    assert problems(movers, {"n02": settings_from(OLD), "n03": settings_from({})}) == []


def test_consent_counts_for_its_own_host_in_any_order(host):
    hosts = [probe(host(1), **NEW, hccn_allow_split=True), probe(host(2), **NEW), probe(host(3, BUSY), **NEW)]
    (found,) = {tuple(problems(list(order), {})) for order in itertools.permutations(hosts)}
    assert [problem.split(" would")[0] for problem in found] == ["n02"]


def test_a_busy_host_follows_with_its_own_consent_or_once_it_is_drained(host):
    idle, busy = host(1), host(2, BUSY)
    assert problems([probe(idle, **NEW, hccn_allow_busy=True), probe(busy, **NEW)], {}) != []
    assert problems([probe(idle, **NEW), probe(busy, **NEW, hccn_allow_busy=True)], {}) == []
    assert problems([probe(idle, **NEW), probe(busy, **NEW)], {}, drains=True) == []
    one_rail = rails("10.31.0.0/24", "10.20.1.0/24")
    assert problems([probe(idle, **one_rail), probe(busy, **one_rail)], {}) == []


@pytest.mark.parametrize(
    ("addressed", "variables"),
    [
        (False, NEW),
        (True, rails("10.20.0.0/25", "10.20.1.0/25")),
        (True, {"hccn_rails": [{**rail, "offset": 100} for rail in OLD["hccn_rails"]]}),
    ],
    ids=["first addresses", "new netmask", "new numbers"],
)
def test_a_change_that_parts_no_neighbours_is_no_split(host, addressed, variables):
    hosts = [probe(host(1, addressed=addressed), **variables), probe(host(2, BUSY, addressed), **variables)]
    assert problems(hosts, {"n03": settings_from(variables)}) == []


def test_a_dead_host_does_not_keep_a_stray_from_joining_the_rest(host):
    stray = host(1, {"hccn_tool": "-i 0 -ip -s address 10.99.0.5 netmask 255.255.255.0"})
    assert problems([probe(stray, **OLD), probe(host(2), **OLD)], {"n03": settings_from(OLD)}, failed={"n03"}) == []


def test_a_host_whose_roles_leave_out_hccn_stays_behind(host):
    mover, other, left_out = probe(host(1), **NEW), host(2), {"without_role": {"n02"}}
    for found in (
        problems([mover, probe(other, **NEW)], {}, **left_out),
        problems([mover, probe(other, **NEW)], {}, drains=True, **left_out),
        problems([mover], {"n02": settings_from(NEW)}, in_other_batches={"n02"}, **left_out),
    ):
        assert "without n02 (npufleet_converge_roles leaves out hccn)" in found[0]


def test_a_host_whose_roles_leave_out_hccn_keeps_its_addresses_and_its_own_faults(host):
    one, other, left_out = host(1), host(2), {"without_role": {"n02"}}
    swapped = [
        probe(own, hccn_ports=[{"physical_id": 0, "address": f"{peer.ports()[0]['address']}/24"}], hccn_allow_partial=1)
        for own, peer in ((one, other), (other, one))
    ]
    assert problems(swapped, {}) == []
    (problem,) = problems(swapped, {}, **left_out)
    assert "declared for n01 port 0, but live on n02 port 0" in problem
    found, notes = check_plan([probe(one, **OLD), probe(other, **rails("wrong"))], {}, **left_out)
    assert (found, notes[0].startswith("n02: not compared in full")) == ([], True)
