"""The controller's time for `gate`, and for `converge` with nothing to change, against one ping of the same hosts."""

from . import replay, table
from .running import least

_REPEATS = 3
# The most CPU time that each may take of one ping.
_TARGETS = {"gate": 1.5, "converge": 1.75}
_CALLERS = {"by its path": replay.by_path, "imported by a project": replay.imported}


def run(folder, controllers, scaled):
    count = scaled(replay.HOSTS)
    fleet = replay.build(folder, controllers, count)
    cases = [(name, caller) for name in _TARGETS for caller in _CALLERS]
    playbooks = [replay.PING, *(_CALLERS[caller](name) for name, caller in cases)]
    for controller in controllers:
        # In turns, so that a busy minute does not fall on one of them alone.
        rounds = [[replay.cost(controller, fleet, playbook, count) for playbook in playbooks] for _ in range(_REPEATS)]
        ping, *costs = map(least, zip(*rounds, strict=True))
        table.figure(controller, f"One `ping` task, {count} hosts: {1000 * ping.cpu / count:.0f} ms each", ping)
        for (name, caller), cost in zip(cases, costs, strict=True):
            table.figure(controller, f"`{name}`, {caller}: {1000 * cost.cpu / count:.0f} ms each", cost)
            table.ratio(controller, f"To `ping` (CPU at most {_TARGETS[name]})", cost / ping)
