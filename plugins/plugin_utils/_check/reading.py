"""Probes the host in a process of its own, so that a wedged driver cannot hold the check.

Checks that run at once take turns, and share each reading that began after they did. A process that is stuck in the
driver keeps its turn, so that later checks add no more of them.
"""

from __future__ import annotations

import fcntl
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from ...module_utils._facts.host import NodeFacts
from ...module_utils._facts.typed import Untyped
from ...module_utils._host import locks
from ...module_utils._host.files import HostFiles
from ...module_utils._host.tools import Runner
from ...module_utils._probe.host import ask_programs, probe_host
from ...module_utils._probe.npu import probe_npus
from ...module_utils._rdma.probe import probe_rdma
from .apart import Apart

# Only its owner may enter it, since anyone who can open a lock can hold it.
_FOLDER = "/run/npufleet-check"
# Of the time, for the tools. In the rest, the probe gives up on those that are stuck, and says which they were.
_TOOLS_SHARE = 0.8


def _probe(files: HostFiles, settings: Untyped, is_quick: bool, until: float) -> NodeFacts:
    left = until - time.monotonic()
    # Half of it, so that npu-smi can still answer where the library hangs.
    timeout = min(settings["probe_timeout"], round(left / 2, 1))
    runner = Runner(files, timeout, settings["probe_concurrency"], until=until - (1 - _TOOLS_SHARE) * left)
    health, paths = settings["probe_health"], [mount["host_path"] for mount in settings["cdi_extra_mounts"]]
    tent_file, ucx_prefix = settings["transport_tent_file"], settings["transport_ucx_prefix"]
    with ThreadPoolExecutor(max_workers=1) as beside:
        asked = beside.submit(ask_programs, runner, tent_file, ucx_prefix)
        npu = probe_npus(runner, settings["probe_source"], False, health, is_brief=is_quick)
    rdma = probe_rdma(files, health)
    without = ("fingerprint", "whereabouts", "node_check")
    host = probe_host(runner, npu, rdma, paths, tent_file, ucx_prefix, health and not is_quick, without, asked.result())
    return {"npufleet_npu": npu, "npufleet_rdma": rdma, "npufleet_host": host}


def _open_turn(files: HostFiles, is_quick: bool) -> int | None:
    """Returns the file that is both the lock and the last reading. Another login, or a full disk, does without it."""
    with suppress(OSError):
        os.makedirs(files.local(_FOLDER), 0o700, exist_ok=True)
        return os.open(files.local(f"{_FOLDER}/{'quick' if is_quick else 'full'}"), os.O_RDWR | os.O_CREAT, 0o600)
    return None


def _in_turn(files: HostFiles, settings: Untyped, is_quick: bool, asked: float, until: float) -> Untyped:
    turn = _open_turn(files, is_quick)
    if turn is not None:
        patience = round(_TOOLS_SHARE * (until - asked), 1)
        locks.acquire(turn, fcntl.LOCK_EX, patience, "an earlier check has been waiting for the driver or a tool")
        with suppress(ValueError):
            last = json.loads(os.pread(turn, os.fstat(turn).st_size, 0))
            if asked <= last["began"] <= time.monotonic():
                return dict(last)
    reading = {"began": time.monotonic(), "facts": _probe(files, settings, is_quick, until)}
    if turn is not None:
        with suppress(OSError):
            os.ftruncate(turn, os.pwrite(turn, json.dumps(reading).encode(), 0))
    return reading


class RunningProbe:
    """A probe that runs while its caller does other work. `until` is a time of the monotonic clock."""

    def __init__(self, files: HostFiles, settings: Untyped, is_quick: bool, until: float) -> None:
        self._asked, self._until = time.monotonic(), until
        self._probe = Apart(partial(_in_turn, files, settings, is_quick, self._asked, until))

    def result(self) -> Untyped:
        """Returns the `facts`, or the `failure` that says why there are none."""
        answer = self._probe.answer(self._until - time.monotonic())
        if answer is None:
            self._probe.kill()
        return answer or {"failure": f"the probe did not end within {self._until - self._asked:.0f} s"}
