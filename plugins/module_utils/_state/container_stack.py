"""What starts an NPU container, and keeps it working."""

from __future__ import annotations

from .._facts.containers import ContainerStack
from .._facts.npu import NpuFacts
from .._facts.platform import Engine
from .._host.errors import Gaps
from .._host.tools import Runner


def read_container_stack(runner: Runner, npu: NpuFacts, engines: list[Engine], gaps: Gaps) -> ContainerStack:
    return {}
