"""Locks that keep two runs, or a run and the vendor's tool, out of each other's way."""

from __future__ import annotations

import fcntl
import os
import time
from contextlib import contextmanager
from typing import Iterator

from .errors import Refusal, os_failure
from .files import HostFiles


def acquire(descriptor: int, kind: int, timeout: float, holder: str) -> None:
    """Waits for the lock, which ends when the descriptor is closed."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise Refusal(f"{holder} for more than {timeout:g} s") from None
            time.sleep(0.05)
        except OSError as error:
            raise os_failure(f"cannot tell whether {holder}", error) from error


@contextmanager
def held(files: HostFiles, path: str, kind: int, timeout: float, holder: str) -> Iterator[None]:
    try:
        # Opening a FIFO would otherwise wait for a writer.
        descriptor = os.open(files.local(path), os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        raise os_failure(path, error) from error
    try:
        acquire(descriptor, kind, timeout, holder)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def one_writer(files: HostFiles, timeout: float = 300) -> Iterator[None]:
    """Locks out other runs, and waits longer than a daemon's restart. A lock on a folder needs no disk space."""
    with held(files, "/etc", fcntl.LOCK_EX, timeout, "another run has been changing this host"):
        yield
