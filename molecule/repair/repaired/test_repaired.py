"""One fleet, first under Slurm and then under Kubernetes."""

import json

from tests.integration.outputs import failed, succeeded
from tests.lab import faults, observer
from tests.lab.programs import BUNDLED_COLLECTIONS


def play(fleet, playbook, drain, **variables):
    given = json.dumps({"npufleet_hosts": "n0*", "rollout_drain": drain, **variables})
    path = f"{fleet.folder}/collections:{BUNDLED_COLLECTIONS}"
    return fleet.play(playbook, "-e", given, ANSIBLE_COLLECTIONS_PATH=path)


def out_at_resets(host, changes):
    resets = (when for when, text in host.events() if text == "reset 0")
    return [host.name in observer.out_at(changes, when) for when in resets]


def test_a_reset_cures_one_chip_and_the_other_stays_out_with_the_slow_port(fleet):
    failed(play(fleet, "repair", "slurm", repair_burn_in="all"), "Repair: 2 ticket, 1 released")
    nodes, changes = fleet.slurm.states(), observer.slurm_changes(fleet.slurm)
    assert [state for state, _ in nodes.values()] == ["drained", "idle", "drained", "idle"]
    assert nodes["n01"][1].startswith("npufleet-quarantine: ticket, burn-in-port: A port is slow under load (port 0")
    assert [out_at_resets(fleet[name], changes) for name in nodes] == [[], [True], [True, True], []]
    assert set().union(*(out for _, out in observer.moments(changes))) == {"n01", "n02", "n03"}
    ticket = (fleet.folder / "npufleet-report/tickets/n03.txt").read_text()
    assert (ticket.count("reset (NPU 0): done"), "serial 1023B0000300, slot 0" in ticket) == (2, True)


def test_a_fault_on_half_the_fleet_stops_all_until_a_person_resets_the_breaker(fleet):
    watch = observer.NodeWatch(fleet.cluster)
    faults.plant(fleet["n02"], {"alarm": 0})
    faults.plant(fleet["n04"], {"alarm": 0})
    failed(play(fleet, "quarantine", "kubernetes"), "one cause hits 2 hosts (n02, n04)")
    breaker = json.loads(fleet["head"].read("/var/lib/npufleet/repair-breaker.json"))
    assert watch.changes == []

    succeeded(play(fleet, "repair", "kubernetes", npufleet_hosts="n04", repair_reset_breaker=breaker["id"]))
    assert [change[1:] for change in watch.changes] == [("n04", True), ("n04", False)]
    assert out_at_resets(fleet["n04"], watch.changes) == [True]
    assert not list(fleet["head"].path("/var/lib/npufleet").iterdir())
