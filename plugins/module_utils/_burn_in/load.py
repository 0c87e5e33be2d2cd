"""Runs one round's tests on this host: all pairs at once, and the chips' tests one after another.

Each pair is a generator that yields while it waits, so one thread serves them all and can end any at any time.
"""

from __future__ import annotations

import ctypes
import os
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from typing import Callable, Generator, TypeVar

from .._host.errors import Refusal, os_failure
from .._host.tools import Answer
from . import output
from .job import ALL_REDUCE, BROKEN, ERROR, MEASURED, PORTS, SILENT, Job, Outcome, PairTest, Results, unmeasured
from .programs import Command, Programs
from .survey import user_of

Value = TypeVar("Value")
Waiting = Generator[None, None, Value]

_TICK, _FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 0.25, 3
# Between two looks for a job while pairs run, and for the driver to forget a tool that has ended.
_WATCH_SECONDS, _SETTLE_SECONDS = 3, 1
_PR_SET_PDEATHSIG = 1
# Of one direction, while perftest cannot time it.
TRIES = 3
_UNFINISHED = "the test was ended before its result"


def reset_ports(programs: Programs, job: Job) -> dict[str, str]:
    """Returns the error of each port that could not be reset."""
    ports = [pair["own"] for pair in job["pairs"] if pair["own"]["test"] == PORTS]
    errors = {}

    def reset(place: int) -> None:
        try:
            programs.reset(ports[place])
        except Refusal as error:
            errors[ports[place]["device"]] = f"port {ports[place]['device']} was not reset: {error}"

    programs.runner.each(reset, range(len(ports)))
    return dict(sorted(errors.items()))


def unfinished(job: Job) -> list[Outcome]:
    return [unmeasured(ERROR, _UNFINISHED)] * (len(job["pairs"]) + len(job["chips"]))


class _BusyError(Exception):
    """A job has come to the host."""


