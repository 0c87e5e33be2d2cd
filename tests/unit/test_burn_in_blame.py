"""The schedule and the blame, on simulated fleets."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.plugin_utils._burn_in.blame import blame
from plugins.plugin_utils._burn_in.evidence import SpeedLimits, Trial
from tests.simulation import Simulated, with_verdict


@st.composite
def fleets(draw):
    """With any faults, also too many to tell apart."""
    flags = {"is_routed": draw(st.booleans()), "has_lldp": draw(st.booleans())}
    sizes = (st.integers(1, 14), st.integers(1, 3), st.integers(0, 999), st.integers(1, 8))
    fleet = Simulated(*map(draw, sizes), **flags, dead=draw(st.sets(st.sampled_from(["n0", "n3"]))))
    fleet.shares = draw(st.dictionaries(st.integers(0, len(fleet.ports) - 1), st.sampled_from([0, 0.5, 0.88])))
    if fleet.has_lldp:
        fleet.uplinks = draw(st.dictionaries(st.sampled_from(fleet.leaves), st.sampled_from([0, 0.5]), max_size=2))
    return fleet


@given(fleets())
@settings(max_examples=150)
def test_pairs_are_disjoint_and_no_healthy_part_is_blamed_alone(fleet):
    rounds, found = fleet.burn_in()
    assert len(rounds) <= 4
    for number, pairs in enumerate(rounds):
        ends = [fleet.ports[index] for pair in pairs for index in pair]
        assert len({index for pair in pairs for index in pair}) == len(ends)
        for one, other in zip(ends[::2], ends[1::2], strict=True):
            assert (one.host != other.host, one.reach) == (True, other.reach)
            assert not (number and fleet.dead & {one.host, other.host})
    assert with_verdict(found, "slow") <= fleet.shares.keys()
    assert all(fleet.shares.get(index, 1) > 0.8 for index in with_verdict(found, "good"))
    for fault in (fault for fault in found.fabric if fault.kind != "switch"):
        assert fleet.uplinks.keys() & set(fault.switches)


@given(st.integers(2, 31), st.integers(0, 999), st.booleans())
@settings(max_examples=30)
def test_every_slow_port_is_named_and_every_other_is_cleared(hosts, seed, has_lldp):
    fleet = Simulated(hosts, seed=seed, has_lldp=has_lldp).slow_down(max(hosts * 8 // 20, 1))
    _, found = fleet.burn_in()
    assert (with_verdict(found, "slow"), found.fabric) == (set(fleet.shares), [])
    assert set(found.verdicts) == {"good", "slow"}


@pytest.mark.parametrize(("hosts", "rounds"), [(2, 1), (32, 1), (7, 2), (128, 2)])
def test_a_sound_fleet_is_done_soon(hosts, rounds):
    made, found = Simulated(hosts).burn_in()
    assert (len(made), set(found.verdicts), found.fabric, found.unexplained) == (rounds, {"good"}, [], [])


@pytest.mark.parametrize(
    ("hosts", "kind", "switches"), [(16, "uplinks", ["leaf-1-0"]), (8, "path", ["leaf-0-0", "leaf-1-0"])]
)
@pytest.mark.parametrize("share", [0, 0.5])
def test_slow_uplinks_blame_the_fabric_and_do_not_hide_a_slow_port(hosts, kind, switches, share):
    _, found = Simulated(hosts, rails=1, leaf_size=4, uplinks={"leaf-1-0": share}, shares={5: 0.7}).burn_in()
    assert [(fault.kind, fault.switches) for fault in found.fabric] == [(kind, switches)]
    assert (with_verdict(found, "slow"), len(with_verdict(found, "good"))) == ({5}, hosts - 1)


def test_a_switch_whose_ports_are_all_slow_is_blamed_in_their_place():
    _, found = Simulated(12, rails=1, leaf_size=4, shares=dict.fromkeys(range(4), 0.5)).burn_in()
    assert [(fault.kind, fault.switches) for fault in found.fabric] == [("switch", ["leaf-0-0"])]
    assert found.verdicts == ["fabric"] * 4 + ["good"] * 8


def test_the_floor_catches_a_fleet_that_is_slow_everywhere():
    _, found = Simulated(6, shares=dict.fromkeys(range(48), 0.6)).burn_in()
    assert (set(found.verdicts), found.fabric) == ({"floor"}, [])


@pytest.mark.parametrize("host", range(3))
@pytest.mark.parametrize("share", [0.5, 0.9])
def test_one_slow_host_of_three_does_not_set_the_standard(host, share):
    fleet = Simulated(3, is_routed=False, shares=dict.fromkeys(range(8 * host, 8 * host + 8), share))
    assert with_verdict(fleet.burn_in()[1], "slow") == set(fleet.shares)


@pytest.mark.parametrize(
    ("fleet", "undecided"),
    [
        (Simulated(2, rails=2, is_routed=False, shares={0: 0.5}), {0, 2}),
        (Simulated(2, rails=1, shares={0: 0.5}), {0, 1}),
        (Simulated(5, rails=1, leaf_size=4, shares={4: 0.5}), {4}),
        (Simulated(5, rails=1, leaf_size=4, uplinks={"leaf-1-0": 0.5}), {4}),
    ],
)
def test_it_says_so_where_the_pairs_cannot_tell(fleet, undecided):
    _, found = fleet.burn_in()
    assert (with_verdict(found, "undecided"), with_verdict(found, "slow", "floor")) == (undecided, set())


def test_the_partners_of_a_dead_host_are_cleared():
    _, found = Simulated(4, rails=1, dead={"n1"}).burn_in()
    assert found.verdicts == ["good", "untested", "good", "good"]


def test_a_slow_pair_of_good_ports_is_kept_as_unexplained():
    trials = [Trial(1, 0, 1, 100), Trial(1, 2, 3, 196), Trial(2, 0, 2, 196), Trial(2, 1, 3, 196)]
    found = blame(Simulated(4, rails=1).ports, trials, SpeedLimits())
    assert (set(found.verdicts), found.unexplained) == ({"good"}, trials[:1])


def test_silence_between_rails_is_no_fault():
    trials = [Trial(1, 1, 3, 196), Trial(2, 0, 3, 0), Trial(2, 2, 1, 0)]
    assert blame(Simulated(2, rails=2).ports, trials, SpeedLimits()).verdicts == ["untested", "good"] * 2
