"""A simulation of `burn_in`'s schedule and blame, beside those of DLRover and SuperBench. Nothing here is measured.

The other two are our own implementations. They judge hosts, so a host that they blame counts for all of its ports.
"""

from collections import Counter
from statistics import fmean, median

from tests.simulation import SOUND, Simulated, with_verdict

COLUMNS = ("Fleet", "Runs", "Method", "Rounds", "Slow ports", "Named", "Healthy ports blamed", "Healthy hosts blamed")
# Their work grows with the square of the hosts.
_MOST_FOR_ALL_PAIRS = 256
_PORTS_FOR_EACH_ROW, _MOST_RUNS = 32768, 200


def _host_rate(fleet, one, other):
    """A collective over all rails is as fast as the slowest. A host that does not answer gives zero."""
    rails = range(fleet.rails)
    if fleet.dead & {f"n{one}", f"n{other}"}:
        return 0
    slowest = min(rails, key=lambda rail: fleet.share(one * fleet.rails + rail, other * fleet.rails + rail))
    return fleet.measure(one * fleet.rails + slowest, other * fleet.rails + slowest)


def _ports_of(fleet, hosts):
    return {host * fleet.rails + rail for host in hosts for rail in range(fleet.rails)}


def ours(fleet):
    rounds, found = fleet.burn_in()
    assert {switch for fault in found.fabric for switch in fault.switches} >= set(fleet.uplinks)
    return len(rounds), with_verdict(found, "slow", "floor")


def dlrover(fleet):
    """Neighbours, and then the fastest with the slowest. A host's best time counts, against twice the median."""
    best, order = [0] * fleet.hosts, list(range(fleet.hosts))
    for number in (1, 2):  # noqa: B007
        groups = [order[at : at + 2] for at in range(0, len(order) - 1, 2)]
        groups[-1] += order[2 * len(groups) :]
        for group in groups:
            rate = min(_host_rate(fleet, group[at - 1], group[at]) for at in range(1, len(group)))
            for host in group:
                best[host] = max(best[host], rate)
        line = median(best) / 2
        blamed = [host for host in order if best[host] < line or not best[host]]
        if not blamed:
            break
        ranked = sorted(order, key=best.__getitem__)
        order = [host for pair in zip(ranked, reversed(ranked), strict=True) for host in pair][: fleet.hosts]
    return number, _ports_of(fleet, blamed)


def superbench(fleet):
    """Every host meets every other. Its best result counts, against 5% below the mean of those that pass."""
    best = [0] * fleet.hosts
    for one in range(fleet.hosts):
        for other in range(one):
            rate = _host_rate(fleet, one, other)
            best[one], best[other] = max(best[one], rate), max(best[other], rate)
    kept = [rate for rate in best if rate] or [SOUND]
    while min(kept) < (line := 0.95 * fmean(kept)):
        kept = [rate for rate in kept if rate >= line]
    return fleet.hosts - 1 + fleet.hosts % 2, _ports_of(fleet, (host for host, rate in enumerate(best) if rate < line))


def _cases(scaled):
    for hosts in (2, 3, 8, 63, 256, 1024):
        yield f"{scaled(hosts)} hosts", {"hosts": scaled(hosts)}
    yield f"{scaled(4096)} hosts of 16 ports", {"hosts": scaled(4096), "rails": 16}
    yield "128 hosts, one leaf's uplinks at half", {"hosts": 128, "uplinks": {"leaf-1-3": 0.5}}
    yield "64 hosts, one dead", {"hosts": 64, "dead": {"n5"}}
    yield "64 hosts without LLDP", {"hosts": 64, "has_lldp": False}
    yield "65 hosts, the last alone on its leaves", {"hosts": 65}
    yield "2 hosts, rails not connected", {"hosts": 2, "is_routed": False}


def run(_folder, _controllers, scaled):
    for title, shape in _cases(scaled):
        ports = shape["hosts"] * shape.get("rails", 8)
        runs = min(max(_PORTS_FOR_EACH_ROW // ports, 2), _MOST_RUNS)
        for name, method in (("`burn_in`", ours), ("DLRover", dlrover), ("SuperBench", superbench)):
            if method is superbench and shape["hosts"] > _MOST_FOR_ALL_PAIRS:
                print(f"| {title} | | {name} | {shape['hosts'] - 1} | not run | | | |")
                continue
            total, rounds = Counter(), 0
            for seed in range(runs):
                # Every second fleet has 5% of slow ports, and the others 1%.
                fleet = Simulated(**shape, seed=seed).slow_down(max(ports * (1 if seed % 2 else 5) // 100, 1))
                count, blamed = method(fleet)
                healthy = {index for index in blamed - fleet.shares.keys() if fleet.ports[index].host not in fleet.dead}
                hosts = {fleet.ports[it].host for it in healthy} - {fleet.ports[it].host for it in fleet.shares}
                total.update(slow=len(fleet.shares), named=len(blamed & fleet.shares.keys()))
                total.update(ports=len(healthy), hosts=len(hosts))
                rounds = max(rounds, count)
            named = f"{total['named'] / total['slow']:.2%}"
            cells = (title, runs, name, rounds, total["slow"], named, total["ports"], total["hosts"])
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)
