"""The process that loads a host. It outlives its module, so that all hosts of a round work at once whatever Ansible's
forks, and so that it still resets the ports when the module, the connection or the controller has died.

It holds the lock on a folder while it lives. The modules talk to it through files there.
"""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import signal
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from typing import Iterator

from .._host import locks, writing
from .._host.errors import Refusal, os_failure, our_bug

# The worker could not import it once the module has ended.
from .._npu import smi  # noqa: F401  # pylint: disable=unused-import
from .job import FOLDER, Job, Results
from .load import TRIES, Load, reset_ports, unfinished
from .programs import Programs
from .watch import watched

_STOP, _ALL_STARTED, _RESULTS = (f"{FOLDER}/{name}" for name in ("stop", "all-started", "results.json"))


class Worker:
    def __init__(self, programs: Programs, source: str = "auto") -> None:
        self._programs, self._source, self._files = programs, source, programs.runner.files
        # For ending the tools, and for the resets before and after.
        self._cleaning_seconds = 30 + 8 * programs.runner.timeout

    @contextmanager
    def _ended(self, request: str, text: str, seconds: float) -> Iterator[None]:
        """Waits for the worker's end, and leaves nothing of it."""
        writing.write_atomically(self._files, request, text)
        with locks.held(self._files, FOLDER, fcntl.LOCK_EX, seconds, "the load has been running past its end"):
            yield
            shutil.rmtree(self._files.local(FOLDER))

    def stop(self) -> None:
        """Stops a worker that a killed run has left."""
        if self._files.exists(FOLDER):
            with self._ended(_STOP, "", self._cleaning_seconds):
                pass

    def start(self, job: Job) -> None:
        try:
            os.makedirs(self._files.local(FOLDER), 0o700)
            # Ansible removes the module's archive, and each child that asks the driver imports its code from there.
            folder = self._files.local(FOLDER)
            search = [shutil.copy(entry, folder) if os.path.isfile(entry) else entry for entry in sys.path]
        except OSError as error:
            raise os_failure(FOLDER, error) from error
        # The children inherit the lock.
        with locks.held(self._files, FOLDER, fcntl.LOCK_EX, 0, "another run has been loading this host"):
            child = os.fork()
            if not child:
                try:
                    os.setsid()
                    if not os.fork():
                        sys.path[:] = search
                        self._work(job)
                finally:
                    os._exit(0)
            os.waitpid(child, 0)

    def _work(self, job: Job) -> None:
        # Ansible waits until nothing holds the module's streams, and then removes its folder.
        os.chdir("/")
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        signals = []
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda received, _frame: signals.append(received))

        def all_started() -> float | None:
            return float(self._files.read(_ALL_STARTED) or 0) or None

        try:
            load = Load(self._programs, self._source, job, self._files.local(FOLDER), all_started)
            run = partial(load.run, lambda: bool(signals) or self._files.exists(_STOP))
            results = watched(self._programs, self._source, job, run) if job.get("is_watched") else run()
        except Exception as error:  # noqa: BLE001
            cause = str(error) if isinstance(error, Refusal) else our_bug(error)
            results = {"id": job["id"], "outcomes": unfinished(job), "errors": [cause]}
        writing.write_atomically(self._files, _RESULTS, json.dumps(results))

    def collect(self, job: Job, waited: float) -> Results:
        """Waits for the worker, and returns its results. `waited` is the time since the last host was started."""
        seconds = job["limit"] * (len(job["chips"]) or 2 * TRIES) + self._cleaning_seconds
        if job.get("is_watched"):
            seconds += job.get("repeats_for", 0) + 2 * self._cleaning_seconds
        with self._ended(_ALL_STARTED, str(time.monotonic() - waited), seconds):
            with suppress(KeyError):
                results: Results = json.loads(self._files.read(_RESULTS) or "{}")
                if results["id"] == job["id"]:
                    return results
            errors = ["the process that ran the tests has died", *reset_ports(self._programs, job).values()]
            return {"id": job["id"], "outcomes": unfinished(job), "errors": errors}
