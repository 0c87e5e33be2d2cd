"""Rules about the kernel's tables and the memory that jobs depend on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from .._fleet.host import Host
from .._transport.sockets import LOCAL_BRIDGES
from .engine import WARN, FleetOutcome, Hit, Outcome, RuleSet, probed, runs_jobs
from .host_address import joins_others

RULES = RuleSet(about=runs_jobs, reads=("system.state.kernel_numbers",))

_FULL_SHARE = 0.9
# HCCL asks for no more, so a higher limit would not help.
_LONGEST_QUEUE = 16384
_QUEUE, _NEIGHBOURS = "The queue of new connections", "The table of neighbours"
# The table, the sysctl that limits it, what fills it, and the share of the limit that this may take.
_TABLES = (
    (_QUEUE, "net.core.somaxconn", "ranks", 1),
    (_QUEUE, "net.ipv4.tcp_max_syn_backlog", "ranks without SYN cookies", 1),
    (_NEIGHBOURS, "net.ipv4.neigh.default.gc_thresh3", "peers' addresses", 1),
    (_NEIGHBOURS, "net.ipv4.neigh.default.gc_thresh3", "neighbours", _FULL_SHARE),
    ("The table of tracked connections", "net.netfilter.nf_conntrack_max", "nf_conntrack_count", _FULL_SHARE),
    ("The table of processes", "kernel.pid_max", "threads", _FULL_SHARE),
    ("The table of processes", "kernel.threads-max", "threads", _FULL_SHARE),
    ("The table of open files", "fs.file-max", "files", _FULL_SHARE),
)


def _shared_subnets(host: Host) -> Iterator[str]:
    """Yields a subnet once for each interface in it. Bridges have the same subnet on every host, and share none."""
    for name, subnets in host.system["subnets"].items():
        if not name.startswith((*LOCAL_BRIDGES, "br-")):
            yield from subnets


@RULES.for_fleet("kernel-tables", "Raise that sysctl, also in /etc/sysctl.d, or stop what fills it.", needs_peers=True)
def _tables(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns of a table of the kernel that is nearly full, or too small for a job on the whole fabric."""
    members = list(filter(runs_jobs, probed(hosts)))
    ranks: Counter[object] = Counter()
    for host in members:
        ranks[host.fabric] += len(host.chips or host.hcas) if joins_others(host) or not host.has_npus else 0
    addresses = Counter(subnet for host in members for subnet in _shared_subnets(host))
    for host in members:
        numbers = dict(host.system["state"]["kernel_numbers"] or {}, ranks=min(ranks[host.fabric], _LONGEST_QUEUE))
        numbers["ranks without SYN cookies"] = 0 if numbers.get("tcp_syncookies") else numbers["ranks"]
        numbers["peers' addresses"] = sum(addresses[subnet] - 1 for subnet in _shared_subnets(host))
        for table, sysctl, load, share in _TABLES:
            limit, used = numbers.get(sysctl.rpartition(".")[2]), numbers.get(load, 0)
            if limit and used > share * limit:
                yield host, Hit(f"{table} has too little room", f"{sysctl} is {limit}; {load}: {used}", WARN)


@RULES.for_host("host-memory", "Stop what holds the memory. Look at /dev/shm and at reserved huge pages too.")
def _memory(host: Host) -> Outcome:
    """Warns where less than a tenth of the host's memory is available, although no process uses an NPU."""
    available = (host.system["state"]["kernel_numbers"] or {}).get("MemAvailable")
    total = host.system["machine"]["memory_mib"]
    is_idle = host.chips and all(chip["pids"] == [] for chip in host.chips.values())
    if is_idle and total and available is not None and available >> 10 < (1 - _FULL_SHARE) * total:
        yield Hit("An idle host has little free memory", f"{available >> 10} of {total} MiB available", WARN)
