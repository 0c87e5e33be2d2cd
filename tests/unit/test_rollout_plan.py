import json
import re

import pytest

from plugins.module_utils._host.errors import Refusal
from plugins.module_utils._host.files import HostFiles
from plugins.module_utils._rollout import journal as stored_journal
from plugins.module_utils._rollout.journal import Step
from plugins.plugin_utils._converge.pending import pending
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._fleet.settings import options
from plugins.plugin_utils._rollout import locks, preflight
from plugins.plugin_utils._rollout.domains import domains_of
from plugins.plugin_utils._rollout.drains.catalogue import DRAINS
from plugins.plugin_utils._rollout.drains.scheduler import Node, Reach, Scheduler
from plugins.plugin_utils._rollout.journal import advanced, failed, next_step
from plugins.plugin_utils._rollout.plan import build_plan, differences, removal_notes
from plugins.plugin_utils._rollout.report import plan_summary
from plugins.plugin_utils._rollout.roll import begin
from plugins.plugin_utils._rollout.running_wave import RunningWave, work_left
from plugins.plugin_utils._rollout.survey import RollSubject
from plugins.plugin_utils._rollout.targets import parse_targets
from plugins.plugin_utils._rollout.turn import TURNS
from tests import support
from tests.lab import faults, packages
from tests.support import PROJECT, EverySetting, probe, settings_from

pytestmark = pytest.mark.slow

SUM = "ab" * 32
DRIVER = "Ascend-hdk-910b-npu-driver_25.2.0_linux-aarch64.run"


def settings(**variables):
    return settings_from({"rollout_max_unavailable": 3, **variables}, EverySetting)


def subject(lab_host, target=None, variables=None, **known):
    host = probe(lab_host, **(variables or {}))
    return RollSubject(host, parse_targets({"A2": target or {}, "A5": {}}).get(host.npu["generation"]), **known)


def plan_of(*subjects, approved=None, **variables):
    return build_plan(subjects, settings(**variables), approved)[0]


def roll_of(*subjects, held=None, **variables):
    own = settings(**variables)
    plan, records = build_plan(subjects, own)
    roll = begin(plan, subjects, own, locks.new_lock(["n01"], []), held or {})
    for turn in roll.turns(subjects, records):
        turn.save()
    return roll


def noted(earlier, step, lab_host):
    """The journal that the last roll_of would write, and whether it starts afresh."""
    return advanced(earlier, Step(step), TURNS.get(lab_host.name).heading, probe(lab_host))


def left_at(step, lab_host):
    roll_of(subject(lab_host))
    return noted(None, step, lab_host)[0]


def admitted(*subjects, scheduler=Scheduler, **variables):
    """The planned wave of the last subject, as if those before it had passed."""
    roll = roll_of(*subjects, **variables)
    for planned in roll.plan["waves"]:
        if subjects[-1].host.name in planned["hosts"]:
            break
        roll.lineup.note_end(planned, has_passed=True, timed_out=[])
    wave = RunningWave(roll, scheduler(roll.settings, None))
    wave.admit({"n01": {"lock": roll.lock}}, planned["hosts"])
    return wave


def converged(lab_host):
    support.write_cdi(lab_host)
    support.write_transport(lab_host)
    return lab_host


@pytest.fixture
def a2(lab):
    return lambda name="n01", **more: lab("A2", name, cards=[0, 1], addressed=True, **more)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"A4": {}}, "'A4' is not a generation"),
        ({"A2": {}, "a2": {}}, "names A2 twice"),
        ("A2", "not a map of generations"),
        ({"A2": "25.2.0"}, "A2: it takes a map of driver"),
        ({"A2": {"drivers": {}}}, "drivers"),
        ({"A2": {"driver": {"version": "25.2.0", "package": DRIVER}}}, "needs a version and a checksum"),
        ({"A2": {"driver": {"version": "25.2.0", "package": DRIVER, "checksum": "md5:" + SUM}}}, "not a SHA-256"),
        (
            {"A2": {"driver": {"version": 25.20, "package": DRIVER, "checksum": SUM}}},
            "25.2.0 by its name, not driver 25.2",
        ),
        (
            {"A2": {"firmware": {"version": "25.2.0", "package": DRIVER, "checksum": SUM}}},
            "is driver 25.2.0 by its name",
        ),
        ({"A2": {"driver": {"version": "1", "package": "a.zip", "checksum": SUM}}}, "not one of the vendor's .run"),
        ({"A2": {"settings": {"cdi_driver_mounts": "tree"}}}, "Is it cdi_driver_mount?"),
        ({"A2": {"settings": {"cdi_driver_mount": "all"}}}, "cdi_driver_mount must be one of"),
        ({"A2": {"settings": {"driver_allow_reboot": True}}}, "cannot hold driver_allow_reboot"),
    ],
)
def test_a_wrong_target_is_refused_by_its_cause(given, cause):
    with pytest.raises(Refusal, match=re.escape(cause)):
        parse_targets(given)


