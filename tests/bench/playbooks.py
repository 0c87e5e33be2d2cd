"""`gate`, and `converge` with nothing to change, against a play of one ping on the same A2 hosts."""

from . import fleets, standins, table
from .running import least

_HOSTS = 64
_REPEATS = 2
# The playbook, `probe_health`, and the most that it may take of one ping.
_TARGETS = (("gate", True, 2), ("converge", True, 2), ("gate", False, 1.5))
_PING = [{"ansible.builtin.ping": {}}]


def _unchanged(controller, fleet, playbook, health):
    for host in fleet:
        host.launches()
    cost, output = controller.play(fleet, playbook, "-e", f"probe_health={health}")
    assert "changed: [" not in output, output[-4000:]
    return cost


def run(folder, controllers, scaled):
    count = scaled(_HOSTS)
    fleet = fleets.live(folder, "A2", count)
    for controller in controllers:
        # In turns, so that a busy minute does not fall on one of them alone.
        rounds = [
            [_unchanged(controller, fleet, *play[:2]) for play in ((_PING, False), *_TARGETS)] for _ in range(_REPEATS)
        ]
        ping, *costs = map(least, zip(*rounds, strict=True))
        table.figure(controller, f"One `ping` task, {count} hosts", ping)
        for (name, health, target), cost in zip(_TARGETS, costs, strict=True):
            table.figure(controller, f"`{name}`, health {'on' if health else 'off'}", cost)
            table.ratio(controller, f"`{name}` to `ping` (at most {target})", cost / ping)
        tools, launches = standins.replay(fleet)
        table.figure(controller, f"Of the last: {launches} launches of stand-ins, replayed in a row", tools)
        # In the play they run beside other work, so their share of its CPU time is taken for their share of both.
        table.ratio(controller, "`gate` without them to `ping`", costs[-1] * (1 - tools.cpu / costs[-1].cpu) / ping)
