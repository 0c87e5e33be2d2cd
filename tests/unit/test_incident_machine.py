"""Random days in the life of a fleet. `make guards` removes each guard in turn, and requires that this test fails."""

import os
from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from tests.world import NAMES, RULE_OF, Killed, World

SICK = st.sampled_from(("n01", "n01", "n01", "n02", "n03"))
FAULTS = st.sampled_from(sorted(RULE_OF))
# The ways in which one run sees less.
NARROWINGS = [
    {"only": NAMES[:1]},
    {"only": NAMES[:3]},
    {"only": NAMES[1:]},
    {"probe_health": False},
    {"gate_rules": ["npu-device-node"]},
    {"loaded": NAMES[:1]},
    {"loaded": NAMES[:2]},
    {"loaded": NAMES, "burn_in_tests": ["ports"]},
    {"loaded": NAMES, "burn_in_tolerance": 50},
    {},
]
POLICIES = st.sampled_from(
    [
        {},
        {"probe_health": False},
        {"gate_waivers": [{"rule": it, "reason": "ordered", "expires": "2099-01-01"} for it in RULE_OF.values()]},
        {"gate_severity": dict.fromkeys(RULE_OF.values(), "warn")},
        {"npufleet_expect": {"npu_count": 1, "device_fabric": False}},
    ]
)
BUDGET = 2
EXAMPLES = 60 * int(os.environ.get("NPUFLEET_FUZZ", "1"))


