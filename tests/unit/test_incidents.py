"""A fault is remembered until a check proves that it is gone: case by case, on a fleet in memory."""

import json
from datetime import timedelta

import pytest

from plugins.plugin_utils._repair.report import write_report
from tests.support import PROJECT, evidence, findings
from tests.world import NAMES, RULE_OF, World

WAIVER = {"rule": "npu-health", "hosts": ["n01"], "devices": [1], "reason": "board on order", "expires": "2099-01-01"}
RELEASE_IT = "npufleet.ascend.release -e repair_hosts=n01"


@pytest.fixture
def world():
    return World()


def out_for(world, fault):
    world.faults["n01"].add(fault)
    world.play("quarantine", loaded=NAMES, repair_max_unavailable=3)
    assert world.is_out("n01")


def state(world, mode="release", **more):
    return world.play(mode, **more)["n01"].state


def incident(report, rule):
    return next(it for it in report["incidents"] if (it["host"], it["rule"], it["part"]) == ("n01", rule, 1))


def test_a_sound_fleet_has_no_incident_and_is_not_narrow(world):
    report = world.gate(loaded=NAMES)
    assert (report["verdict"], report["incidents"], report["narrowed"]) == ("pass", [], [])


@pytest.mark.parametrize("memory", ["all", "history", "host"])
@pytest.mark.parametrize(
    ("fault", "grown", "less", "words"),
    [
        ("code", None, {"probe_health": False}, "gate -e probe_health=true"),
        ("code", "gone", {}, "-e gate_close=n01/npu-health"),
        ("link", "dark", {}, None),
        ("link", "gone", {}, "-e gate_close=n01/link-down"),
        ("clash", None, {"only": NAMES[:3]}, "npufleet.ascend.gate"),
        ("mtu", None, {"only": NAMES[:1]}, "npufleet.ascend.gate"),
        ("mtu", "dark", {}, None),
        ("slow", None, {}, "burn_in -e burn_in_consent=true -e burn_in_hosts=n01 -e burn_in_tests=chips,hccl"),
        ("slow", None, {"loaded": ["n01"]}, "-e burn_in_tolerance=5 "),
        ("slow", None, {"loaded": NAMES, "burn_in_tests": ["ports"]}, "burn_in_tests=chips,hccl"),
        ("slow", None, {"loaded": NAMES, "burn_in_tolerance": 50}, "-e burn_in_tolerance=5 "),
    ],
)
def test_a_run_that_sees_less_clears_nothing_and_the_check_itself_does(world, memory, fault, grown, less, words):
    out_for(world, fault)
    world.ledger = {} if memory == "host" else world.ledger
    world.disks["n01"] = {} if memory == "history" else world.disks["n01"]
    world.faults["n01"].update(filter(None, [grown]))
    for mode in ("release", "repair"):
        assert state(world, mode, **less, repair_hosts="n01") in ("stuck", "ticket")
        assert (world.is_out("n01"), world.report["hosts"]["n01"]) == (True, "fail")
    shown = incident(world.report, RULE_OF[fault])
    assert (shown["state"], (words or "") in shown["command"]) == ("open", True)
    assert not words or any(shown["command"] in finding["fix"] for finding in world.report["findings"])
    world.faults["n01"].clear()
    assert incident(world.gate(loaded=NAMES), RULE_OF[fault])["state"] == "proof"
    assert state(world, repair_hosts="n01") == "released"


def test_a_lone_host_that_loses_a_chip_fails_until_it_returns_or_is_written_off(world):
    world.inventory = NAMES[:1]
    world.gate()
    world.faults["n01"].add("gone")
    world.gate(gate_rules=["link-down"])
    assert [findings(world.gate()).get("npu-missing") for __ in range(2)] == ["fail", "fail"]
    assert world.gate(gate_close=["n01"], gate_close_reason="sold")["verdict"] == world.gate()["verdict"] == "pass"


def test_two_slow_hosts_do_not_prove_each_other(world):
    world.faults["n02"].add("slow")
    out_for(world, "slow")
    assert state(world, loaded=NAMES[:2]) == "stuck"
    assert "enough speed of compute on NPU 1" in evidence(world.report, "burn-in-chip")


