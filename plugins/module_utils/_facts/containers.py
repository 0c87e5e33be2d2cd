"""The key `container_stack` of `npufleet_host`."""

from __future__ import annotations

from .typed import TypedDict


class ContainerStack(TypedDict):
    """What starts an NPU container, and keeps it working."""
