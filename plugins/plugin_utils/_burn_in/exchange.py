"""How the tasks of one run hand things to each other. Each host would walk the whole of a registered result."""

from __future__ import annotations

import hashlib
import json
import os
import pickle
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ...module_utils._burn_in.job import Job
from .._ansible.actions import run_folder
from .campaign import Campaign, Reply


def _path(kind: str, host: str = "") -> Path:
    """Only this login can enter the folder."""
    return run_folder() / f"burn-in-{kind}-{hashlib.sha256(host.encode()).hexdigest()}"


def save(campaign: Campaign, jobs: Mapping[str, Job]) -> None:
    _path("campaign").write_bytes(pickle.dumps(campaign))
    _path("all-started").unlink(missing_ok=True)
    for host in campaign.records:
        _path("reply", host).unlink(missing_ok=True)
        _path("job", host).write_text(json.dumps(jobs.get(host)), encoding="utf-8")


def load() -> Campaign:
    campaign: Campaign = pickle.loads(_path("campaign").read_bytes())
    return campaign


def job_of(host: str) -> Job | None:
    job: Job | None = json.loads(_path("job", host).read_text(encoding="utf-8"))
    return job


def put_reply(host: str, reply: Reply) -> None:
    _path("reply", host).write_text(json.dumps(reply), encoding="utf-8")


def replies(hosts: Iterable[str]) -> dict[str, Reply]:
    paths = ((host, _path("reply", host)) for host in hosts)
    return {host: json.loads(path.read_text(encoding="utf-8")) for host, path in paths if path.exists()}


def since_all_started() -> float:
    """The first host to collect notes the time, so that the waits for dead partners do not add up."""
    with suppress(FileExistsError):
        _path("all-started").touch(exist_ok=False)
    return max(time.time() - os.stat(_path("all-started")).st_mtime, 0)