@pytest.mark.parametrize("lenience", [{"gate_waivers": [WAIVER]}, {"gate_severity": {"npu-health": "warn"}}])
def test_an_extra_variable_does_not_excuse_a_held_hosts_new_fault(world, lenience):
    out_for(world, "link")
    world.faults["n01"] = {"code"}
    assert (state(world, **lenience), state(world, **lenience, repair_hosts="n01")) == ("stuck", "released")


def test_a_pattern_lifts_a_persons_hold_only_if_it_has_set_it_or_gives_a_reason(world):
    def play(mode, pattern, **more):
        return state(world, mode, repair_hosts=pattern, **more)

    play("quarantine", "n01")
    assert (play("release", "*"), play("release", "*", repair_reason="done")) == ("out", "released")
    assert (play("quarantine", "n0[1]"), play("release", "n0[1]")) == ("out", "released")


def test_a_tickets_command_does_not_lift_a_persons_fence(world):
    world.play("quarantine", repair_hosts="n01", repair_chips=[0])
    world.gres["n01"], world.faults["n01"] = 1, {"link"}
    assert state(world, "repair") == "ticket"
    world.faults["n01"].clear()
    assert (state(world, repair_hosts="n01"), world.fenced("n01")) == ("released", [0])


def test_a_label_fails_while_a_waived_host_is_out_and_passes_behind_a_fence(world):
    def coverage():
        world.gate()
        return next(it for it in world.assessment.coverage() if "n01" in it["hosts"])

    out_for(world, "code")
    world.variables = {"gate_waivers": [WAIVER]}
    assert coverage()["blocked_by"] == ("npu-health",)
    world.variables = {}
    world.play("quarantine", repair_fence=True)
    assert (coverage()["blocked_by"], "npu-health" in coverage()["cleared"]) == ((), True)


def test_a_replaced_board_must_pass_the_check_too(world):
    out_for(world, "slow")
    world.boards["n01"], world.faults["n01"] = 1, set()
    assert (state(world), incident(world.report, "burn-in-chip")["serial"]) == ("stuck", "n01-0")
    assert state(world, repair_burn_in="release") == "released"
    assert "replaced" in incident(world.report, "burn-in-chip")["why"]


@pytest.mark.parametrize(
    "policy",
    [{"gate_waivers": [WAIVER]}, {"gate_severity": {"npu-health": "warn"}}, {"gate_skip_rules": ["npu-health"]}],
)
@pytest.mark.parametrize("less", [{}, {"probe_health": False}])
def test_a_policy_keeps_the_gate_green_and_only_a_person_puts_the_host_back(world, policy, less):
    out_for(world, "code")
    world.variables = {**policy, **less}
    assert (state(world), state(world, "repair"), world.report["verdict"]) == ("stuck", "stuck", "pass")
    assert (RELEASE_IT in world.run.orders["n01"].why, world.metrics["npufleet_gate_passed"]) == (True, "1")
    assert "npu-health" not in next(it for it in world.assessment.coverage() if "n01" in it["hosts"])["cleared"]
    assert state(world, repair_hosts="n01", repair_reason="jobs avoid it") == "released"
    assert world.disks["n01"]["quarantine"]["release"]["why"] == "jobs avoid it"
    assert [it["closed"]["why"] for it in world.ledger["n01"]["incidents"]] == ["jobs avoid it"]


def test_a_corrected_inventory_clears_the_gate_but_a_removed_expectation_does_not(world):
    world.variables = {"npufleet_expect": {"npu_count": 2}}
    world.faults["n01"].add("code")
    world.gate()
    out_for(world, "gone")
    world.variables = {}
    assert "it was found with npufleet_expect.npu_count" in evidence(world.gate(), "npu-count")
    world.variables = {"npufleet_expect": {"npu_count": 1}}
    assert (state(world), world.report["verdict"]) == ("stuck", "pass")
    assert {it["state"] for it in world.report["incidents"]} == {"inventory"}
    assert state(world, repair_hosts="n01") == "released"


