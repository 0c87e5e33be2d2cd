"""The controller's time for `gate` on 512 A2 hosts against 64, and against one ping."""

from . import replay, table

_SIZES = (64, 512)


def run(folder, controllers, scaled):
    small, large = map(scaled, _SIZES)
    built = {count: replay.build(folder / str(count), controllers, count) for count in (small, large)}
    for controller in controllers:
        costs, pings = {}, {}
        for count, fleet in built.items():
            costs[count] = replay.cost(controller, fleet, replay.by_path("gate"), count)
            pings[count] = replay.cost(controller, fleet, replay.PING, count)
            table.figure(controller, f"`gate`, {count} hosts", costs[count])
        table.ratio(controller, "Time for each host (at most 1.25)", costs[large] * (small / large) / costs[small])
        table.ratio(controller, f"`gate` to `ping`, {large} hosts", costs[large] / pings[large])
