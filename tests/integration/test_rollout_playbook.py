"""Rolls of configuration alone, on folder hosts."""

import json
import re

import pytest

from plugins.module_utils._slurm import nodes as slurm_nodes
from tests import support
from tests.integration.outputs import failed, recap, states, succeeded
from tests.lab import packages
from tests.lab.daemon import wait_for
from tests.lab.programs import NEWEST_CONTROLLER, VERSIONS
from tests.lab.ssh_host import start_fleet
from tests.support import NPU_SPEC

A2, A3 = ({"product": product, "cards": [0], "addressed": True} for product in ("A2", "A3"))
# The molecule scenarios roll with the hardware's health.
COMMON = {"rollout_targets": {"A2": {}, "A3": {}}, "rollout_drain": "none", "rollout_soak": 0, "probe_health": False}
# Each lock host costs three modules or more in a roll.
ONE_LOCK = {**COMMON, "rollout_lock_hosts": "n01"}
LOCK = "/var/lib/npufleet/rollout-lock.json"
JOURNAL = LOCK.replace("lock", "journal")
OFF = {"vars": {"ansible_connection": "ssh", "ansible_ssh_common_args": "-o ProxyCommand=false"}}


def extra(**variables):
    return "-e", json.dumps(variables)


def task_file(fleet, name, task):
    (fleet.folder / name).write_text(json.dumps([task]))
    return name


def logging(fleet, word):
    line = {"path": str(fleet.folder / "hooks.log"), "line": f"{{{{ inventory_hostname }}}} {word}", "create": True}
    return task_file(fleet, f"{word}.yml", {"ansible.builtin.lineinfile": line, "throttle": 1})


def test_check_mode_changes_nothing_and_a_blank_that_hides_a_value_is_refused(fleet_of):
    rows = {"n01": "row-1", "n02": "row-1", "n03": ""}
    fleet = fleet_of({name: {**A2, "vars": {"rollout_domain": row}} for name, row in rows.items()}, all=ONE_LOCK)
    before = [host.fingerprint() for host in fleet]
    limited = succeeded(fleet.play("rollout", "--check", "-e", "npufleet_hosts=n01")).stdout
    assert "This run splits the domain row-1: n02 not in this roll" in limited
    assert "This run may split the domain row-1: it leaves out n03" in limited
    failed(fleet.play("rollout", "--limit", "n01", "-e", "rollout_drain="), "rollout_drain is blank, which hides")
    assert [host.fingerprint() for host in fleet] == before


def test_a_second_roll_is_refused_and_a_dead_one_can_be_taken_over(fleet_of):
    targets = {"A2": {"settings": {"cdi_driver_mount": "minimal"}}}
    fleet = fleet_of({"n01": A2, "n02": A2, "n03": OFF}, all={**COMMON, "rollout_targets": targets})
    second = f"ansible-playbook -i {fleet.inventory} npufleet.ascend.rollout --limit n02"
    meddle = {
        "ansible.builtin.command": f"{{{{ ansible_playbook_python | dirname }}}}/{second}",
        "register": "second",
        "failed_when": "second.rc != 2 or 'holds this fleet' not in second.stdout",
    }
    hook = extra(rollout_before_tasks=task_file(fleet, "meddle.yml", meddle))
    assert fleet.play_until("Wait until the NPUs are idle", "rollout", "--limit", "n01", *hook)

    # As a controller elsewhere finds it.
    for host, path in ((fleet["n01"], LOCK), (fleet["n02"], LOCK), (fleet["n01"], JOURNAL)):
        host.write(path, host.read(path).replace("pid:[", "another:["))
    take_over = f"rollout_take_over={json.loads(fleet['n01'].read(LOCK))['id']}"
    failed(fleet.play("rollout", "--limit", "n01"), take_over)

    # The site's own tasks may use our roles, which then take the target's settings.
    remove = {"ansible.builtin.file": {"path": str(fleet["n01"].path(NPU_SPEC)), "state": "absent"}}
    write_again = {"ansible.builtin.include_role": {"name": "npufleet.ascend.cdi"}}
    hook = extra(rollout_after_tasks=task_file(fleet, "cdi.yml", {"block": [remove, write_again]}))
    resumed = succeeded(fleet.play("rollout", "--limit", "n01", "-e", take_over, *hook)).stdout
    assert "canary resumed" in resumed
    assert re.search(r"TASK \[npufleet.ascend.cdi : Write the NPU spec.*\nchanged: \[n01\]", resumed), resumed
    mounts = [mount["hostPath"] for mount in support.spec_of(fleet["n01"])["containerEdits"]["mounts"]]
    assert "/usr/local/Ascend/driver/lib64" in mounts
    assert [(host.path(NPU_SPEC).exists(), host.path(LOCK).exists()) for host in fleet] == [
        (True, False),
        (False, False),
        (False, False),
    ]


