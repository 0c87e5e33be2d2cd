"""The controller's tasks that plan a roll and build the topology, for 4,096 A3 hosts against 410."""

from . import fleets, table
from .running import START

_SIZES = (410, 4096)
# The step that checks the variables, and the one that is timed.
_WORK = {
    "Planning a roll": ({"step": "roll.check"}, {"step": "roll.plan", "begins": False}),
    "Building the topology": ({"step": "topology.check"}, {"step": "topology.build"}),
}


def _costs(folder, controller, hosts):
    fleet = fleets.listed_only(folder, len(hosts), rollout_targets={"A3": {}}, rollout_drain="none")
    probed, costs = fleets.as_if_probed(folder, hosts), []
    for steps in _WORK.values():
        check, work = ({"npufleet.ascend._fleet": step, "run_once": True} for step in steps)
        costs.append(
            controller.play(fleet, [check, START, work, START], PYTHONPATH=controller.libraries(), **probed)[0]
        )
    assert sum(len(wave["hosts"]) for wave in fleet.saved("rollout-plan")["waves"]) == len(hosts)
    assert len(fleet.saved("topology")["hosts"]) == len(hosts)
    return costs


def run(folder, controllers, scaled):
    (model,) = fleets.live(folder / "model", "A3", 1)
    # Every host is due.
    model.remove("/etc/cdi/huawei.com-npu.yaml")
    small, large = map(scaled, _SIZES)
    hosts = list(fleets.copies(model, large))
    for controller in controllers:
        costs = [_costs(folder / f"{controller.name}-{count}", controller, hosts[:count]) for count in (small, large)]
        for work, few, many in zip(_WORK, *costs, strict=True):
            table.figure(controller, f"{work}, {small} hosts", few)
            table.figure(controller, f"{work}, {large} hosts", many)
            table.ratio(controller, f"{large} to {small} hosts (at most 11)", many / few, with_memory=True)