class Fleet(RuleBasedStateMachine):
    """The model knows the true faults, which of them a gate has found, and what people have done."""

    @initialize(has_scheduler=st.booleans(), fault=FAULTS)
    def begin(self, has_scheduler, fault):
        self.world = World()
        self.world.knows_nodes = has_scheduler
        self.found, self.held, self.times = set(), set(), dict.fromkeys(NAMES, 0)
        # A person, the inventory or a ticket has had a say in these hosts.
        self.touched = set()
        self.break_and_find("n01", fault)

    def run(self, mode, **extra):
        world = self.world
        before = set(world.out)
        with suppress(Killed):
            world.play(mode, **extra)
        world.steps_left = -1
        self.found = {(name, fault) for name, fault in self.found if fault in world.faults[name]}
        self.check_gate(extra)
        for name in (name for name in before if name not in world.out):
            is_named = mode == "release" and extra.get("repair_hosts") == name
            # No run can know of a slow chip or of a peer that none has seen.
            live = {it for it in world.faults[name] if (name, it) in self.found or it in ("link", "code")}
            is_policy = bool(world.variables) and not any((name, it) in self.found for it in live)
            assert is_named or (name not in self.held and (not live or is_policy)), f"{name} is back with {live}"
            self.held.discard(name)
            self.found -= {(name, it) for it in RULE_OF} if is_named else set()
        for finding in (it for it in world.report["findings"] if it["severity"] == "fail"):
            fault = next((fault for fault, rule_id in RULE_OF.items() if rule_id == finding["rule"]), None)
            self.found |= {(name, fault) for name in finding["hosts"] if fault in world.faults[name]}
        self.touched |= {
            name for name, it in (world.run.orders if mode == "repair" and world.run else {}).items() if it.ticket
        }

    def check_gate(self, extra):
        world = self.world
        if set(world.variables) <= {"probe_health"} and self.found:
            assert world.metrics["npufleet_gate_passed"] == "0"
            is_by_policy = "gate_rules" in extra
            assert is_by_policy or all(world.report["hosts"].get(name) != "pass" for name, __ in self.found)
        assert all(
            it["command"].startswith("ansible-playbook ") for it in world.report["incidents"] if it["state"] == "open"
        )

    def starts_of_holds(self):
        return {name: self.world.ledger[name]["hold"]["since"] for name in self.world.out}

    def try_to_release(self):
        self.world.off = {"n01"}
        self.run("release")
        self.world.off = set()
        for less in NARROWINGS:
            self.run("release", **less)

    @rule(name=SICK, fault=FAULTS, is_alone=st.booleans())
    def break_and_find(self, name, fault, is_alone=False):
        # Odd hosts must stay a minority, and a clash takes two hosts out.
        self.world.faults[name].add(fault if name == "n01" or fault not in ("mtu", "clash") else "link")
        self.times[name] += 1
        self.run("quarantine", loaded=NAMES, only=[name] if is_alone else NAMES)
        self.try_to_release()

    @rule(name=SICK)
    def kill_a_job(self, name):
        """No run without a burn-in clears the chip that a diagnosis has named."""
        self.times[name] += 1
        assert self.world.diagnose(name, "hardware", attempt=str(self.times[name]))[0]
        self.run("quarantine")
        was_out = self.world.is_out(name)
        self.run("release")
        assert (self.world.is_out(name), self.world.report["hosts"][name]) == (was_out, "fail")

    @rule(name=SICK, how=st.sampled_from(["gone", "dark"]))
    def worsen(self, name, how):
        self.world.faults[name].add(how)
        self.times[name] += 1
        self.try_to_release()

    @rule()
    def slow_down_the_peers(self):
        """A slow chip looks sound in a burn-in in which all are as slow."""
        faults = self.world.faults
        self.world.faults = {name: {*own, "slow"} for name, own in faults.items()}
        self.run("release", loaded=NAMES)
        self.world.faults = faults

    @rule(name=SICK, is_replaced=st.booleans(), breaks_unseen=st.booleans())
    def cure(self, name, is_replaced, breaks_unseen):
        self.world.faults[name] = {"code"} if breaks_unseen else set()
        self.world.boards[name] += is_replaced
        self.times[name] += breaks_unseen
        self.found -= {(name, fault) for fault in RULE_OF}
        self.run("release", probe_health=False)
        self.run("release")

    @rule(policy=POLICIES, mode=st.sampled_from(["release", "repair"]))
    def change_the_inventory(self, policy, mode):
        self.world.variables = policy
        self.touched |= set(NAMES) if "npufleet_expect" in policy else set()
        self.run(mode)

    @rule(
        less=st.sampled_from(NARROWINGS), steps=st.integers(-1, 5), hours=st.sampled_from([-40 * 24, -1, 30, 40 * 24])
    )
    def repair_and_be_killed_at_another_time(self, less, steps, hours):
        self.world.steps_left = steps
        self.world.now += timedelta(hours=hours)
        self.run("repair", **less, repair_allow_reset=True)

    @rule(name=SICK, mode=st.sampled_from(["quarantine", "release"]), is_off=st.booleans())
    def name_a_host(self, name, mode, is_off):
        self.world.off = {name} if is_off else set()
        self.run(mode, repair_hosts=name)
        self.held |= {name} if mode == "quarantine" and self.world.run.orders[name].hold else set()
        self.touched.add(name)
        self.world.off = set()
        self.run("release")

    @rule(loses_disks=st.booleans())
    def lose_one_memory(self, loses_disks):
        """After a run has brought the history and the hosts' records up to date."""
        world = self.world
        self.run("quarantine")
        holds = self.starts_of_holds()
        if loses_disks:
            world.disks = {name: {} for name in NAMES}
        else:
            world.ledger = {}
            self.found = {it for it in self.found if world.is_out(it[0])}
        self.run("quarantine", probe_health=False)
        assert holds.items() <= self.starts_of_holds().items()
        self.try_to_release()

    @invariant()
    def the_budget_holds(self):
        assert len(self.world.out) <= BUDGET

    def teardown(self):
        """Once all is cured and checked, the gate passes, and only a person's hosts are out."""
        if world := getattr(self, "world", None):
            world.variables, world.faults = {}, {name: set() for name in NAMES}
            self.found.clear()
            self.run("release", loaded=NAMES)
            assert world.report["verdict"] == "pass" or self.touched == set(NAMES)
            for name in filter(world.is_out, NAMES):
                assert name in self.touched or max(self.times.values()) > 2, world.run.orders[name]


# Chance reaches these too seldom to rely on: the first fault, and the steps that follow it.
RARE_DAYS = {
    "hosts go out one by one": ("link", [("break_and_find", name, "link", True) for name in ("n02", "n03")]),
    "a chip is lost after weeks": (
        "clash",
        [
            ("repair_and_be_killed_at_another_time", {"loaded": NAMES[:1]}, 5, 40 * 24),
            ("change_the_inventory", {"probe_health": False}, "repair"),
            ("name_a_host", "n01", "release", False),
            ("worsen", "n01", "gone"),
        ],
    ),
    "the peers become as slow": ("slow", [("slow_down_the_peers",)]),
    "a host loses its record": ("link", [("lose_one_memory", True)]),
}


@pytest.mark.parametrize("day", RARE_DAYS)
def test_a_rare_day(day):
    (fault, steps), fleet = RARE_DAYS[day], Fleet()
    fleet.begin(has_scheduler=False, fault=fault)
    for name, *arguments in steps:
        getattr(fleet, name)(*arguments)
        fleet.the_budget_holds()
    fleet.teardown()


TestFleet = Fleet.TestCase
TestFleet.settings = settings(max_examples=EXAMPLES, stateful_step_count=6, phases=[Phase.generate])