@pytest.mark.parametrize("how", [{"gate_close": ["n01/burn-in-chip/1"]}, {"node_labels_forget": ["burn-in-chip"]}])
def test_a_person_closes_an_incident_and_must_still_name_the_host(world, how):
    out_for(world, "slow")
    assert incident(world.gate(**how, gate_close_reason="wrong test"), "burn-in-chip")["state"] == "person"
    assert (state(world), world.report["verdict"], state(world, repair_hosts="n01")) == ("stuck", "pass", "released")


def test_closing_what_is_live_or_mistyped_has_no_effect_and_is_told(world):
    world.faults["n01"].add("code")
    report = world.gate(gate_close=["n01", "n1/npu-health"], gate_close_reason="x")
    assert (report["verdict"], evidence(report, "declared-unused").count("names no incident")) == ("fail", 2)


def test_a_host_that_has_left_the_inventory_is_kept_and_does_not_count(world):
    world.faults["n01"].add("code")
    world.gate()
    world.inventory = NAMES[1:]
    assert (world.gate()["incidents"], world.metrics["npufleet_gate_passed"]) == ([], "1")
    world.inventory = NAMES
    assert world.gate(probe_health=False)["hosts"]["n01"] == "fail"


@pytest.mark.parametrize(
    "narrowing", [{"only": ["n03"]}, {"gate_rules": ["link-down"]}, {"gate_skip_rules": ["npu-health"]}]
)
def test_a_narrow_run_says_so_and_does_not_improve_the_metrics(world, narrowing):
    world.faults["n01"].add("code")
    world.gate()
    before = world.metrics
    report = world.gate(**narrowing)
    assert (report["verdict"], len(report["narrowed"]), world.metrics["npufleet_gate_limited"]) == ("pass", 1, "1")
    kept = [name for name in before if name.split("_")[2].startswith(("passed", "hosts", "affected", "open", "oldest"))]
    assert [world.metrics[name] for name in kept] == [before[name] for name in kept]
    world.faults["n01"].clear()
    world.gate(only=["n01"])
    assert world.metrics["npufleet_gate_passed"] == "1"


def test_older_facts_close_nothing_and_a_wrong_clock_keeps_nothing_open(world):
    world.faults["n01"].add("link")
    world.now += timedelta(days=40)
    world.gate()
    world.faults["n01"].clear()
    world.delay = timedelta(minutes=5)
    assert "these facts are older" in evidence(world.gate(), "link-down")
    world.now -= timedelta(days=40)
    assert world.gate()["verdict"] == "pass"


def test_a_persons_hold_and_a_ticket_end_only_by_name_and_outlive_the_disk_and_the_history(world, tmp_path):
    world.variables = {"npufleet_report_dir": str(tmp_path)}
    world.play("quarantine", repair_hosts="n02", repair_reason="technician inside")
    world.faults["n01"].add("link")
    assert state(world, "repair") == "ticket"
    write_report(world.run, False)
    world.faults["n01"].clear()
    for __ in range(2):
        assert [it.state for mode in ("release", "repair") for it in world.play(mode).values()] == ["ticket", "out"] * 2
        world.ledger, world.disks = {}, {name: {} for name in NAMES}
    assert (tmp_path / "tickets/n01.txt").read_text().endswith(f"{RELEASE_IT}\n")
    assert [it.state for it in world.play("release", repair_hosts="n01,n02").values()] == ["released"] * 2
    assert (write_report(world.run, False)["verdict"], list((tmp_path / "tickets").iterdir())) == ("pass", [])


def test_a_fault_that_keeps_coming_back_gets_a_ticket(world):
    def cycle():
        out_for(world, "link")
        world.faults["n01"].clear()
        return state(world, "repair")

    assert [cycle() for __ in range(3)] == ["released", "released", "ticket"]
    assert (state(world, repair_hosts="n01"), cycle()) == ("released", "released")


def test_without_a_scheduler_the_history_keeps_the_hold_of_a_host_that_is_off_and_counts_it(world):
    world.knows_nodes, world.off = False, {"n01"}
    assert state(world, "quarantine", repair_hosts="n01") == "out"
    assert state(world, "quarantine", repair_hosts="n01", repair_chips=[0]) == "stuck"
    world.off.clear()
    world.faults["n02"].add("code")
    assert world.play("quarantine", only=["n02"], repair_max_unavailable=1)["n02"].state == "stuck"
    assert findings(world.gate(only=["n01"])) == {"host-quarantined": "warn"}
    assert (state(world, "quarantine", only=["n01"]), state(world), world.is_out("n01")) == ("out", "out", True)