def test_a_failed_canary_is_put_back_and_stops_only_its_generation(fleet_of):
    settings = {"hccn_ports": [{"physical_id": 0, "address": "10.30.0.9/24", "mtu": 4200}]}
    fleet = fleet_of({"n03": A3, "n01": A2, "n02": A2}, all=COMMON)
    fleet.set_variables("n01", {"rollout_targets": {"A2": {"settings": settings}}})
    refuse = {"ansible.builtin.fail": {"msg": "{{ '{{ 6 * 7 }}' }} is too slow"}, "when": "inventory_hostname == 'n01'"}
    ports, untouched = fleet["n01"].ports(), fleet["n02"].fingerprint()
    variables = extra(
        rollout_max_failed="1",
        rollout_max_unavailable="2",
        rollout_rollback="true",
        rollout_lock_hosts="n01, n03",
        rollout_after_tasks=task_file(fleet, "refuse.yml", refuse),
    )
    # The newest ansible-core is the strictest with conditions, also with those that only a failure reaches.
    result = fleet.play("rollout", *variables, tools=NEWEST_CONTROLLER)
    failed(result, "Roll INCOMPLETE", "the canary of A2 failed")
    assert recap(result, "failed") == {"n01": 1, "n02": 0, "n03": 0}
    assert result.stdout.rpartition("fatal: ")[2].startswith("[n01]")
    assert states(fleet) == {"n01": "failed", "n02": "not-reached", "n03": "done"}
    outcome = fleet.saved("rollout-report")["hosts"]["n01"]
    assert (outcome["reason"], outcome["rollback"]) == ("{{ 6 * 7 }} is too slow", "rolled back")
    assert (fleet["n01"].ports(), fleet["n01"].path(NPU_SPEC).exists()) == (ports, False)
    assert fleet["n02"].fingerprint() == untouched


@pytest.mark.parametrize("version", VERSIONS)
def test_the_role_alone_keeps_the_order_of_waves_and_hooks(fleet_of, version):
    tools, python = VERSIONS[version]
    fleet = fleet_of({"n01": A2, "n02": A3}, all={**ONE_LOCK, "ansible_python_interpreter": str(python)})
    steps = ("drain", "before", "after", "release")
    variables = {
        **{f"rollout_{word}_tasks": logging(fleet, word) for word in steps},
        "rollout_drain": "tasks",
        "rollout_order": "A3",
        "rollout_soak": "1",
        "rollout_targets": {"A2": {"settings": {"cdi_driver_mount": "minimal"}}, "A3": {}},
    }
    play = [{"hosts": "all", "gather_facts": False, "roles": ["npufleet.ascend.rollout"]}]
    succeeded(fleet.play(play, *extra(**variables), tools=tools))
    expected = [f"{name} {word}" for name in ("n02", "n01") for word in steps]
    assert (fleet.folder / "hooks.log").read_text().splitlines() == expected
    assert set(recap(succeeded(fleet.play("rollout", *extra(**variables), tools=tools))).values()) == {0}
    succeeded(fleet.play("gate", *extra(**variables, probe_use_targets=True), tools=tools))


