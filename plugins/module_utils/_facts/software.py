"""The key `software` of `npufleet_host`."""

from __future__ import annotations

from .typed import TypedDict


class JobSoftware(TypedDict):
    """The driver and CANN, as a job finds them."""
