"""A job with one fault, as the files that its hosts hold. They are made when a host is asked for."""

import gzip
import os
import random
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from . import messages, noise
from .attempt import Attempt
from .faults import FAULTS
from .job import CONSOLE, DEBUG, DEVICE, HOUR, KERNEL, RUN, Job

_EARLIER_FAULTS = ("Python exception", "device out of memory", "host out of memory", "link flap", "HBM ECC error")


class Case:
    def __init__(self, seed, fault=None, **traits):
        self.fault = fault or list(FAULTS)[seed % len(FAULTS)]
        inject, needs = FAULTS[self.fault]
        self.job = job = Job(seed, **(traits | needs))
        self.attempt = Attempt(job, job.earlier_attempts, job.start, job.origin)
        self.truth = inject(self.attempt)
        self.attempts = [self.attempt]
        # Where nothing shows that this attempt failed, an earlier one would rightly be judged in its place.
        is_seen = self.attempt.shows_any_failure() or (self.truth.is_decided and self.truth.ranks)
        # The same goes for one file in which no line marks where an attempt begins or ends.
        is_marked = job.library == "HCCL" or job.is_verbose or job.launcher == "torchrun"
        is_apart = is_marked or job.layout in ("pods", "shared")
        for number in reversed(range(job.earlier_attempts if is_seen and is_apart else 0)):
            self.attempts.insert(0, self._earlier(number))
        if job.has_later_attempt:
            self.attempts.append(Attempt(job, job.earlier_attempts + 1, self.attempt.end + self._pause(), 0))
            self.attempts[-1].finish()
        if job.has_stale_errors:
            self._add_harmless_errors()
        self.now = self.attempts[-1].end + 600

    def _pause(self):
        return self.job.random.choice((60, 300, 2 * HOUR))

    def _earlier(self, number):
        job = self.job
        inject = FAULTS[job.random.choice(_EARLIER_FAULTS[: 5 if job.library == "HCCL" else 4])][0]
        origin, pause = job.random.randrange(job.size), self._pause()
        # The first try tells how long it lasts.
        trial = Attempt(job, number, 0, origin)
        inject(trial)
        attempt = Attempt(job, number, self.attempts[0].start - pause - trial.end, origin)
        inject(attempt)
        return attempt

    def _add_harmless_errors(self):
        a, job = self.attempt, self.job
        week_ago = job.start - 7 * 24 * HOUR
        old, corrected, caught, probed = (a[job.random.randrange(job.size)] for _ in range(4))
        a.lines[old.rank] += messages.out_of_memory_kill(old, week_ago, 40117, job.random.choice(("python3", "tar")))
        error = "PCIe Bus Error: severity=Corrected, type=Physical Layer, (Receiver ID)"
        a.lines[corrected.rank].append(corrected.kernel(a.stall - 40, f"pcieport 0000:00:04.0: AER: {error}"))
        if a.stall - a.start < 60:
            return
        at = job.random.uniform(a.start + 30, a.stall - 120)
        retry = f"Upload failed, trying again\n{noise.TRACEBACK}\nConnectionResetError: [Errno 104] Connection reset"
        a.lines[caught.rank] += caught.prints(at, f"{caught.clock(at, '%Y-%m-%d %H:%M:%S')} WARNING {retry}")
        a.lines[caught.rank] += caught.prints(at + 9, f"{caught.clock(at + 9, '%Y-%m-%d %H:%M:%S')} INFO Uploaded")
        if job.library == "HCCL":
            a.lines[probed.rank].append(probed.returned(at, 507899, "driver error:internal error"))
            for after, state in ((0, "timeout"), (20, "success")):
                text = f'"[PTA]:"Process group work ALLREDUCE, seq_num 812 dispatch {state}."'
                a.lines[probed.rank].append(probed.plog(at + after, "APP", "log_inner.cpp:76", text))

    def hosts(self):
        """The names and numbers of the hosts that can be read."""
        return {self.job.name(it): it for it in range(self.job.hosts) if self.job.losses.get(it) != "host"}

    def files(self, host):
        """Each path's bytes, and the host's wall time when it last changed."""
        job, found = self.job, defaultdict(list)
        writers = range(job.hosts) if job.layout == "shared" and host == 0 else [host]
        for attempt in self.attempts:
            for writer in writers:
                for path, line in self._placed(attempt, writer):
                    if (0 if path.startswith("slurm-") else writer) == host:
                        found[path].append(line)
        garbler = random.Random(f"{job.seed} {host}")
        for path, lines in found.items():
            lines.sort(key=lambda line: line.at)
            content = b"".join(self._encoded(host, path, line, garbler) for line in lines)
            modified = lines[-1].at + job.ahead(host, KERNEL)
            if job.is_compressed and garbler.random() < 0.5:
                yield f"{path}.gz", gzip.compress(content, 1, mtime=0), modified
            else:
                yield path, content, modified

    def _placed(self, attempt, host):
        job = self.job
        kept = {stream for stream in (RUN, DEBUG, DEVICE, CONSOLE, KERNEL) if job.keeps(host, stream)}
        is_rotated = job.losses.get(host) == "identity"
        for rank in job.ranks_of(host):
            process, paths = attempt[rank], {}
            for line in sorted(attempt.lines_of(rank), key=lambda line: line.at):
                if line.stream in kept and not (is_rotated and line.stream == RUN and line.at < attempt.start + 15):
                    # A long run has gone on to a second file.
                    key = line.stream, line.stream == RUN and line.at > attempt.start + 4 * HOUR
                    yield paths.get(key) or paths.setdefault(key, self._path(process, line)), line
        for line in messages.launcher(attempt, host) if CONSOLE in kept else ():
            yield self._path(attempt[job.ranks_of(host)[0]], line), line

    def _path(self, p, line):
        job = self.job
        if line.stream == KERNEL:
            return "dmesg.txt" if job.seed % 2 else "messages"
        if line.stream == CONSOLE or job.layout == "printed":
            if job.layout == "shared":
                return f"slurm-{48000 + p.attempt.number}.out"
            if job.layout == "pods":
                return f"pods/team_pretrain-worker-{p.host}_7c1e/main/{p.attempt.number}.log"
            return "stdout.log" if job.launcher else f"output/rank-{p.rank}.log"
        root = {"home": "ascend/log/", "by-rank": f"process_log/rank_{p.rank}/", "pods": "plog/"}.get(job.layout, "")
        name = f"{p.pid}_{''.join(filter(str.isdigit, p.stamp(line.at)))[:17]}.log"
        folder = f"run/device-{p.logic}/device" if line.stream == DEVICE else f"{line.stream}/plog/plog"
        return f"{root}{folder}-{name}"

    def _encoded(self, host, path, line, garbler):
        rows = line.text.encode().split(b"\n")
        if self.job.is_garbled and line.stream == CONSOLE:
            forms = (b"%s", b"%s", b"\x1b[31m%s\x1b[0m", b"%s\r", b"\r 41%%|\xe2\x96\x88\xe2\x96 | 7/17%s", b"\xff\0%s")
            rows = [garbler.choice(forms) % row for row in rows]
        prefix = b""
        if path.startswith("pods/"):
            prefix = f"{datetime.fromtimestamp(line.at + self.job.skews[host], UTC):%FT%T.%f}000Z stdout F ".encode()
        return b"".join(prefix + row + b"\n" for row in rows)

    def write(self, folder):
        """As a `diagnose_dir`."""
        for name, host in self.hosts().items():
            Path(folder, name).mkdir(parents=True)
            for path, content, modified in self.files(host):
                file = Path(folder, name, path)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
                os.utime(file, (modified, modified))
