"""Assembles the account of a host, or of a folder of collected logs."""

from __future__ import annotations

import os
import time
from typing import Iterable, NamedTuple, Sequence

from .._facts.npu import Chip
from .._host.files import HostFiles
from .._host.network import local_ipv4_addresses
from .._host.sysfs import SysfsFolder
from .._host.tools import Runner
from . import kernel, live
from .account import HostAccount, LiveRank
from .opening import Place
from .places import place_of, usual_places
from .reader import read_log
from .selection import Selection, printable, wall_time

_NAMED, _SECONDS_FOR_KERNEL = 5, 10


class Question(NamedTuple):
    """`since` is by the host's clock."""

    logs: Sequence[str] = ()
    extra_logs: Sequence[str] = ()
    user: str | None = None
    job: Sequence[str] = ()
    since: float = 0


def _summary(unread: Iterable[tuple[str, str]]) -> list[str]:
    """Returns one line for each reason, since thousands of files may have the same."""
    paths: dict[str, list[str]] = {}
    for path, why in dict.fromkeys(unread):
        paths.setdefault(printable(why), []).append(path)
    named = ((", ".join(map(printable, own[:_NAMED])), len(own) - _NAMED, why) for why, own in paths.items())
    return [f"{first} and {more} more: {why}" if more > 0 else f"{first}: {why}" for first, more, why in named]


def own_names(files: HostFiles) -> list[str]:
    names = (SysfsFolder(files, "/proc").text("sys/kernel/hostname"), SysfsFolder(files, "/etc").text("hostname"))
    own = {*(name.partition(".")[0] for name in names if name), *local_ipv4_addresses(files)}
    return sorted(own - {"localhost", "127.0.0.1"})


def _described(process: live.Process, numbers: tuple[int, int] | None, state: str) -> LiveRank:
    return {
        "pid": int(process.status.get("NSpid", str(process.pid)).split()[-1]),
        "rank": numbers[0] if numbers else None,
        "size": numbers[1] if numbers else None,
        "devices": list(process.chips),
        "state": state,
        "started": wall_time(time.time() - process.age),
        "job": process.job,
    }


def read_host(runner: Runner, question: Question, chips: Sequence[Chip], ahead: float) -> HostAccount:
    files, selection = runner.files, Selection(lambda place: place.shown_root + place.path)
    processes = live.read_processes(files.local("/proc"), chips, selection.unread)
    numbered = list(live.find_ranks(processes, question.job))
    ranks = [process for process, __ in numbered]
    numbered += ((zombie, None) for zombie in live.dead_ranks(processes, ranks))
    states = live.read_states([process for process, __ in numbered])
    described = [_described(process, numbers, state) for (process, numbers), state in zip(numbered, states)]

    kernel_log, system_logs = kernel.read_kernel(runner, question.since)
    if not (kernel_log or system_logs):
        selection.unread.append((kernel.PATH, "neither its ring nor the journal can be read"))
    places = [place_of(files, path, is_required=True) for path in question.logs]
    if not places:
        parents = ((processes.get(one.parent), one.status["Uid"]) for one in ranks)
        launchers = [parent for parent, uid in parents if parent and parent.status["Uid"] == uid]
        places += usual_places(runner, question.user, question.job, [*ranks, *launchers])
    places += (place_of(files, path) for path in (*question.extra_logs, *system_logs))
    logs = selection.read(places, own_names(files), question.since)
    now = wall_time(time.time())
    if kernel_log:
        log = read_log(kernel_log, kernel.PATH, now, time.monotonic() + _SECONDS_FOR_KERNEL)
        logs += [log] if log["events"] else []
    return {"files": logs, "live": described, "unread": _summary(selection.unread), "now": now, "ahead": ahead}


def read_folder(folder: str, since: float | None) -> HostAccount:
    """Reads collected logs. Their paths are given from the folder on."""
    # The operator may have put the folder there as a link.
    is_ours = os.path.exists(folder) and os.lstat(folder).st_uid in (0, os.geteuid())
    top = os.path.realpath(folder) if is_ours else os.path.abspath(folder)
    selection = Selection(lambda place: place.path[len(top) + 1 :] or os.path.basename(folder))
    logs = selection.read([Place(top, "/", is_required=True, is_copy=True)], (), since or 0)
    # What a link names within the folder has been read under its own name.
    unread = ((path, why) for path, why in selection.unread if not _leads_inside(os.path.join(top, path), top))
    return {"files": logs, "live": None, "unread": _summary(unread), "now": None, "ahead": None}


def _leads_inside(path: str, top: str) -> bool:
    return os.path.islink(path) and os.path.realpath(path).startswith(f"{top}/")