def test_targets_may_be_typed_loosely():
    typed = {"driver": {"version": "25.2.0 ", "package": f" {DRIVER}", "checksum": f"{SUM.upper()}  {DRIVER}\n"}}
    clean = {"driver": {"version": "25.2.0", "package": DRIVER, "checksum": f"sha256:{SUM}"}}
    loose = parse_targets(json.dumps({"a2": typed, 310: None}))
    assert (loose["A2"].packages, loose["310"].packages) == (parse_targets({"A2": clean})["A2"].packages, [])


def test_each_host_is_sorted_by_what_the_probe_finds(a2, lab):
    plan = plan_of(
        subject(a2("n01")),
        subject(converged(a2("n02"))),
        subject(a2("n03", planted={"alarm": 1})),
        subject(lab("310P", "n04", cards=[0])),
        RollSubject(Host("n05", failure="unreachable: no route")),
        subject(lab("A5", "n06", {"old_ranktable": True}, cards=[0])),
        subject(lab("A5", "n07", {"old_ranktable": True}, cards=[0]), variables={"ranktable_quarantine": True}),
        subject(a2("n08"), node=Node("n08", in_service=False, state="NotReady")),
        subject(a2("n09"), node=Node("n09", in_service=False, is_held=True)),
        rollout_max_unavailable=6,
        rollout_order="a5",
    )
    statuses = ["due", "at-target", "held", "no-target", "unreachable", "held", "due", "held", "due"]
    assert [record["status"] for record in plan["hosts"].values()] == statuses
    assert [plan["hosts"][name]["reason"].split(":")[0] for name in ("n03", "n06")] == [
        "npu-health",
        "ranktable-generation",
    ]
    assert plan["down"] == ["n03", "n05", "n06", "n08", "n09"]
    assert [(wave["generation"], wave["hosts"]) for wave in plan["waves"]] == [
        ("A5", ["n07"]),
        ("A2", ["n01"]),
        ("A2", ["n09"]),
    ]
    assert plan["notes"] == ["n09: cordoned or drained by someone else, and stays so"]


def test_hosts_that_are_down_can_use_up_the_budget(a2):
    with pytest.raises(Refusal, match="allows 1 host, with 1 down already:\nn02: npu-health"):
        plan_of(subject(a2()), subject(a2("n02", planted={"alarm": 0})), rollout_max_unavailable="10%")


def test_a_host_without_a_driver_gets_the_driver_first(a2, tmp_path):
    target = packages.newer(tmp_path, "A2")
    plan = plan_of(subject(a2(planted={"no_driver": True}), target), subject(a2("n02"), target))
    assert [(one["status"], one["work"][:2]) for one in plan["hosts"].values()] == [
        ("due", ["driver", "firmware"]),
        ("due", ["firmware", "driver"]),
    ]


def test_the_plan_names_what_an_installer_removes(a2, tmp_path):
    target = packages.newer(tmp_path, "A2")
    targets = {"n01": target, "n02": target, "n03": {"firmware": target["firmware"]}}
    subjects = [subject(a2(name), own, removals=["UBEngine-mgmt"]) for name, own in targets.items()]
    assert removal_notes(subjects, plan_of(*subjects), {"n02"}) == (
        ["n01: the driver's installer removes UBEngine-mgmt; allow it with driver_allow_removal"],
        ["n02: the driver's installer removes UBEngine-mgmt"],
    )


def test_a_version_without_a_package_rolls_the_configuration_alone(a2):
    plan = plan_of(subject(a2(), {"driver": {"version": "25.2.0"}}))
    assert plan["hosts"]["n01"]["work"] == ["cdi", "transport"]
    assert plan["notes"] == ["n01: the driver stays 24.1.rc3, as 25.2.0 has no package"]


