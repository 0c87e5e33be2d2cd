"""Seeded fleets without hardware: a pair is as fast as its slower port or its uplink, with noise."""

import random
from dataclasses import dataclass, field

from plugins.plugin_utils._burn_in.blame import blame
from plugins.plugin_utils._burn_in.evidence import LoadedPort, SpeedLimits, Trial
from plugins.plugin_utils._burn_in.schedule import next_pairs

LINE, SOUND, NOISE = 200, 196, 0.01


@dataclass
class Simulated:
    """Each rail has its own leaves, and host N has the ports from N times `rails`."""

    hosts: int
    rails: int = 8
    seed: int = 0
    leaf_size: int = 32
    is_routed: bool = True
    has_lldp: bool = True
    # The part of the rate that is left, by port and by leaf.
    shares: dict = field(default_factory=dict)
    uplinks: dict = field(default_factory=dict)
    # These never answer.
    dead: set = field(default_factory=set)

    def __post_init__(self):
        self.random = random.Random(self.seed)
        places = [(host, rail) for host in range(self.hosts) for rail in range(self.rails)]
        self.leaves = [f"leaf-{host // self.leaf_size}-{rail}" for host, rail in places]
        self.ports = [
            LoadedPort(f"n{host}", leaf if self.has_lldp else None, LINE, "A2", "all" if self.is_routed else rail, rail)
            for (host, rail), leaf in zip(places, self.leaves, strict=True)
        ]

    def slow_down(self, count):
        """Half of them by just 10%, and the others by 10% to 100%."""
        alive = [index for index, port in enumerate(self.ports) if port.host not in self.dead]
        for index in self.random.sample(alive, count):
            self.shares[index] = self.random.choice((0.9, self.random.uniform(0, 0.9)))
        return self

    def share(self, one, other):
        near, far = self.leaves[one], self.leaves[other]
        uplink = 1 if near == far else min(self.uplinks.get(near, 1), self.uplinks.get(far, 1))
        return min(self.shares.get(one, 1), self.shares.get(other, 1), uplink)

    def measure(self, one, other):
        """The slower of the two directions, each with its own noise."""
        if self.dead and not self.dead.isdisjoint((self.ports[one].host, self.ports[other].host)):
            return None
        return SOUND * self.share(one, other) * min(self.random.gauss(1, NOISE), self.random.gauss(1, NOISE))

    def burn_in(self):
        """The pairs of each round, and the blame."""
        rounds, trials, limits = [], [], SpeedLimits()
        while pairs := next_pairs(self.ports, trials, limits, self.dead if rounds else ()):
            rounds.append(pairs)
            trials += [Trial(len(rounds), *pair, self.measure(*pair)) for pair in pairs]
        return rounds, blame(self.ports, trials, limits)


def with_verdict(found, *verdicts):
    return {index for index, verdict in enumerate(found.verdicts) if verdict in verdicts}
