"""The controller's time for `gate` on 512 A2 hosts against 64."""

from . import replay, table

_SIZES = (64, 512)


def run(folder, controllers, scaled):
    small, large = map(scaled, _SIZES)
    built = {count: replay.build(folder / str(count), controllers, count) for count in (small, large)}
    for controller in controllers:
        costs = {}
        for count, fleet in built.items():
            costs[count] = replay.cost(controller, fleet, replay.by_path("gate"), count)
            table.figure(controller, f"`gate`, {count} hosts", costs[count])
        table.ratio(controller, "Time for each host (at most 1.25)", costs[large] * (small / large) / costs[small])