def test_packages_are_checked_before_any_host_is_touched(a2, tmp_path):
    host, good = a2(), packages.build(tmp_path, "A2", "driver", "25.2.0")
    foreign = "aarch64" if "x86" in good["package"] else "x86_64"
    for driver, variables, limits, cause in (
        ({**good, "checksum": SUM}, {}, {}, f"has the checksum {good['checksum']}, not sha256:{SUM}"),
        ({**good, "package": f"{tmp_path}/gone.run"}, {}, {}, "there is no file"),
        (packages.build(tmp_path, "A3", "driver", "25.2.0"), {}, {}, "is for A3, and the host is A2"),
        (packages.build(tmp_path, "A2", "driver", "25.2.0", architecture=foreign), {}, {}, f"is for {foreign}"),
        (good, {"npufleet_expect": {"driver_version": "24.1.rc3"}}, {}, "npufleet_expect asks for driver 24.1.rc3"),
        (good, {}, {"rollout_rollback": True}, "needs driver 24.1.rc3 among rollback_drivers"),
    ):
        with pytest.raises(Refusal, match=re.escape(cause)):
            plan_of(subject(host, {"driver": driver}, variables), **limits)


def test_a_packages_address_stays_out_of_the_plan(a2):
    driver = {"version": "25.2.0", "package": "https://me:hunter2@repo.example/driver.run?t=hunter2", "checksum": SUM}
    assert "hunter2" not in json.dumps([roll_of(subject(a2(), {"driver": driver})), TURNS.get("n01")], default=vars)


def test_the_digest_follows_the_fleet_and_the_limits_but_not_the_jobs(a2):
    one, other = a2(), a2("n02")
    first = plan_of(subject(one), subject(other))
    faults.plant(one, {"busy_npu": 0})
    assert plan_of(subject(other), subject(one), rollout_allow_reboot=True)["digest"] == first["digest"]
    changed = [
        plan_of(subject(one)),
        plan_of(subject(one), subject(other, domain="row-2")),
        plan_of(subject(one), subject(other, variables={"cdi_driver_mount": "minimal"})),
        plan_of(subject(one), subject(other), rollout_max_unavailable=2),
    ]
    faults.plant(other, {"driver": "24.1.0"})
    changed.append(plan_of(subject(one), subject(other)))
    assert len({plan["digest"] for plan in (first, *changed)}) == 6
    assert [differences(first["hosts"], plan["hosts"]) for plan in changed] == [
        ["n02: gone"],
        ["n02: other domain"],
        ["n02: other target"],
        ["the order, the limits or the way to drain"],
        ["n02: other versions"],
    ]


def test_an_approval_outlasts_the_rolls_own_changes_but_no_others(a2):
    one, other = a2(), a2("n02")
    roll = roll_of(subject(one), subject(other))
    approved = roll.plan["digest"]
    halfway = noted(None, "converge", one)[0]
    done = noted(halfway, "done", one)[0]
    support.write_cdi(one)
    resumed = plan_of(subject(one, journal=halfway), subject(other), approved=approved)
    assert (resumed["digest"], resumed["waves"][0]["resumed"]) == (approved, True)
    converged(one)
    assert plan_of(subject(one, journal=done), subject(other), approved=approved)["digest"] == approved
    one.remove(support.NPU_SPEC)
    assert plan_of(subject(one, journal=done), subject(other), approved=approved)["digest"] != approved


def test_a_journal_never_goes_back_to_untouched_and_keeps_the_first_state(a2):
    host = a2()
    first = failed(left_at("install", host), "a reason")
    faults.plant(host, {"driver": "25.2.0"})
    roll_of(subject(host, journal=first))
    again, is_new = noted(first, "stage", host)
    assert (again["step"], again["state"], again["before"], is_new) == ("install", "running", first["before"], False)
    assert noted({**first, "step": "soak"}, "stage", host)[0]["step"] == "converge"
    assert noted({**first, "step": "done"}, "stage", host)[0]["before"]["versions"]["driver"] == "25.2.0"


