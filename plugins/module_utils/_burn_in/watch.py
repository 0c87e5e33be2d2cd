"""Reads the chips, links and HCAs again and again while a soak loads them. The controller judges the readings."""

from __future__ import annotations

import base64
import json
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Callable

from .._facts.npu import Chip, PciFunction
from .._facts.rdma import RdmaFacts
from .._facts.typed import TypedDict, Untyped

# The worker could not import these three once the module has ended.
from .._hccn import link_health  # noqa: F401  # pylint: disable=unused-import
from .._hccn.ports import add_ports
from .._host.errors import Gaps
from .._npu import smi_health  # noqa: F401  # pylint: disable=unused-import
from .._npu.inventory import read_inventory
from .._rdma import health  # noqa: F401  # pylint: disable=unused-import
from .._rdma.probe import probe_rdma
from .job import PORTS, Job, Results
from .programs import Programs

# The shortest pause between two readings, and the time between two of the links, which take many launches.
_PAUSE_SECONDS, _LINK_SECONDS = 1, 10


class LoadReading(TypedDict):
    # Its start, by the host's clock, and how long it took.
    time: float
    seconds: float
    devices: list[Chip]
    pci: list[PciFunction]
    gaps: Untyped
    rdma: RdmaFacts


def unpacked(text: str) -> LoadReading:
    reading: LoadReading = json.loads(zlib.decompress(base64.b64decode(text)))
    return reading


def _read(programs: Programs, source: str, with_links: bool) -> str:
    began, gaps = time.time(), Gaps()
    inventory = read_inventory(programs.runner, programs.install, source, gaps, health=True)
    if with_links:
        add_ports(programs.runner, programs.install, inventory, "", False, True, gaps)
    reading: LoadReading = {
        "time": began,
        "devices": inventory.chips,
        "pci": inventory.pci,
        "gaps": dict(gaps.as_facts()),
        "rdma": probe_rdma(programs.runner.files, health=True),
        "seconds": time.time() - began,
    }
    return base64.b64encode(zlib.compress(json.dumps(reading).encode())).decode()


def watched(programs: Programs, source: str, job: Job, load: Callable[[], Results]) -> Results:
    """Runs the load, and adds the readings that were taken during it and right after it."""
    # hccn_tool may answer a second caller with "busy". The last reading has the links' histories and counters.
    is_tool_free = not any(pair["own"]["test"] == PORTS for pair in job["pairs"])
    ended, readings = Event(), []

    def watch() -> None:
        links_due = time.monotonic()
        while not ended.is_set():
            began = time.monotonic()
            with_links = is_tool_free and began >= links_due
            readings.append(_read(programs, source, with_links))
            if with_links:
                links_due = time.monotonic() + _LINK_SECONDS
            # Slow tools must not take all of the driver's time.
            ended.wait(max(_PAUSE_SECONDS, time.monotonic() - began))

    with ThreadPoolExecutor(max_workers=1) as own_thread:
        watching, began = own_thread.submit(watch), time.monotonic()
        try:
            results = load()
        finally:
            ended.set()
        results["seconds"] = time.monotonic() - began
        watching.result()
    results["readings"] = [*readings, _read(programs, source, with_links=True)]
    return results