class Load:
    def __init__(
        self, programs: Programs, source: str, job: Job, folder: str, all_started: Callable[[], float | None]
    ) -> None:
        """`all_started` gives the time at which the last host was started, once the controller has told it."""
        self._programs, self._source, self._job = programs, source, job
        self._folder, self._all_started = folder, all_started
        self._lease_end = time.monotonic() + job["lease"]
        self._outcomes = unfinished(job)
        # How many of the outcomes no job can have spoiled.
        self._undisturbed = 0

    def run(self, is_stopped: Callable[[], bool]) -> Results:
        """Runs the round. Chips may share one system, so no port is reset while another one is at work."""
        job, lanes = self._job, []
        results: Results = {"id": job["id"], "outcomes": self._outcomes, "errors": []}
        try:
            unready = reset_ports(self._programs, job)
            for place, pair in enumerate(job["pairs"]):
                if pair["own"]["device"] in unready:
                    self._outcomes[place] = unmeasured(ERROR, unready[pair["own"]["device"]])
                else:
                    lanes.append(self._pair(place, pair))
            lanes.append(self._chips())
            looked = time.monotonic()
            while lanes and not is_stopped():
                # During a chip's test, our tool on the NPU cannot be told from a job.
                if job["pairs"] and time.monotonic() > looked + _WATCH_SECONDS:
                    self._require_idle()
                    looked = time.monotonic()
                lanes = [lane for lane in lanes if next(lane, True) is None]
                time.sleep(_TICK)
            if not lanes:
                self._require_idle()
        except _BusyError as error:
            results["outcomes"], results["busy"] = self._outcomes[: self._undisturbed], str(error)
        finally:
            for lane in lanes:
                lane.close()
            results["errors"] += reset_ports(self._programs, job).values()
        return results

    def _require_idle(self) -> None:
        user = user_of(self._programs, self._source, own=("ib_write_bw",))
        if user and self._job["chips"]:
            time.sleep(_SETTLE_SECONDS)
            user = user_of(self._programs, self._source)
        if user:
            raise _BusyError(user)

    def _pair(self, place: int, pair: PairTest) -> Waiting[None]:
        """Tests one direction after the other. Each end reports what it has sent."""
        outcomes = {}
        for sends in (not pair["receives_first"], pair["receives_first"]):
            try:
                outcomes[sends] = yield from self._timed(pair, sends)
            except Refusal as error:
                outcomes[sends] = unmeasured(ERROR, error)
            if outcomes[sends]["state"] != MEASURED:
                self._outcomes[place] = outcomes[sends]
                return
        self._outcomes[place] = outcomes[True]

    def _timed(self, pair: PairTest, sends: bool) -> Waiting[Outcome]:
        """Repeats a direction that had no clock. On NPUs only one end would know of it, so these are not repeated."""
        for __ in range(1 if pair["own"]["test"] == PORTS else TRIES):
            outcome = yield from self._direction(pair, sends)
            if output.UNTIMED not in outcome["note"]:
                break
        return outcome

    def _direction(self, pair: PairTest, sends: bool) -> Waiting[Outcome]:
        """Tests one direction. A receiver gives no sign that it is ready, so the sender tries until it must be."""
        command, began = self._programs.traffic(pair, sends, self._job["seconds"]), time.monotonic()

        def is_late() -> bool:
            started = min(self._all_started() or self._lease_end, self._lease_end)
            return time.monotonic() > max(began, started) + self._job["limit"]

        silence = SILENT if pair["own"]["test"] == PORTS else ERROR
        outcome, pause = unmeasured(silence, f"`{command.shown}` got no answer"), _FIRST_PAUSE
        while not is_late():
            answer = yield from self._call(command, is_late)
            if answer is None:
                break
            outcome = output.read_perftest(answer)
            is_early = sends and (outcome["state"] == SILENT or "Couldn't connect to" in answer.text)
            if outcome["state"] in (MEASURED, BROKEN) or not (is_early or "is busy" in answer.text):
                return outcome
            resume, pause = time.monotonic() + pause, min(2 * pause, _LONGEST_PAUSE)
            while time.monotonic() < resume and not is_late():
                yield
        if (self._all_started() or float("inf")) > self._lease_end:
            raise Refusal("the partner may not have started within burn_in_timeout; raise that, or Ansible's forks")
        return outcome

    def _chips(self) -> Waiting[None]:
        """Repeats the tests while they work and a soak wants more. Each keeps its lowest figure."""
        end = time.monotonic() + self._job.get("repeats_for", 0)
        yield from self._each_chip()
        while time.monotonic() < end and all(it["state"] == MEASURED for it in self._outcomes):
            yield from self._each_chip()

    def _each_chip(self) -> Waiting[None]:
        for place, test in enumerate(self._job["chips"], len(self._job["pairs"])):
            self._require_idle()
            self._undisturbed, deadline = place, time.monotonic() + self._job["limit"]
            try:
                command = self._programs.chip_load(test)
                answer = yield from self._call(command, lambda: time.monotonic() > deadline)  # noqa: B023
            except Refusal as error:
                self._outcomes[place] = unmeasured(ERROR, error)
                continue
            if answer is None:
                # What hangs on one chip tends to hang on each.
                self._outcomes[place] = unmeasured(ERROR, f"`{command.shown}` took over {self._job['limit']:g} s")
                # The tool may still be on the NPU, and must not pass for a job.
                self._undisturbed = place + 1
                return
            outcome = (output.read_all_reduce if test["test"] == ALL_REDUCE else output.read_dmi)(answer)
            if (outcome["value"] or 0) < (self._outcomes[place]["value"] or float("inf")):
                self._outcomes[place] = outcome
            # No job makes sums wrong.
            if self._outcomes[place]["state"] == BROKEN:
                self._undisturbed += 1

    def _call(self, command: Command, is_late: Callable[[], bool]) -> Waiting[Answer | None]:
        """Runs the command, and returns its answer, or None if it took too long."""
        prctl, most = ctypes.CDLL(None).prctl, self._programs.runner.max_output

        def prepare() -> None:
            # ib_write_bw would wait for its caller for ever.
            prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM))
            if command.cpus:
                os.sched_setaffinity(0, command.cpus)

        with tempfile.TemporaryFile(dir=self._folder) as log:
            try:
                process = subprocess.Popen(
                    command.argv,
                    executable=command.file,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=command.environment,
                    start_new_session=True,
                    preexec_fn=prepare,  # noqa: PLW1509
                )
            except OSError as error:
                raise os_failure(f"`{command.shown}` did not start", error) from error
            try:
                while process.poll() is None:
                    if os.fstat(log.fileno()).st_size > most:
                        raise Refusal(f"`{command.shown}` printed more than the limit of {most >> 20} MiB")
                    if is_late():
                        return None
                    yield
            finally:
                _end(process)
            log.seek(0)
            return Answer(command.shown, process.returncode, log.read(most).decode("utf-8", "replace"), "")


def _end(process: subprocess.Popen[bytes]) -> None:
    """Ends the process with SIGTERM first, since mpirun must end its ranks, which have sessions of their own."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.returncode is None:
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(3)
