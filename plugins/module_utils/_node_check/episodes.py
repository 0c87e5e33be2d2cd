"""The record of the faults that the node check has seen. The check writes it, and the gate only reads it."""

from __future__ import annotations

import fcntl
import json
import os
import time
from contextlib import suppress
from typing import Callable, Sequence

from .._facts.node_check import CheckRecord, Episode, Moment, Symptom, WithNodeCheck
from .._host import locks, stored, writing
from .._host.errors import Refusal, os_failure
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder
from .installed import seal_of

PATH = f"{stored.FOLDER}/node-check.json"
# It stands in while that file is damaged, or its disk is full or read-only.
SPARE = "/run/npufleet-check.json"
# Only its owner may open it, since anyone who can open a lock can hold it.
_LOCK = "/run/npufleet-check.lock"
OWN_FAULT = "npufleet-check"
MAX_EPISODES = 64
_LOCK_SECONDS, _REFRESH_SECONDS, _REPORTED_SECONDS = 30, 3600, 30 * 86400
# Linux's number. A Python that was built against an old C library lacks the name.
_CLOCK_BOOTTIME = 7


def _now(files: HostFiles) -> Moment:
    boot = SysfsFolder(files, "/proc/sys/kernel/random").text("boot_id")
    return {"time": time.time(), "boot": boot, "uptime": time.clock_gettime(_CLOCK_BOOTTIME)}


def age(then: Moment, now: Moment) -> float:
    """Returns the seconds between the two. Only across a boot does that rest on a clock that can be set."""
    if now["boot"] and then["boot"] == now["boot"]:
        return max(now["uptime"] - then["uptime"], 0)
    return max(now["time"] - then["time"], now["uptime"] if now["boot"] and then["boot"] else 0)


def _digest(episodes: object) -> str:
    return seal_of(json.dumps(episodes, sort_keys=True).encode())


def _load(files: HostFiles, path: str) -> tuple[list[Episode], str | None]:
    record = stored.read(files, path, {"digest": str, "episodes": list, "trouble?": str})
    if record and record["digest"] != _digest(record["episodes"]):
        raise Refusal(f"{path} was damaged or edited; move it aside")
    return (record["episodes"], record.get("trouble")) if record else ([], None)


def _save(files: HostFiles, path: str, episodes: list[Episode], trouble: str | None = None) -> None:
    stored.write(files, path, {"digest": _digest(episodes), "trouble": trouble, "episodes": episodes})


def read_record(files: HostFiles) -> WithNodeCheck:
    try:
        if not (files.exists(PATH) or files.exists(SPARE)):
            return {}
        episodes, trouble = _load(files, SPARE if files.exists(SPARE) else PATH)
    except Refusal as error:
        episodes, trouble = [], str(error)
    now = _now(files)
    # Across a boot, a wrong clock can make a new episode look old.
    is_settled = now["uptime"] > _REPORTED_SECONDS
    recent = [it for it in episodes if not (is_settled and it["ended"] and age(it["ended"], now) > _REPORTED_SECONDS)]
    record: CheckRecord = {"episodes": recent, "trouble": trouble, "now": now}
    return {"check_record": record}


def is_at_rest(files: HostFiles) -> bool:
    """Returns whether a run that finds nothing has nothing to write."""
    record = read_record(files).get("check_record")
    return not record or (not record["trouble"] and all(it["ended"] for it in record["episodes"]))


def _is_same(one: Symptom, other: Symptom) -> bool:
    return (one["rule"], one["part"], one["code"]) == (other["rule"], other["part"], other["code"])


class Look:
    """One reading of the host. `began` is a time of the monotonic clock."""

    def __init__(
        self, faults: Sequence[Symptom], is_gone: Callable[[Symptom], bool], is_quick: bool, began: float
    ) -> None:
        self._faults, self._is_gone, self._is_quick, self._began = faults[:MAX_EPISODES], is_gone, is_quick, began

    def _added_to(self, before: list[Episode], now: Moment) -> list[Episode]:
        lasting, new, episodes = [], list(self._faults), [it.copy() for it in before]
        for episode in episodes:
            fault = next((it for it in new if _is_same(it, episode)), None)
            # What a check beside this one has written since this reading began may be the newer truth.
            is_newer = age(episode["ended"] or episode["last"], now) < time.monotonic() - self._began
            is_replaced = fault and len({fault["serial"], episode["serial"]} - {None}) > 1
            if fault and not is_replaced and (is_newer or not episode["ended"]):
                new.remove(fault)
                lasting.append(episode)
            elif not (episode["ended"] or is_newer):
                can_see = episode["is_quick"] or not self._is_quick
                episode["ended"] = now if is_replaced or (can_see and self._is_gone(episode)) else None
        for episode in (it for it in lasting if not it["ended"]):
            episode["is_quick"] |= self._is_quick
            episode["last"] = now if age(episode["last"], now) > _REFRESH_SECONDS else episode["last"]
        # What has ended goes first, and of that, the fault that comes most often.
        others = [it for it in episodes if it not in lasting]
        others.sort(key=lambda one: (not one["ended"], -sum(_is_same(one, it) for it in episodes)))
        dropped = others[: max(len(episodes) + len(new) - MAX_EPISODES, 0)]
        return [*(it for it in episodes if it not in dropped), *(self._opened(fault, now) for fault in new)]

    def _opened(self, fault: Symptom, now: Moment) -> Episode:
        is_quick = self._is_quick or bool(fault["code"])
        return {**fault, "id": os.urandom(8).hex(), "first": now, "last": now, "ended": None, "is_quick": is_quick}

    def keep(self, files: HostFiles) -> None:
        """Updates the record. It writes only what is news, and raises Refusal if the disk's copy lacks that."""
        try:
            os.makedirs(files.local("/run"), exist_ok=True)
            os.close(os.open(files.local(_LOCK), os.O_RDONLY | os.O_CREAT, 0o600))
        except OSError as error:
            raise os_failure(_LOCK, error) from error
        with locks.held(files, _LOCK, fcntl.LOCK_EX, _LOCK_SECONDS, f"another check has been writing {PATH}"):
            before: list[Episode] = []
            for path in (PATH, SPARE):
                with suppress(Refusal):
                    before = _load(files, path)[0] or before
            after = self._added_to(before, _now(files))
            try:
                if after != _load(files, PATH)[0]:
                    _save(files, PATH, after)
            except Refusal as error:
                if after != before or not files.exists(SPARE):
                    _save(files, SPARE, after, str(error))
                raise
            if files.exists(SPARE):
                writing.remove(files, SPARE)
