"""One run of a job in time: who waits where, who exits, whom a launcher kills, and what the heartbeat notices."""

import random
from collections import defaultdict
from math import inf
from typing import NamedTuple

from . import messages
from .job import CONSOLE, DATA, DEBUG, KERNEL, PIPELINE, RUN, TENSOR, WORLD
from .messages import CONNECT_TIMEOUT, CQE, LOST, Process

ABORTED, KILLED, SEGFAULT, TERMINATED = -6, -9, -11, -15
_OPERATORS = {WORLD: "AllReduce", TENSOR: "AllGather", DATA: "ReduceScatter", PIPELINE: "BatchSendRecv"}


class Wait(NamedTuple):
    kind: str
    called: float
    operator: str
    index: int
    count: int
    peer: int


class End(NamedTuple):
    at: float
    # None where the host lost power.
    code: int | None


class Beat(NamedTuple):
    at: float
    status: str
    rank: int
    informer: int


class Attempt:
    def __init__(self, job, number, start, origin):
        self.job, self.number, self.start, self.origin = job, number, start, origin
        self.random = random.Random(f"{job.seed} {number}")
        self.stall = start + self.random.uniform(300, 8 * 3600)
        self.first_pids = [230 if job.in_containers else self.random.randrange(2000, 900000) for _ in range(job.hosts)]
        # What single ranks write beyond the usual, and the ranks that do not get as far as the others.
        self.lines, self.uninitialised, self.unstarted = defaultdict(list), set(), set()
        self.waits, self.beats = {}, []
        # The ranks whose settings differ: they choose another interface, or have TLS on.
        self.astray, self.with_tls = (), ()
        # When a rank fails by itself, with the function that gives its lines; and when it is gone.
        self.failures, self.ends = {}, {}

    def __getitem__(self, rank):
        return Process(self, rank)

    def fail(self, rank, at, lines, code=1):
        """`lines` is called with the process and the time, but only when the host's files are asked for."""
        if at < self.failures.get(rank, (inf,))[0]:
            self.failures[rank] = at, lines
            self.ends[rank] = End(at + (self.random.uniform(1, 3) if code in (1, ABORTED) else 0), code)

    def fail_at_start(self, uninitialised=()):
        self.stall = self.start + 2
        self.uninitialised.update(uninitialised)

    def block(self, first=None, absent=()):
        """The origin's first group waits for it, the groups of those ranks wait for them, and so on outwards."""
        job, kinds = self.job, [kind for kind in self.job.shapes if kind != WORLD]
        self.random.shuffle(kinds)
        if first == WORLD or not kinds or (first == "collective" and kinds == [PIPELINE]):
            kinds = [WORLD]
        elif first == "collective":
            kinds.sort(key=lambda kind: kind == PIPELINE)
        delay = self.random.choice((0.1, 1, 6))
        calls = {kind: (self.random.randrange(50, 90000), 4096 << self.random.randrange(12)) for kind in kinds}
        for rank in range(job.size):
            apart = [kind for kind in kinds if self._member(rank, kind) != self._member(self.origin, kind)]
            kind = apart[-1] if apart else kinds[0]
            group, member = job.group(rank, kind), self._member(rank, kind)
            is_upstream = kind == PIPELINE and member < self._member(self.origin, kind)
            peer = group[member + 1 if is_upstream else member - 1]
            called = self.stall + delay * kinds.index(kind) + self.random.uniform(0, 0.05)
            if rank not in absent:
                self.waits[rank] = Wait(kind, called, _OPERATORS[kind], *calls[kind], peer)
        return job.group(self.origin, kinds[0])

    def _member(self, rank, kind):
        step, size = self.job.shapes[kind]
        return rank // step % size

    def miss_root(self, absent):
        """These ranks never reach the root, so no communicator comes about."""
        self.fail_at_start(range(self.job.size))
        for rank in range(self.job.size):
            if rank in absent:
                continue
            if 0 in absent:
                self.fail(rank, self.stall + self.random.uniform(4, 6), messages.store_closed)
            else:
                at = self.start + CONNECT_TIMEOUT + self.random.uniform(1, 1.1)
                self.fail(rank, at, lambda process, at: messages.root_timed_out(process, at, absent))

    def miss_link(self, rank, peer, is_probed=False):
        at = self.stall + CONNECT_TIMEOUT + self.random.uniform(0, 1)
        self.waits.pop(rank, None)
        self.fail(rank, at, lambda process, at: messages.link_timed_out(process, at, self[peer], is_probed))

    def exhaust_retries(self, rank, peer, since):
        """Seven retries of 4.3 s. NCCL then ends the process, while HCCL waits on."""
        at = since + self.random.uniform(30, 36)
        if self.job.library == "NCCL":
            self.fail(rank, at, lambda process, at: messages.nccl_completion(process, at, self[peer]), ABORTED)
        else:
            self.lines[rank] += messages.cqe_error(self[rank], at, self[peer])
            self.beats.append(Beat(at + 0.7, CQE, rank, rank))

    def settle(self):
        """Lets time pass until all ranks are gone."""
        job = self.job
        for rank, wait in self.waits.items():
            at = wait.called + job.timeout + self.random.uniform(0, 0.6)
            ending = (messages.watchdog, ABORTED) if job.has_short_watchdog else (messages.notify_timed_out, 1)
            self.fail(rank, at, *ending)
        if job.launcher in ("torchrun", "vllm"):
            for host in range(job.hosts):
                self._terminate(job.ranks_of(host), self.random.uniform(1, 5))
        # At last somebody cancels what still hangs.
        self._terminate(range(job.size), self.random.uniform(8, 50) if job.ends_at_once else 3 * 3600)
        self.end = max(end.at for end in self.ends.values())
        self.beats = sorted(filter(self._is_told, [*self.beats, *self._losses()])) if job.has_heartbeat else []

    def _terminate(self, ranks, delay):
        exits = [self.ends[rank].at for rank in ranks if rank in self.ends and self.ends[rank].code is not None]
        at = min(exits, default=inf) + delay
        for rank in ranks:
            if self.is_alive(rank, at):
                self.ends[rank] = End(at, TERMINATED)

    def _losses(self):
        for rank, end in self.ends.items():
            at = end.at + self.random.uniform(30, 32)
            if at < self.end and rank not in self.uninitialised:
                peers = self.job.near_peers(rank) + self.job.far_peers(rank)
                alive = [peer for peer in peers if self.is_alive(peer, at) and peer not in self.uninitialised]
                yield from (Beat(at, LOST, rank, peer) for peer in alive[:1])

    def _is_told(self, beat):
        return self.is_alive(beat.informer, beat.at)

    def finish(self):
        self.end = self.stall
        self.ends = dict.fromkeys(range(self.job.size), End(self.end, 0))

    def is_alive(self, rank, at):
        return at < self.ends.get(rank, (inf,))[0]

    def lines_of(self, rank):
        process, end = self[rank], self.ends[rank]
        lines = [*messages.start(process), *self.lines.get(rank, ())]
        if rank not in self.uninitialised:
            lines += [messages.heartbeat(process, beat) for beat in self.beats]
        at, failure = self.failures.get(rank, (inf, None))
        if at <= end.at:
            lines += failure(process, at)
        lines = [line for line in lines if line.at <= end.at or line.stream == KERNEL]
        return lines + (list(messages.teardown(process, end.at)) if end.code in (1, TERMINATED) else [])

    # What the logs that remain show. The truth of each fault is stated in these terms.

    def shows(self, rank, *streams):
        """One of these logs of the rank is there, and can be traced to its host."""
        host = self.job.host_of(rank)
        is_traced = self.job.layout != "shared" or self.shows_rank(rank)
        return any(self.job.keeps(host, stream) and (stream != CONSOLE or is_traced) for stream in streams)

    def shows_rank(self, rank):
        job, host = self.job, self.job.host_of(rank)
        if job.library == "NCCL":
            return job.is_verbose and job.keeps(host, CONSOLE)
        return job.keeps(host, RUN) and job.losses.get(host) != "identity" and rank not in self.unstarted

    def shows_device(self, rank):
        return self.shows_rank(rank) and rank not in self.uninitialised

    def shows_failure(self, rank, *streams):
        """It failed before anything killed it, and that is logged. By default, in the log that has a wait's details."""
        streams = streams or (CONSOLE if self.job.has_short_watchdog else DEBUG,)
        return self.failures.get(rank, (inf,))[0] + 0.5 <= self.ends[rank].at and self.shows(rank, *streams)

    def shows_any_failure(self):
        job = self.job
        streams = (CONSOLE,) if job.has_short_watchdog else (CONSOLE, DEBUG)
        others = (rank for rank, end in self.ends.items() if end.code in (1, ABORTED) and rank != self.origin)
        is_reported = job.launcher == "torchrun" and self.shows(self.origin, CONSOLE) and self.ends[self.origin].code
        return (
            is_reported or self.shows_beat(self.origin, LOST) or any(self.shows_failure(it, *streams) for it in others)
        )

    def shows_beat(self, rank, status):
        beats = [beat for beat in self.beats if (beat.rank, beat.status) == (rank, status)]
        readers = [it for it in range(self.job.size) if it not in self.uninitialised and self.shows(it, RUN)]
        return any(self.is_alive(reader, beat.at + 1) for beat in beats for reader in readers)
