"""The driver and CANN, as a job finds them."""

from __future__ import annotations

from .._facts.npu import NpuFacts
from .._facts.software import JobSoftware
from .._facts.transport import TransportFacts
from .._host.errors import Gaps
from .._host.tools import Runner


def read_software(
    runner: Runner, npu: NpuFacts, transport: TransportFacts, libraries: dict[str, str] | None, gaps: Gaps
) -> JobSoftware:
    return {}
