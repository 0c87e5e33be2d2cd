"""A job's hosts, ranks, groups and clocks, and which of its logs are lost."""

import random
from datetime import UTC, datetime

RUN, DEBUG, DEVICE, CONSOLE, KERNEL = "run", "debug", "device", "console", "kernel"
WORLD, TENSOR, DATA, PIPELINE = "world", "tensor", "data", "pipeline"
HOUR = 3600

# Each trait's values. One that is listed twice is twice as likely.
_TRAITS = {
    "hosts": (2, 2, 3, 4, 4, 4, 5, 6, 8, 8, 12, 16),
    "per_host": (1, 2, 2, 3, 4, 4, 8, 8, 8, 16),
    "library": ("HCCL", "HCCL", "HCCL", "NCCL"),
    "year": (2024, 2025, 2026),
    "launcher": ("torchrun", "torchrun", "torchrun", "srun", "vllm", None),
    # The scheduler ends the whole job soon after its first exit, so most ranks never time out.
    "ends_at_once": (False, False, False, False, True),
    "in_containers": (False, False, True),
    "timeout": (204, 300, 600, 1836, 1836),
    "has_short_watchdog": (False,) * 9 + (True,),
    "has_heartbeat": (True,) * 9 + (False,),
    # A wait's line names the peer. The collectives run as kernels. HCCL's identity has all its lines, NCCL's any.
    "names_peers": (False, False, True),
    "uses_kernels": (False,) * 7 + (True,),
    "is_verbose": (True, True, False),
    "has_ranktable": (False,),
    # Whether the hosts are asked, which tells their clocks. Otherwise the logs were collected.
    "is_asked": (False, True),
    "skew": (0, 0.5, 8, 8, 45, 400),
    "has_odd_zones": (False, False, False, True),
    # The share of the hosts that lose something, and a log that all hosts lose.
    "loss": (0, 0, 0, 0.1, 0.4),
    "lost_everywhere": (None,) * 8 + (RUN, DEBUG, CONSOLE, KERNEL),
    "earlier_attempts": (0, 0, 0, 1, 2),
    "has_later_attempt": (False, False, False, True),
    "has_stale_errors": (False, True),
    "layout": ("plain", "plain", "home", "by-rank", "pods", "printed", "shared"),
    "is_compressed": (False, False, False, True),
    "is_garbled": (False, False, True),
}
# Full servers, true clocks, one attempt and every log in its usual place.
TIDY = {
    **dict.fromkeys(("skew", "loss", "earlier_attempts"), 0),
    **dict.fromkeys(("has_odd_zones", "has_later_attempt", "is_compressed", "is_garbled", "is_asked"), False),
    "per_host": 8,
    "library": "HCCL",
    "layout": "plain",
    "lost_everywhere": None,
    "is_verbose": True,
}


class Job:
    def __init__(self, seed, least_hosts=2, spares_first_host=False, **given):
        self.seed, self.random = seed, random.Random(seed)
        self.traits = {name: self.random.choice(values) for name, values in _TRAITS.items()} | given
        self.traits["hosts"] = max(self.traits["hosts"], least_hosts)
        if self.traits["library"] == "NCCL":
            self.traits.update(has_short_watchdog=True, has_heartbeat=False, uses_kernels=False)
        vars(self).update(self.traits)
        self.size = self.hosts * self.per_host
        self.start = datetime(self.year, 4, 1, tzinfo=UTC).timestamp() + self.random.uniform(0, 200 * 24 * HOUR)
        # The rank at which the fault strikes.
        self.origin = self.random.randrange(self.per_host if spares_first_host else 0, self.size)
        self._divide()
        self._place()
        self._lose_logs()

    def _divide(self):
        tensor = self.random.choice([it for it in (1, 2, 4, 8) if self.per_host % it == 0])
        stages = self.random.choice([it for it in (1, 1, 2, 4, 8) if self.hosts % it == 0])
        # The distance between a group's members, and their number.
        shapes = {
            WORLD: (1, self.size),
            TENSOR: (1, tensor),
            DATA: (tensor, self.size // tensor // stages),
            PIPELINE: (self.size // stages, stages),
        }
        is_flat = self.has_ranktable or self.random.random() < 0.3
        self.shapes = {kind: it for kind, it in shapes.items() if kind == WORLD or (it[1] > 1 and not is_flat)}

    def _place(self):
        spare = (16 if self.per_host > 8 else 8) - self.per_host if self.in_containers else 0
        self.first_device = [self.random.randint(0, spare) for _ in range(self.hosts)]
        self.zone = self.random.choice((0, 8, 8, -5)) * HOUR
        self.zones = [
            self.random.choice((0, 8, 5.5)) * HOUR if self.has_odd_zones and self.random.random() < 0.3 else self.zone
            for _ in range(self.hosts)
        ]
        self.skews = [self.random.uniform(-self.skew, self.skew) for _ in range(self.hosts)]
        self.containers_keep_utc = self.in_containers and self.random.random() < 0.5

    def _lose_logs(self):
        # One host beside the faulty one loses nothing of its own, so that the failure shows at all.
        self.witness = (self.host_of(self.origin) + self.random.randrange(1, self.hosts)) % self.hosts
        self.losses = {
            host: self.random.choice(("host", "host", "identity", RUN, DEBUG, CONSOLE, KERNEL))
            for host in range(self.hosts)
            if self.random.random() < self.loss and host != self.witness
        }
        if self.lost_everywhere == CONSOLE and (self.has_short_watchdog or self.layout == "printed"):
            self.lost_everywhere = None

    def keeps(self, host, stream):
        if stream in (RUN, DEBUG, DEVICE):
            if self.library == "NCCL":
                return False
            stream = CONSOLE if self.layout == "printed" else RUN if stream == DEVICE else stream
        if stream == CONSOLE and self.layout == "shared":
            host = 0
        return stream != self.lost_everywhere and self.losses.get(host) not in ("host", stream)

    def host_of(self, rank):
        return rank // self.per_host

    def ranks_of(self, host):
        return range(host * self.per_host, (host + 1) * self.per_host)

    def name(self, host):
        return f"n{host + 1:0{len(str(self.hosts))}}"

    def server(self, host):
        return f"172.20.{host // 250}.{host % 250 + 1}"

    def other_address(self, host):
        return f"192.168.{100 + host // 250}.{host % 250 + 1}"

    def known_as(self, rank):
        """What may stand for its host in an answer."""
        host = self.host_of(rank)
        return self.name(host), self.server(host), self.other_address(host), self.address(rank)

    def physical(self, rank):
        return self.first_device[self.host_of(rank)] + rank % self.per_host

    def address(self, rank):
        host = self.host_of(rank)
        return f"10.{self.physical(rank)}.{host // 250}.{host % 250 + 1}"

    def ahead(self, host, stream=RUN):
        """How far the times in a log are ahead of UTC."""
        return self.skews[host] + (0 if self.containers_keep_utc and stream != KERNEL else self.zones[host])

    def group(self, rank, kind):
        step, size = self.shapes[kind]
        first = rank - rank // step % size * step
        return range(first, first + step * size, step)

    def group_number(self, rank, kind):
        return list(self.shapes).index(kind) * self.size + self.group(rank, kind)[0]

    def far_peers(self, rank):
        """Its neighbours on its rail."""
        return sorted({(rank - self.per_host) % self.size, (rank + self.per_host) % self.size})

    def near_peers(self, rank):
        ranks = self.ranks_of(self.host_of(rank))
        return sorted({ranks[(rank + step) % self.per_host] for step in (-1, 1)} - {rank})
