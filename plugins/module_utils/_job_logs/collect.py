"""Assembles the account of a host, or of a folder of collected logs."""

from __future__ import annotations

import os
import time
from typing import NamedTuple, Sequence

from .._host.tools import Runner
from .account import HostAccount
from .reader import read_log


class Question(NamedTuple):
    """The options of `_job_evidence`."""

    logs: Sequence[str] = ()
    extra_logs: Sequence[str] = ()
    user: str | None = None
    job: Sequence[str] = ()
    since: float | None = None
    asked_at: float | None = None


def read_host(runner: Runner, question: Question) -> HostAccount:
    files = [
        {**file, "path": "/" + os.path.relpath(file["path"], runner.files.local("/"))}
        for place in (*question.logs, *question.extra_logs)
        for file in read_folder(runner.files.local(place), question.since)["files"]
    ]
    return {"files": files, "live": [], "unread": [], "now": time.time(), "ahead": 0}


def read_folder(folder: str, since: float | None) -> HostAccount:
    paths = [os.path.join(top, name) for top, __, names in os.walk(folder) for name in names]
    files = []
    for path in [folder] if os.path.isfile(folder) else paths:
        with open(path, "rb") as stream:
            files.append(read_log(stream, path, os.path.getmtime(path), time.monotonic() + 60))
    return {"files": files, "live": None, "unread": [], "now": None, "ahead": None}
