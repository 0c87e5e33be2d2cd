"""The planner keeps its limits on any fleet."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.plugin_utils._rollout.waves import Candidate, NoRoomError, plan_waves

ORDER = ["A5", "A2", "A3"]


@st.composite
def fleets(draw):
    size = draw(st.one_of(st.integers(0, 40), st.sampled_from([512, 4096])))
    dice, domains = random.Random(draw(st.integers(0, 2**32))), draw(st.integers(1, 100))
    down, resumed = draw(st.sampled_from([0, 0.01, 0.3])), draw(st.sampled_from([0, 0, 0.05]))
    hosts = [
        Candidate(
            f"n{number}",
            dice.choice(ORDER),
            dice.choice([None, *(f"sp-{index}" for index in range(domains))]),
            dice.random() < down,
            dice.random() < resumed,
        )
        for number in range(size)
    ]
    return hosts, draw(st.integers(0, max(size // 2, 3))), draw(st.integers(0, 3))


@settings(max_examples=80)
@given(fleets())
def test_every_plan_keeps_the_limits(fleet):
    hosts, budget, others_down = fleet
    by_name = {host.name: host for host in hosts}
    fresh = [host for host in hosts if not host.is_resumed]
    stay_down = others_down + sum(host.is_down for host in fresh)
    if stay_down >= budget and not all(host.is_down for host in fresh):
        with pytest.raises(NoRoomError):
            plan_waves(hosts, ORDER, budget, others_down)
        return
    waves = plan_waves(hosts, ORDER, budget, others_down)
    assert waves == plan_waves(hosts[::-1], ORDER, budget, others_down)
    assert sorted(name for wave in waves for name in wave["hosts"]) == sorted(by_name)
    assert [wave["resumed"] for wave in waves] == sorted((wave["resumed"] for wave in waves), reverse=True)
    for wave in waves:
        members = [by_name[name] for name in wave["hosts"]]
        kinds = {(host.generation, host.domain, host.is_resumed) for host in members}
        assert kinds == {(wave["generation"], wave["domain"], wave["resumed"])}
        taken_out = 0 if wave["resumed"] else sum(not host.is_down for host in members)
        assert not taken_out or stay_down + taken_out <= budget

    waves = [wave for wave in waves if not wave["resumed"]]
    places = [(wave["generation"], wave["domain"]) for wave in waves]
    visits = [place for index, place in enumerate(places) if places[index - 1 : index] != [place]]
    assert len(visits) == len(set(visits)), "a domain is finished before the next"
    assert [wave["generation"] for wave in waves] == sorted((wave["generation"] for wave in waves), key=ORDER.index)
    for generation in ORDER:
        largest = 0
        for wave in (wave for wave in waves if wave["generation"] == generation):
            assert (wave["canary"], len(wave["hosts"]) <= max(2 * largest, 1)) == (largest == 0, True)
            largest = max(largest, len(wave["hosts"]))


def test_waves_double_up_to_the_room_that_is_left():
    hosts = [Candidate(f"n{number}", "A2", f"sp-{number // 20 + 9}") for number in range(24)]
    waves = plan_waves(hosts, ORDER, budget=7, others_down=1)
    assert [(wave["domain"], len(wave["hosts"])) for wave in waves] == [("sp-9", n) for n in (1, 2, 4, 6, 6, 1)] + [
        ("sp-10", 4)
    ]
    assert waves[3]["hosts"] == ["n7", "n8", "n9", "n10", "n11", "n12"]


def test_a_canary_that_failed_is_a_canary_again():
    hosts = [Candidate("n1", "A2"), Candidate("n2", "A2", is_resumed=True, was_canary=True)]
    assert [(wave["hosts"], wave["canary"]) for wave in plan_waves(hosts, ORDER, 1, 0)] == [
        (["n2"], True),
        (["n1"], True),
    ]
