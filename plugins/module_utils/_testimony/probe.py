"""Assembles the key `testimony` of `npufleet_host`."""

from __future__ import annotations

from dataclasses import replace
from typing import Mapping

from .._facts.npu import NpuFacts
from .._facts.rdma import RdmaFacts
from .._facts.testimony import Testimony
from .._host.errors import Gaps
from .._host.tools import Runner
from . import counters, installer, kernel_log, units

# A search of a large journal can take minutes.
_MAX_SECONDS = 5


def read_testimony(runner: Runner, npu: NpuFacts, rdma: RdmaFacts, daemons: Mapping[str, str], gaps: Gaps) -> Testimony:
    files, brief = runner.files, replace(runner, timeout=min(runner.timeout, _MAX_SECONDS))
    devices = {
        **{function["bus_id"]: "npu" for function in npu["pci"]},
        **{hca["bus_id"]: "hca" for hca in rdma["devices"] if hca["bus_id"]},
    }
    chips = {it["physical_id"]: it["bus_id"] for it in npu["devices"] if it["physical_id"] is not None and it["bus_id"]}
    return {
        "kernel": gaps.optional("testimony", "kernel", lambda: kernel_log.read(brief, devices, chips, gaps)),
        "counters": gaps.optional("testimony", "counters", lambda: list(counters.read(files, devices))),
        "units": gaps.optional("testimony", "units", lambda: units.read(brief, daemons, gaps)),
        "installer": gaps.optional("testimony", "installer", lambda: list(installer.read(files))),
    }