def test_a_journal_of_schema_1_is_resumed(a2):
    host = a2()
    host.write(stored_journal.PATH, (PROJECT / "tests/stored/rollout-journal-schema-1.json").read_text())
    journal = stored_journal.read(HostFiles(str(host.root)))
    roll = roll_of(subject(host, journal=journal))
    assert roll.plan["waves"] == [
        {"generation": "A2", "domain": None, "hosts": ["n01"], "canary": True, "resumed": True}
    ]
    assert noted(journal, "stage", host)[0]["before"]["versions"]["driver"] == "24.1.rc3"


def test_a_host_that_vanished_with_a_dead_roll_counts_as_failed(a2):
    subjects = subject(a2()), RollSubject(Host("n02", failure="unreachable"))
    assert roll_of(*subjects).stopped is None
    assert roll_of(*subjects, held={"n01": locks.new_lock(["n01"], ["n02"])}).stopped is None
    assert roll_of(*subjects, held={"n01": locks.new_lock(["n01"], [])}).stopped.startswith("n02 failed")


def test_a_wave_shrinks_when_other_hosts_go_down(a2):
    class Cluster(Scheduler):
        knows_nodes = True

        def nodes(self):
            return {f"n{number}": Node(f"n{number}", in_service=number not in down) for number in range(4)}

    roll = roll_of(
        *(subject(a2(f"n{n}"), node=Node(f"n{n}", True)) for n in range(4)),
        rollout_max_unavailable=2,
        rollout_drain_timeout=0,
    )
    roll.lineup.note_end(roll.plan["waves"][0], has_passed=True, timed_out=[])
    wave, among = RunningWave(roll, Cluster(roll.settings, None)), ["n1", "n2"]
    answers, down = {"n01": {"lock": roll.lock}}, {0, 3}
    with pytest.raises(Refusal, match="no room in rollout_max_unavailable, with n0, n3 down"):
        wave.admit(answers, among)
    down = {3}
    assert wave.admit(answers, among) == ["n1"]
    with pytest.raises(Refusal, match="holds this fleet"):
        wave.admit({**answers, "n1": {"lock": locks.new_lock(["n1"], [])}}, among)


def test_a_lock_lives_until_its_process_or_most_of_its_hosts_say_otherwise():
    lock = locks.new_lock(["a", "b", "c"], [])
    everywhere = dict.fromkeys("abc", lock)
    gone = {**lock, "pid": 2**22 + 1}
    assert locks.rivals(everywhere, [], [None]) == [lock] * 3
    assert locks.rivals({"a": lock, "b": None}, [], []) == [lock]
    assert locks.rivals({"a": lock, "b": None, "c": None}, [], []) == []
    assert locks.rivals(everywhere, [], [lock["id"]]) == []
    assert locks.rivals({"a": gone}, [], []) == []
    assert locks.rivals({"a": {**gone, "place": "another machine"}}, [], []) != []
    assert locks.rivals({"x": None}, [{"state": "running", "roll": lock}, {"state": "done", "roll": gone}], []) == [
        lock
    ]


def test_a_domain_is_the_variable_else_the_super_pod_else_the_leaf(lab, a2):
    built = [lab("A3", "n01", cards=[0], super_pod=4), a2("n02", rack="r2-"), a2("n03"), lab("310P", "n04", cards=[0])]
    hosts, declared = list(map(probe, built)), {"n01": None, "n02": None, "n03": "row-9", "n04": None}
    found = {by: list(domains_of(hosts, declared, by).values()) for by in ("auto", "super_pod", "leaf", "none")}
    assert found == {
        "auto": ["a3-sp-4", "r2-leaf-0", "row-9", None],
        "super_pod": ["a3-sp-4", None, "row-9", None],
        "leaf": ["leaf-0", "r2-leaf-0", "row-9", None],
        "none": [None, None, "row-9", None],
    }