@pytest.mark.root
@pytest.mark.parametrize("version", VERSIONS)
def test_a_package_survives_a_dropped_connection(fleet_of, tmp_path, version):
    tools, python = VERSIONS[version]
    fleet = start_fleet(fleet_of({"n01": A2}, all={**COMMON, "ansible_python_interpreter": str(python)}))
    host, (driver, firmware) = fleet["n01"], packages.newer(tmp_path, "A2").values()
    host.misbehave("installer", "drop-ssh", seconds=2)
    play = [{"hosts": "all", "gather_facts": False, "roles": ["npufleet.ascend.driver"]}]
    declared = extra(**{f"driver_{key}": value for key, value in driver.items()}, driver_allow_reboot=True)
    options = {"tools": tools, "ANSIBLE_PIPELINING": str(version == "newest")}

    assert "driver: 24.1.rc3 -> 25.2.0" in succeeded(fleet.play(play, *declared, "--check", "--diff", **options)).stdout
    assert host.events() == []
    assert "waiting for the host, which is unreachable" in succeeded(fleet.play(play, *declared, **options)).stdout
    assert recap(succeeded(fleet.play(play, *declared, **options))) == {"n01": 0}
    targets = extra(rollout_targets={"A2": {"driver": driver, "firmware": firmware}}, rollout_allow_reboot=True)
    succeeded(fleet.play("rollout", *targets, **options))
    assert host.history() == ["install driver 25.2.0", "reboot", f"install firmware {firmware['version']}", "reboot"]


@pytest.mark.root
def test_slurm_nodes_that_someone_else_has_taken_out_keep_their_state_and_reason(fleet_of):
    fleet = fleet_of({"head": {}})
    slurm, runner = fleet.slurm.start(["n01", "n02"]), support.runner(fleet["head"])
    slurm.run("scontrol", "update", "NodeName=n01", "State=DOWN", "Reason=bad PSU")
    slurm.run("scontrol", "update", "NodeName=n02", "State=DRAIN", "Reason=bad DIMM")
    before = slurm.states()
    slurm_nodes.update(runner, {"n01": "wave 1", "n02": "wave 1"}, [], [], check_mode=False)
    slurm_nodes.update(runner, {}, ["n01", "n02"], [], check_mode=False)
    assert slurm.states() == before


@pytest.mark.root
def test_a_slurm_node_in_a_maintenance_reservation_is_drained_and_put_back(fleet_of):
    fleet = fleet_of({"head": {}})
    slurm, runner = fleet.slurm.start(["n01", "n02"]), support.runner(fleet["head"])
    slurm.run("scontrol", "update", "NodeName=n02", "State=FAIL", "Reason=bad DIMM")
    reservation = ("StartTime=now", "Duration=60", "Users=root", "Flags=MAINT,IGNORE_JOBS", "Nodes=n01,n02")
    slurm.run("scontrol", "create", "reservation", *reservation)
    wait_for(lambda: slurm.states()["n01"][0] == "maint")
    before = slurm.states()

    def seen(drain=(), resume=()):
        nodes = slurm_nodes.update(runner, dict.fromkeys(drain, "wave 1"), resume, [], check_mode=False)["nodes"]
        return [(node["in_service"], node["ours"]) for node in nodes.values()]

    assert seen() == [(True, False), (False, False)]
    assert seen(drain=before) == [(False, True), (False, False)]
    seen(resume=before)
    wait_for(lambda: slurm.states() == before)


@pytest.mark.root
def test_a_packages_address_stays_out_of_the_most_verbose_log(fleet_of):
    driver = {"version": "25.2.0", "package": "file:///gone/driver.run?token=hunter2", "checksum": "ab" * 32}
    own = {"rollout_targets": {"A2": {"driver": driver}}, "rollout_allow_reboot": True}
    patched = {**A2, "faults": {"file": ["/usr/local/Ascend/driver/livepatch/livepatch_install.info", "sph1"]}}
    fleet = start_fleet(fleet_of({"n01": patched}, all={**COMMON, **own, "driver_allow_removal": True}))
    result = failed(fleet.play("rollout", "-vvvv"), "cannot stage driver.run")
    assert "n01: the driver's installer removes the live patch sph1" in fleet.saved("rollout-plan")["notes"]
    assert "hunter2" not in result.stdout + json.dumps(fleet.saved("rollout-report"))
