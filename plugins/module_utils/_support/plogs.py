"""The newest plogs of a host, found and opened as a diagnosis does it."""

from __future__ import annotations

import os
import re
import time
from functools import partial
from typing import Iterator, Sequence

from .._host.errors import Refusal
from .._host.tools import Runner
from .._job_logs.apart import each_apart
from .._job_logs.collect import own_names
from .._job_logs.live import read_processes
from .._job_logs.opening import opened
from .._job_logs.places import usual_places
from .._job_logs.search import Found
from .._job_logs.selection import Selection
from .lines import RECORD
from .packing import Packer, Piece, at_hand

_PLOG = re.compile(r"/(?:plog|device-\d+)/(?:plog|device)-\d+_\d+\.log$")
_MAX_FILES, _SECONDS = 64, 60


def _tail(found: Found, limit: int) -> tuple[str, bool]:
    with opened(found.place) as (descriptor, __):
        size = os.fstat(descriptor).st_size
        data = os.pread(descriptor, min(size, limit), max(size - limit, 0))
    return (data.partition(b"\n")[2] if size > limit else data).decode("utf-8", "replace"), size > limit


def plogs(runner: Runner, pids: Sequence[int], packer: Packer) -> Iterator[Piece]:
    files, selection = runner.files, Selection(lambda place: place.path)
    processes = read_processes(files.local("/proc"), (), selection.unread) if pids else {}
    places = usual_places(runner, None, (), [processes[pid] for pid in pids if pid in processes])
    found = [one for one in selection.search(places, own_names(files)) if _PLOG.search(one.place.path)]
    own = sorted((one for one in found if not one.is_common), key=lambda one: -one.status.st_mtime)[:_MAX_FILES]
    for path, why in selection.unread[:_MAX_FILES]:
        packer.omit(path, why)
    if len(own) < len(found):
        packer.omit(
            f"{len(found) - len(own)} plogs",
            "they are older than the others, or may be another host's on shared storage",
        )
    if not found:
        packer.omit("plogs", "there are none in the usual places")
    read = partial(_tail, limit=packer.entry_room)
    for one, tail in each_apart(read, own, runner.timeout, time.monotonic() + _SECONDS):
        if isinstance(tail, Refusal):
            packer.omit(one.place.path, tail)
        else:
            name = "/".join(["plogs", *one.place.path.split("/")[-3:]])
            yield Piece(name, one.place.path, at_hand(*tail), RECORD)
