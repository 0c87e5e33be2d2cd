"""Brings a package to the host, and lets only one with the right checksum stand under its name."""

from __future__ import annotations

import hashlib
import http.client
import os
import shutil
import tempfile
import time
from dataclasses import replace
from typing import IO
from urllib.error import HTTPError, URLError

from ansible.module_utils.urls import open_url

from .._host import stored
from .._host.errors import Refusal, excerpt, os_failure
from .._host.files import HostFiles
from .._host.tools import Runner

FOLDER = f"{stored.FOLDER}/packages"
MAX_PACKAGE_BYTES = 8 << 30
_SECONDS_TO_ANSWER = 60
ERROR = "[ERROR]"
_MISMATCH = "version relationship check fail"


def path_of(name: str) -> str:
    if "/" in name or name.startswith("."):
        raise Refusal(f"{name!r} is not the name of a package")
    return f"{FOLDER}/{name}"


def checksum_of(path: str, like: str) -> str:
    algorithm = like.partition(":")[0]
    digest = hashlib.new(algorithm)
    with open(path, "rb") as stream:
        for chunk in iter(lambda: stream.read(1 << 20), b""):
            digest.update(chunk)
    return f"{algorithm}:{digest.hexdigest()}"


def is_staged(files: HostFiles, name: str, checksum: str) -> bool:
    try:
        return files.exists(path_of(name)) and checksum_of(files.local(path_of(name)), checksum) == checksum
    except OSError as error:
        raise os_failure(path_of(name), error) from error


def staged(files: HostFiles, name: str, checksum: str) -> str:
    """Returns the path of a package that is about to be run."""
    if not is_staged(files, name, checksum):
        raise Refusal(f"{path_of(name)} is gone, or no longer has its checksum")
    return path_of(name)


def _copy(source: IO[bytes], target: IO[bytes], name: str, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for chunk in iter(lambda: source.read(1 << 16), b""):
        target.write(chunk)
        if target.tell() > MAX_PACKAGE_BYTES:
            raise Refusal(f"{name} is larger than the limit of 8 GiB")
        if time.monotonic() > deadline:
            raise Refusal(f"{name} did not arrive within {seconds:g} s")
    target.flush()
    os.fsync(target.fileno())


def stage(runner: Runner, name: str, checksum: str, url: str, check_itself: bool) -> None:
    folder = runner.files.local(FOLDER)
    # Others read the folder above ours, and hardened hosts have umask 077.
    umask = os.umask(0o022)
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".npufleet-", dir=folder) as waiting_room:
            arrived = os.path.join(waiting_room, name)
            with _open(url, name) as stream, open(arrived, "wb") as target:
                _copy(stream, target, name, runner.timeout)
            found = checksum_of(arrived, checksum)
            if found != checksum:
                raise Refusal(f"{name} has the checksum {found}, not {checksum}")
            if check_itself:
                _run_own_check(runner, arrived, name)
            os.replace(arrived, runner.files.local(path_of(name)))
    except (OSError, http.client.HTTPException) as error:
        raise Refusal(f"cannot stage {name}: {_cause(error)}") from None
    finally:
        os.umask(umask)


def _open(url: str, name: str) -> IO[bytes]:
    try:
        stream: IO[bytes] = open_url(url, timeout=_SECONDS_TO_ANSWER)
    except ValueError:
        raise Refusal(f"cannot stage {name}: its URL is not valid") from None
    return stream


def _cause(error: Exception) -> str:
    """Returns the cause without the error's own text, which may quote the address and a token in it."""
    if isinstance(error, HTTPError):
        return f"HTTP Error {error.code}"
    if isinstance(error, URLError) and isinstance(error.reason, Exception):
        return _cause(error.reason)
    return getattr(error, "strerror", None) or type(error).__name__


def _run_own_check(runner: Runner, local: str, name: str) -> str:
    """Runs the package's `--check`, which tests the archive and the architecture, and returns its output."""
    deadline = time.monotonic() + runner.timeout
    answer = runner.launch(["bash", local, "--nox11", "--check"], f"{name} --check", deadline)
    if answer.status:
        raise replace(answer, stdout=answer.stdout[-150:]).failure()
    # The script that compares versions exits with 0 whatever it finds.
    errors = [line for line in answer.text.splitlines() if ERROR in line]
    if errors:
        raise Refusal(f"`{answer.command}` reports: {excerpt(errors[0])}")
    return answer.text


def fits_firmware(runner: Runner, name: str, checksum: str) -> bool:
    """Returns whether a staged driver takes the firmware that is on disk now. The installer itself only warns."""
    return _MISMATCH not in _run_own_check(runner, runner.files.local(staged(runner.files, name, checksum)), name)


def clear(files: HostFiles) -> None:
    try:
        shutil.rmtree(files.local(FOLDER))
    except OSError as error:
        raise os_failure(f"cannot remove {FOLDER}", error) from error
