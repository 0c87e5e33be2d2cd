"""Runs the vendor's installer apart from the session, and keeps a record from which any later call can go on.

An installer is never killed, since it may be writing firmware.
"""

from __future__ import annotations

import fcntl
import os
import re
import subprocess
from contextlib import contextmanager
from typing import Iterator, cast

from .._facts.typed import NotRequired, TypedDict
from .._host import locks, stored, writing
from .._host.errors import Gaps, Refusal, excerpt, os_failure
from .._host.files import HostFiles
from .._npu.install import locate
from . import staging

KINDS = ("driver", "firmware")
_FOLDER = f"{stored.FOLDER}/install"
# The playbook install keeps this file from before a host's first package until that host is converged.
UNFINISHED = f"{_FOLDER}/unfinished"
_VENDOR_LOG = "/var/log/ascend_seclog/ascend_install.log"
# The shell's input is the lock, which so ends with it and reaches no daemon that the installer starts.
_DETACHED = 'log=$1 status=$2; shift 2; bash "$@" </dev/null >"$log" 2>&1; echo $? >"$status"; sync'
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_SUCCESS = re.compile(r"package (installed|upgraded) (successfully|finished)", re.IGNORECASE)
_REBOOT_NEEDED = 2
_TAIL_BYTES = 16384


class InstallerRecord(TypedDict):
    """What the host keeps of the last start of an installer."""

    name: str
    checksum: str
    attempt: str
    boot_id: str
    # The host had no such package before.
    first: NotRequired[bool]


class InstallerOutcome(InstallerRecord):
    failure: str | None
    # A reboot is still owed.
    reboot: bool


class InstallerProgress(TypedDict):
    running: bool
    # By kind.
    outcomes: dict[str, InstallerOutcome]


class StillRunningError(Refusal):
    """An installer holds the lock."""


def _path(kind: str, suffix: str) -> str:
    return f"{_FOLDER}/{kind}.{suffix}"


def _boot_id(files: HostFiles) -> str:
    return (files.read("/proc/sys/kernel/random/boot_id") or "").strip()


@contextmanager
def _quiet(files: HostFiles, seconds: float) -> Iterator[int]:
    """Waits until no installer holds the lock, and then holds it and yields its descriptor."""
    try:
        descriptor = os.open(files.local(_FOLDER), os.O_RDONLY)
    except OSError as error:
        raise os_failure(_FOLDER, error) from error
    try:
        try:
            locks.acquire(descriptor, fcntl.LOCK_EX, seconds, "the installer has run")
        except Refusal as error:
            raise StillRunningError(str(error)) from None
        yield descriptor
    finally:
        os.close(descriptor)


def _outcome(files: HostFiles, kind: str) -> InstallerOutcome | None:
    shape = dict.fromkeys(("name", "checksum", "attempt", "boot_id"), str)
    record = cast("InstallerRecord | None", stored.read(files, _path(kind, "json"), shape))
    if record is None:
        return None
    status = (files.read(_path(kind, "status")) or "").strip()
    if not status.isdecimal():
        return {**record, "failure": f"the installation of {record['name']} was cut short", "reboot": False}
    try:
        with open(files.local(_path(kind, "log")), "rb") as log:
            log.seek(max(os.fstat(log.fileno()).st_size - _TAIL_BYTES, 0))
            text = _COLOUR.sub("", log.read().decode("utf-8", "replace"))
    except OSError as error:
        raise os_failure(_path(kind, "log"), error) from error
    # A damaged archive exits with 2 as well, so only the text tells it from a success that needs a reboot.
    is_announced = int(status) in (0, _REBOOT_NEEDED) and _SUCCESS.search(text)
    if is_announced or (status == "0" and staging.ERROR not in text):
        is_live = kind == "driver" and status == "0" and "takes effect immediately" in text
        return {**record, "failure": None, "reboot": not is_live and record["boot_id"] == _boot_id(files)}
    lines = [line for line in text.splitlines() if "error" in line.lower()] or text.splitlines()[-2:]
    cause = excerpt(" ".join(lines), 300) or "no output"
    failure = f"{record['name']} exited with {status}: {cause} (see {_path(kind, 'log')} and {_VENDOR_LOG})"
    return {**record, "failure": failure, "reboot": False}


def progress(files: HostFiles, seconds: float) -> InstallerProgress:
    if not files.is_dir(_FOLDER):
        return {"running": False, "outcomes": {}}
    try:
        with _quiet(files, seconds):
            outcomes = {kind: _outcome(files, kind) for kind in KINDS}
    except StillRunningError:
        return {"running": True, "outcomes": {}}
    return {"running": False, "outcomes": {kind: outcome for kind, outcome in outcomes.items() if outcome}}


def _flags(files: HostFiles, kind: str) -> list[str]:
    install = locate(files, Gaps())
    if kind == "firmware":
        return ["--upgrade" if files.exists(f"{install.firmware_path}/firmware/version.info") else "--full"]
    # An upgrade that failed has deleted version.info, but not the folder.
    return ["--upgrade"] if files.is_dir(install.driver) else ["--full", "--install-for-all"]


def start(files: HostFiles, kind: str, name: str, checksum: str, attempt: str) -> bool:
    """Starts the installer and returns True, unless it runs, has installed the package, or failed in this attempt."""
    if not files.is_dir(_FOLDER):
        writing.write_atomically(files, _path(kind, "status"), "")
    try:
        with _quiet(files, 0) as lock:
            last = _outcome(files, kind)
            if last and last["checksum"] == checksum and (not last["failure"] or last["attempt"] == attempt):
                return False
            package, flags = staging.staged(files, name, checksum), _flags(files, kind)
            writing.write_atomically(files, _path(kind, "status"), "")
            record: InstallerRecord = {
                "name": name,
                "checksum": checksum,
                "attempt": attempt,
                "boot_id": _boot_id(files),
            }
            # A first installation that failed has left the folder behind.
            record["first"] = "--full" in flags or bool(last and last["failure"] and last.get("first"))
            stored.write(files, _path(kind, "json"), dict(record))
            paths = map(files.local, (_path(kind, "log"), _path(kind, "status"), package))
            subprocess.Popen(
                ["sh", "-c", _DETACHED, "sh", *paths, "--nox11", *flags, "--quiet"],
                stdin=lock,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=dict(os.environ, LC_ALL="C"),
                start_new_session=True,
            )
    except StillRunningError:
        return False
    except OSError as error:
        raise os_failure(f"{name} did not start", error) from error
    return True


def forget(files: HostFiles, check_mode: bool) -> bool:
    """Drops the records and the packages. The logs stay."""
    records = [path for path in (_path(kind, "json") for kind in KINDS) if files.exists(path)]
    has_packages = files.is_dir(staging.FOLDER)
    if not check_mode:
        for path in records:
            writing.remove(files, path)
        if has_packages:
            staging.clear(files)
    return bool(records or has_packages)
