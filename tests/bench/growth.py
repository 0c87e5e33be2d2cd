"""`gate` on 512 live A2 hosts against 64."""

from . import fleets, table

_SIZES = (64, 512)


def run(folder, controllers, scaled):
    small, large = map(scaled, _SIZES)
    built = {count: fleets.live(folder / str(count), "A2", count) for count in (small, large)}
    for controller in controllers:
        costs = {}
        for count, fleet in built.items():
            costs[count], _ = controller.play(fleet, "gate")
            assert len(fleet.report["good_hosts"]) == count
            table.figure(controller, f"`gate`, {count} hosts", costs[count])
        table.ratio(controller, "Time for each host (at most 1.25)", costs[large] * (small / large) / costs[small])
