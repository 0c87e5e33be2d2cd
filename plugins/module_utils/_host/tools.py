"""Runs the host's programs: concurrently, each under a deadline, again when busy."""

from __future__ import annotations

import math
import os
import random
import selectors
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Callable, Iterable, Sequence, TypeVar

from .errors import Refusal, excerpt, os_failure
from .files import HostFiles

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_RETRY_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.6)
_WATCH_PAUSE = 0.2
# A program that was cut short had less than half of its timeout, and so may be sound.
HUNG, CUT_SHORT = "did not answer within", "did not answer in the time that was left"


class UnresponsiveError(Refusal):
    """The program hung, flooded or stayed busy, so more calls would only cost more time."""


@dataclass(frozen=True)
class Answer:
    command: str
    status: int
    stdout: str
    stderr: str

    @property
    def text(self) -> str:
        return self.stdout + self.stderr

    def checked(self) -> Answer:
        """Returns itself, or raises Refusal if the program has failed."""
        if self.status:
            raise self.failure()
        return self

    def failure(self) -> Refusal:
        if self.status < 0:
            return Refusal(f"`{self.command}` was killed by signal {-self.status}")
        return Refusal(f"`{self.command}` exited with {self.status}: {excerpt(self.text) or 'no output'}")

    def unknown(self) -> Refusal:
        return Refusal(f"`{self.command}` printed something unknown: {excerpt(self.text) or 'nothing'}")


def name_and_file(files: HostFiles, program: str) -> tuple[str, str]:
    """Returns argv[0] and the file to start. Programs such as lldpctl are links, and act by the name that is called.

    A script sees only the file's name. So the link itself is started, unless it would lead out of the host's root.
    """
    name, target = files.local_entry(program), files.local(program)
    return name, name if os.path.realpath(name) == target else target


@dataclass(frozen=True)
class Runner:
    files: HostFiles
    timeout: float
    concurrency: int
    library_folders: tuple[str, ...] = ()
    max_output: int = 4 * 1024 * 1024
    # For a program's prompts.
    replies: str = ""
    # By the monotonic clock. No program runs beyond it.
    until: float = math.inf
    # Where a program starts, and a check that is made while it runs. The check's Refusal ends it.
    folder: str | None = None
    watch: Callable[[], None] | None = None

    def with_libraries(self, folders: Iterable[str]) -> Runner:
        return replace(self, library_folders=tuple(folders))

    def each(self, work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
        with ThreadPoolExecutor(max_workers=self.concurrency) as pool:
            return list(pool.map(work, items))

    def run(self, program: str, arguments: Sequence[object], busy: Sequence[str] = ()) -> Answer:
        """Runs one of the host's programs, and again while its output holds one of the `busy` phrases."""
        words = [str(argument) for argument in arguments]
        command = " ".join([os.path.basename(program), *words])
        deadline = time.monotonic() + self.timeout
        pauses = list(_RETRY_PAUSES)
        name, file = name_and_file(self.files, program)
        while True:
            answer = self.launch([name, *words], command, deadline, file)
            if not any(phrase in answer.text for phrase in busy):
                return answer
            # Jitter keeps the threads that collided from colliding again.
            pause = pauses.pop(0) * random.uniform(1, 1.5) if pauses else self.timeout
            if time.monotonic() + pause >= deadline:
                raise UnresponsiveError(f"`{command}` stayed busy: {excerpt(answer.text)}")
            time.sleep(pause)

    def launch(self, argv: Sequence[str], command: str, deadline: float, file: str | None = None) -> Answer:
        if time.monotonic() > self.until:
            raise UnresponsiveError(f"`{command}` {CUT_SHORT}")
        seconds = min(self.timeout, round(self.until - time.monotonic(), 1))
        limit = CUT_SHORT if seconds < self.timeout / 2 else f"{HUNG} {seconds:g} s"
        deadline = min(deadline, self.until)
        # What a program prints must not depend on the login's language or time zone.
        environment = dict(os.environ, LC_ALL="C", SLURM_TIME_FORMAT="%s")
        if self.library_folders:
            folders = [*map(self.files.local, self.library_folders), environment.get("LD_LIBRARY_PATH")]
            environment["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
        try:
            process = subprocess.Popen(
                argv,
                executable=file,
                stdin=subprocess.PIPE if self.replies else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
                cwd=self.folder,
                start_new_session=True,
            )
        except OSError as error:
            raise os_failure(f"`{command}` did not start", error) from error
        except ValueError as error:
            raise Refusal(f"{command!r} did not start: {error}") from None
        try:
            if process.stdin:
                # A program that refuses at once reads nothing.
                with suppress(BrokenPipeError), process.stdin:
                    process.stdin.write(self.replies.encode())
            stdout, stderr = self._outputs(process, command, deadline)
            return Answer(command, process.wait(max(deadline - time.monotonic(), 0)), stdout, stderr)
        except subprocess.TimeoutExpired:
            raise UnresponsiveError(f"`{command}` {limit}") from None
        finally:
            _end(process)

    def _outputs(self, process: subprocess.Popen[bytes], command: str, deadline: float) -> list[str]:
        """Returns stdout and stderr. Unlike `communicate`, it stops a flood before the memory is gone."""
        outputs = {stream.fileno(): bytearray() for stream in (process.stdout, process.stderr) if stream}
        with selectors.DefaultSelector() as selector:
            for descriptor in outputs:
                selector.register(descriptor, selectors.EVENT_READ)
            while selector.get_map():
                if time.monotonic() > deadline:
                    raise subprocess.TimeoutExpired(command, self.timeout)
                if self.watch:
                    self.watch()
                for key, _events in selector.select(min(deadline - time.monotonic(), _WATCH_PAUSE)):
                    chunk = os.read(key.fd, 65536)
                    outputs[key.fd] += chunk
                    if not chunk:
                        selector.unregister(key.fd)
                if sum(map(len, outputs.values())) > self.max_output:
                    raise UnresponsiveError(f"`{command}` printed more than the limit of {self.max_output >> 20} MiB")
        return [output.decode("utf-8", "replace").replace("\r\n", "\n") for output in outputs.values()]


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        # A process stuck inside the driver ignores SIGKILL, so the wait is bounded too.
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
    for stream in filter(None, (process.stdout, process.stderr)):
        stream.close()
