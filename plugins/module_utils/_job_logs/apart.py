"""Works in a child process, which may change its ids, and which is left behind if a mount or a driver holds it."""

from __future__ import annotations

import os
import signal
import time
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Callable, Iterator, NoReturn, Sequence, TypeVar

from .._host.errors import Refusal, os_failure, our_bug

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def each_apart(
    work: Callable[[Item], Outcome], items: Sequence[Item], patience: float, deadline: float
) -> Iterator[tuple[Item, Outcome | Refusal]]:
    """Yields each item with its outcome, or with why there is none. Each may take `patience` seconds."""
    done = 0
    while done < len(items) and time.monotonic() < deadline:
        ours, theirs = Pipe(duplex=False)
        child = os.fork()
        if not child:
            ours.close()
            _serve(work, items[done:], theirs)
        theirs.close()
        try:
            while done < len(items) and time.monotonic() < deadline:
                done += 1
                if not ours.poll(patience):
                    yield items[done - 1], Refusal(f"it did not answer within {patience:g} s")
                    break
                yield items[done - 1], ours.recv()
        except EOFError:
            yield items[done - 1], Refusal("the process that read it has died")
        finally:
            ours.close()
            _end(child)
    yield from ((item, Refusal("no time was left for it")) for item in items[done:])


def _serve(work: Callable[[Item], object], items: Sequence[Item], parent: Connection) -> NoReturn:
    try:
        # Ansible waits until nobody holds the module's streams.
        for stream in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        for item in items:
            try:
                outcome = work(item)
            except OSError as error:
                outcome = os_failure("it cannot be read", error)
            except Exception as error:  # noqa: BLE001
                outcome = error if isinstance(error, Refusal) else Refusal(our_bug(error))
            parent.send(outcome)
    finally:
        os._exit(0)


def _end(child: int) -> None:
    # A process that is stuck in the kernel ignores the signal. Where SIGCHLD is ignored, there is none to wait for.
    deadline = time.monotonic() + 1
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(child, signal.SIGKILL)
        while not os.waitpid(child, os.WNOHANG)[0] and time.monotonic() < deadline:
            time.sleep(0.001)