def test_the_breaker_of_four_hosts_takes_two_and_never_keeps_a_sound_one_out(world, tmp_path):
    world.variables = {"npufleet_report_dir": str(tmp_path)}
    for name, fault in zip(NAMES, ("code", "link", "mtu"), strict=False):
        world.faults[name].add(fault)
        orders = world.play("quarantine")
    assert [order.state for order in orders.values()] == ["out", "out", "stuck"]
    assert orders["n03"].why.startswith("the breaker has left it as it is, in service")
    tripped = world.disks["n04"]["breaker"] = world.run.breaker
    reset = f"npufleet.ascend.quarantine -e repair_reset_breaker={tripped['id']}"
    assert write_report(world.run, False)["summary"][1].endswith(reset)
    world.faults["n01"].clear()
    assert (state(world, "repair"), world.play("quarantine")["n03"].state) == ("released", "stuck")
    assert world.play("quarantine", repair_reset_breaker=tripped["id"])["n03"].state == "out"


@pytest.mark.parametrize("mode", ["quarantine", "repair"])
def test_a_fence_under_slurm_waits_for_gres_and_is_lifted_only_on_proof(world, mode):
    world.faults["n01"].add("code")
    assert (state(world, mode, repair_fence=True), world.fenced("n01")) == ("out", [1])
    assert "Slurm would hand out 2 NPUs, and 1 are not fenced" in world.play("release")["n01"].why
    world.gres["n01"] = 1
    assert (state(world), world.fenced("n01"), world.gate()["verdict"]) == ("released", [1], "pass")
    world.variables = {"gate_waivers": [WAIVER]}
    assert state(world) == "fenced"
    world.variables = {"probe_health": False}
    assert state(world, repair_hosts="n01") == "fenced"
    world.variables, world.faults["n01"] = {}, set()
    assert (state(world), world.fenced("n01")) == ("released", [])


def test_a_persons_fence_stays_when_the_node_resumes(world):
    world.play("quarantine", repair_hosts="n01", repair_chips=[0])
    world.gres["n01"] = 1
    assert (state(world), world.is_out("n01"), world.fenced("n01")) == ("released", False, [0])
    assert (state(world, repair_hosts="n01"), world.fenced("n01")) == ("released", [])


def test_a_fence_that_nothing_honours_takes_the_host_out(world):
    world.hands_out_chips, world.gres["n01"] = False, None
    world.faults["n01"].add("code")
    order = world.play("quarantine", repair_fence=True)["n01"]
    assert (order.state, "no CDI spec of ours" in order.why, world.fenced("n01")) == ("out", True, [])


def test_a_host_that_release_0_2_0_took_out_is_released_on_proof(world):
    record = json.loads((PROJECT / "tests/stored/quarantine-schema-1.json").read_text())
    world.now += timedelta(days=1)
    world.disks["n01"]["quarantine"], world.reasons["n01"] = {**record, "state": "out"}, "npu-health: An NPU reports"
    world.variables = {"probe_health": False}
    assert state(world) == "stuck"
    world.variables, world.faults["n01"] = {}, {"gone"}
    assert state(world) == "stuck"
    world.faults["n01"].clear()
    assert state(world) == "released"


@pytest.mark.parametrize(
    ("reason", "less", "ends"),
    [
        ("link-down: x", {}, "released"),
        ("link-down, fabric-ping: x", {}, "stuck"),
        ("link-down: x", {"gate_rules": ["link-down"]}, "stuck"),
        ("hccn-duplicate-address: x", {"only": NAMES[:3]}, "stuck"),
        ("hccn-duplicate-address, host-unprobed: x", {}, "released"),
        ("site-fan: x", {}, "stuck"),
        ("burn-in-chip: x", {}, "stuck"),
        ("burn-in-chip: x", {"repair_burn_in": "release"}, "released"),
    ],
)
@pytest.mark.parametrize("mode", ["release", "repair"])
def test_a_nodes_reason_alone_needs_proof_too(world, mode, reason, less, ends):
    world.reasons["n01"] = reason
    assert state(world, mode, **less) == ends
