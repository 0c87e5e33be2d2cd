"""Reads the newest of the logs that were found, within limits."""

from __future__ import annotations

import os
import re
import time
from collections import Counter
from typing import Callable, Iterable, Sequence

from .._host.errors import Refusal
from .account import LogFile
from .apart import each_apart
from .echoes import Echoes
from .kernel import SYSTEM_LOGS
from .opening import LogPlace, opened
from .reader import read_log
from .search import SECONDS, SHARED_ADVICE, Found, Search

_SECONDS_TO_SEARCH, _SECONDS_TO_READ, _SECONDS_A_FILE, _GRACE = 60, 90, 30, 5
_MAX_FILES, _MAX_EVENTS = 1000, 10_000
# For the logs that each host of a job would read.
_MAX_COMMON_FILES, _MAX_COMMON_BYTES, _MAX_COMMON_EVENTS = 256, 256 << 20, 5000
# A process keeps this many files in a folder. More are of earlier processes with its pid.
_FILES_OF_A_PROCESS = 10
_SAMPLE, _MAX_PATH = 1 << 16, 300
_PLOG = re.compile(r"(.*?)(?:/(run|debug|security))?(?:/plog|/device-\d+)?/(?:plog|device)-(\d+)_[^/]*$")
_PACKED = re.compile(r"\.(?:tar(?:\.\w+)?|t[bgx]z2?|zip|zst|lz4|lzma|7z|rar|Z)$")
_TEXT = re.compile(rb"[ -~]{32}")


def wall_time(second: float) -> float:
    return second + time.localtime(second).tm_gmtoff


def printable(path: str) -> str:
    """Keeps the end of a long path, where the name tells what the file is."""
    text = "".join(one if one.isprintable() else "?" for one in os.fsencode(path).decode("utf-8", "replace"))
    return text if len(text) <= _MAX_PATH else "..." + text[-_MAX_PATH:]


def _newest_first(found: Iterable[Found], since: float) -> list[Found]:
    """A process says who it is in its oldest run log. So that is as new as the last file of the process."""
    latest: dict[object, float] = {}
    counts: Counter[str] = Counter()
    dated: list[tuple[bool, float, Found]] = []
    for one in sorted(found, key=lambda one: -one.status.st_mtime):
        plog, changed = _PLOG.match(one.place.path), one.status.st_mtime
        if plog:
            last, files = latest.setdefault(plog.group(1, 3), changed), one.place.path[: plog.end(3)]
            counts[files] += 1
            changed = last if plog[2] != "debug" and counts[files] <= _FILES_OF_A_PROCESS else changed
        dated += [(not one.is_named, -changed, one)] if changed >= since else []
    return [entry[2] for entry in sorted(dated, key=lambda entry: entry[:2])]


def _is_binary(descriptor: int, size: int) -> bool:
    """Tells a large checkpoint or core dump from a log, which may be UTF-16 or start with stray bytes."""
    samples = (os.pread(descriptor, _SAMPLE, max(start, 0)) for start in (size // 2, size - _SAMPLE))
    has_text = any(_TEXT.search(sample.replace(b"\0", b"")) for sample in samples)
    return os.pread(descriptor, 4, 0) in (b"\x7fELF", b"PK\x03\x04") or not has_text


class Selection:
    """`name` gives a place's path in the account."""

    def __init__(self, name: Callable[[LogPlace], str]) -> None:
        self._name = name
        self.unread: list[tuple[str, str]] = []

    def read(self, places: Iterable[LogPlace], own_names: Sequence[str], since: float) -> list[LogFile]:
        wanted = self._within_limits(_newest_first(self.search(places, own_names), since))
        files: list[LogFile] = []
        events: Counter[bool] = Counter()
        echoes = Echoes()
        deadline = time.monotonic() + _SECONDS_TO_READ
        for found, log in each_apart(self._read, wanted, _SECONDS_A_FILE + _GRACE, deadline):
            path, is_common = self._name(found.place), found.is_common
            if isinstance(log, Refusal):
                self.unread.append((path, str(log).replace(f"{printable(path)}: ", "")))
            elif events[is_common] >= (_MAX_COMMON_EVENTS if is_common else _MAX_EVENTS):
                self.unread.append((path, "newer logs gave enough events" + f"; {SHARED_ADVICE}" * is_common))
            elif log:
                kept = log if found.is_shared else echoes.dropped_from(log)
                events[is_common] += len(kept["events"])
                # One entry shows that there were logs.
                is_first = not files and not path.startswith(SYSTEM_LOGS)
                files += [kept] if kept["events"] or kept.get("is_cut") or is_first or _PLOG.match(f"/{path}") else []
        return files

    def search(self, places: Iterable[LogPlace], own_names: Sequence[str]) -> Iterable[Found]:
        # Network storage comes last, because it may hang.
        ordered = sorted(dict.fromkeys(places), key=lambda place: place.path.startswith(place.remote))
        deadline = time.monotonic() + _SECONDS_TO_SEARCH
        files: dict[object, Found] = {}
        for place, outcome in each_apart(lambda one: Search(one, own_names).run(), ordered, SECONDS + _GRACE, deadline):
            found, unread = ([], [(place.path, str(outcome))]) if isinstance(outcome, Refusal) else outcome
            self.unread += ((self._name(place._replace(path=path)), why) for path, why in unread)
            for one in found:
                files.setdefault((one.status.st_dev, one.status.st_ino), one)
        return files.values()

    def _within_limits(self, found: list[Found]) -> list[Found]:
        kept: list[Found] = []
        common_files = common_bytes = 0
        for one in found:
            if len(kept) == _MAX_FILES:
                self.unread.append((self._name(one.place), f"{_MAX_FILES} logs are newer"))
            elif one.is_common and (common_files == _MAX_COMMON_FILES or common_bytes >= _MAX_COMMON_BYTES):
                self.unread.append((self._name(one.place), f"too much is on shared storage; {SHARED_ADVICE}"))
            else:
                kept.append(one)
                common_files += one.is_common
                common_bytes += one.status.st_size if one.is_common else 0
        return kept

    def _read(self, found: Found) -> LogFile | None:
        path, size = printable(self._name(found.place)), found.status.st_size
        if _PACKED.search(path):
            raise Refusal("it is packed in a way that is not read; unpack it")
        with opened(found.place) as (descriptor, __):
            if size > 16 * _SAMPLE and not path.endswith((".gz", ".bz2", ".xz")) and _is_binary(descriptor, size):
                if found.is_named:
                    raise Refusal("it is not text")
                return None
            modified, deadline = wall_time(os.fstat(descriptor).st_mtime), time.monotonic() + _SECONDS_A_FILE
            with open(descriptor, "rb", closefd=False) as stream:
                log = read_log(stream, path, modified, deadline)
        if found.is_shared:
            log["is_shared"] = True
        return log