def test_variables_that_a_roll_cannot_honour_are_refused():
    def check(*variables):
        hosts = {f"n{n}": settings(rollout_targets={"A2": {}}, **own) for n, own in enumerate(variables)}
        shared = preflight.fleet_settings(hosts, hosts.values())
        DRAINS[shared["rollout_drain"] or "none"](shared, Reach(None, None, None, {"head": {}})).check()
        return shared

    assert check({"rollout_domain": "a"}, {"rollout_domain": "b"})["rollout_labels"] is False
    for variables, cause in (
        (({}, {"rollout_soak": 5}), "rollout_soak differs between n0 and n1"),
        (({"rollout_drain": "slurm"},), "Set npufleet_slurm_host"),
        (({"rollout_drain": "tasks"},), "needs rollout_drain_tasks and rollout_release_tasks"),
        (({"rollout_drain": "none", "rollout_stop_daemonsets": "a/b"},), "needs rollout_drain: kubernetes"),
        (({"rollout_after_tasks": "gone.yml"},), "rollout_after_tasks: there is no file"),
    ):
        with pytest.raises(Refusal, match=cause):
            check(*variables)


@pytest.mark.parametrize(
    ("planted", "variables", "roles"),
    [
        ({}, {}, []),
        ({"busy_npu": 0}, {}, []),
        ({}, {"hccn_defaults": {"mtu": 4200}}, ["hccn"]),
        ({"stale_address": 1}, {"hccn_mend_file": True}, ["hccn"]),
        ({}, {"cdi_driver_mount": "minimal"}, ["cdi"]),
        ({}, {"cdi_state": "absent"}, ["cdi"]),
        ({"missing": support.NPU_SPEC}, {}, ["cdi"]),
        ({"missing": support.RDMA_SPEC}, {}, ["transport"]),
        ({"missing": "/etc/npufleet/MultiQpSrcPort.cfg"}, {}, ["transport"]),
        ({"missing": "/etc/npufleet/transport-state.json"}, {}, ["transport"]),
        ({}, {"transport_devices": ["mlx5_0"]}, ["transport"]),
        ({}, {"transport_source_ports": 2}, ["transport"]),
    ],
)
def test_the_pending_roles_are_those_whose_writers_would_change_the_host(a2, planted, variables, roles):
    host = converged(a2(hcas=2))
    faults.plant(host, planted)
    assert pending(probe(host, **variables)) == roles
    before = host.fingerprint()
    support.write_cdi(host, **variables)
    support.write_transport(host, **variables)
    assert (host.fingerprint() != before) == bool({"cdi", "transport"} & set(roles))


def test_a_host_whose_npus_an_earlier_roll_has_lost_counts_as_failed(a2, lab):
    one = a2()
    journal = failed(left_at("install", one), "waited for NPU 0")
    roll = roll_of(subject(lab(None, "bare"), journal=journal), subject(a2("n02")))
    assert (roll.plan["hosts"]["bare"]["status"], roll.plan["down"]) == ("held", ["bare"])
    assert roll.stopped.startswith("bare failed")


def test_resumed_hosts_get_a_canary_if_their_target_has_changed(a2, tmp_path):
    hosts = [a2(f"n{number}") for number in range(3)]
    roll_of(*map(subject, hosts))
    journals = {host: failed(noted(None, "drain", host)[0], "a reason") for host in hosts[1:]}

    def waves(target):
        plan = plan_of(*(subject(host, target, journal=journal) for host, journal in journals.items()))
        return [(wave["hosts"], wave["canary"]) for wave in plan["waves"]]

    assert waves({}) == [(["n1", "n2"], False)]
    assert waves(packages.newer(tmp_path, "A2")) == [(["n1"], True), (["n2"], False)]


def test_a_host_that_broke_after_its_gate_is_gated_again(a2):
    host = a2()
    journal, target = left_at("release", host), subject(host).target
    assert next_step(journal, "another", probe(converged(host)), target) is Step.RELEASE
    faults.plant(host, {"alarm": 0})
    assert next_step(journal, "another", probe(host), target) is Step.STAGE


def test_a_turn_fails_a_node_that_went_down_and_a_change_that_was_skipped(a2):
    class Cluster(Scheduler):
        def nodes(self):
            return {"n01": Node("n01", in_service=False, state="down bad PSU")}

    host = a2()
    one = subject(host, node=Node("n01", True))
    wave, targets = admitted(one, scheduler=Cluster), {"n01": one.target}
    turn = TURNS.get("n01")
    assert (wave.going(turn.step), turn.failure[:24]) == ([], "its node is down bad PSU")
    assert work_left([one.host], targets) == {"n01": "its change has left work undone: cdi, transport"}
    assert work_left([probe(converged(host))], targets) == {}


def test_faulty_hosts_count_against_the_budget_whatever_their_target(a2, lab):
    subjects = [
        *(subject(a2(f"n{number}")) for number in range(4)),
        subject(converged(a2("n04", planted={"alarm": 0}))),
        subject(lab("310P", "other", {"alarm": 0}, cards=[0])),
        subject(lab("310P", "never-converged", cards=[0])),
        subject(lab(None, "login")),
    ]
    with pytest.raises(Refusal, match="allows 2 hosts, with 2 down already:\nn04: npu-health"):
        plan_of(*subjects, rollout_max_unavailable=2)
    plan = plan_of(*subjects)
    assert [plan["hosts"][name]["status"] for name in plan["down"]] == ["at-target", "no-target"]
    assert [len(wave["hosts"]) for wave in plan["waves"]] == [1] * 4
    assert "n04: at its target, but counts as down: npu-health" in "\n".join(plan_summary(plan, "plan.json"))


@pytest.mark.parametrize("planted", [{}, {"no_driver": True}])
def test_a_host_that_the_roll_cannot_fix_is_held(a2, tmp_path, planted):
    needs = {"npufleet_expect": {"containers": True}}
    plan = plan_of(subject(a2(planted=planted), packages.newer(tmp_path, "A2"), needs))
    assert (plan["waves"], plan["hosts"]["n01"]["status"]) == ([], "held")
    assert plan["hosts"]["n01"]["reason"].startswith("container-runtime")


# As release 0.1.0 computes them.
@pytest.mark.parametrize(
    ("variables", "digest"),
    [
        ({}, "6ce288bab3ba17d8"),
        ({"hccn_ports": [{"physical_id": 0, "address": "10.30.0.9/24"}]}, "1c5b67bb547c3592"),
        ({"hccn_defaults": {"mtu": 4200}}, "2a218fc0d350721d"),
        ({"cdi_extra_mounts": [{"host_path": "/data"}]}, "8c5b7851dc12dba0"),
        ({"ranktable_jobs": [{"dest": "/t.json", "hosts": ["n01"]}]}, "ce469a2225e47b54"),
        ({"transport_devices": ["mlx5_0"]}, "2df9732e1da7fac3"),
    ],
)
def test_a_target_keeps_its_digest_until_a_later_variable_is_set(a2, variables, digest):
    host = a2()
    same, other = (
        plan_of(subject(host, variables={**variables, **more}))["hosts"]["n01"]["target"]
        for more in ({}, {"hccn_allow_split": True})
    )
    assert (same[:23], other == same) == (f"sha256:{digest}", False)


def test_a_lock_host_that_returns_with_an_old_lock_does_not_stop_the_roll():
    own, old = (locks.new_lock(["a", "b", "c"], []) for _ in range(2))

    def results(*held):
        return {name: {"lock": lock} if lock else {"failure": "off"} for name, lock in zip("abc", held, strict=True)}

    locks.require_own(own, results(own, own, old))
    locks.require_own(own, results(None, None, own))
    for held in ((own, old, old), (own, old, None), (None, None, {**old, "pid": 2**22 + 1})):
        with pytest.raises(Refusal, match=f"The roll {old['id']}"):
            locks.require_own(own, results(*held))
    with pytest.raises(Refusal, match=r"No host can keep the lock \(a: off; b: off"):
        locks.require_own(own, results(None, None, None))


def test_each_choice_of_drain_has_its_class():
    assert list(DRAINS) == options(("rollout",))["rollout_drain"]["choices"]


def test_the_lock_is_found_when_the_inventory_has_changed():
    old, new = ([f"{letter}{number:02}" for number in range(1, 65)] for letter in "na")
    lock = locks.new_lock(locks.lock_hosts([], old), [])
    keepers = set(lock["lock_hosts"])
    assert (len(keepers), keepers > set(old[:3])) == (6, True)
    for changed in (old[3:], old[16:], old[:8], [*old, *new[:16]]):
        assert keepers & set(locks.lock_hosts([], changed))
    assert keepers - {"n01"} < set(locks.lock_hosts([], [*old[1:], *new], [lock]))
    assert "n01" not in locks.lock_hosts([], old[1:], [lock])
    assert locks.lock_hosts(["n09"], old) == ["n09"]
    with pytest.raises(Refusal, match="rollout_lock_hosts: the inventory has no a01"):
        locks.lock_hosts(["a01"], old)
