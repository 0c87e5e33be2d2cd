"""The health of an NPU's links. `make docs` writes the reference from the docstrings and comments."""

from __future__ import annotations

from .typed import NotRequired, TypedDict


class LinkHealth(TypedDict):
    link_history: NotRequired[LinkHistory | None]  # With `health`: its last changes
    optics: NotRequired[Optics | None]  # With `health`: its module. Null on a port that takes none
    # With `health`, while the link is up: error counters, and the totals that rates need, by hccn_tool's names
    counters: NotRequired[dict[str, int] | None]


class LinkHistory(TypedDict):
    """The last ten changes of a link. Times are seconds since 1970, by the chip's clock."""

    now: int | None  # Null on A5, which does not print it
    up_count: int  # How often the link has come up since the chip started
    first_up_at: int | None  # Null where later changes have pushed it out
    outages: list[Outage]  # The oldest first


class Outage(TypedDict):
    """A time for which a link was down."""

    down_at: int  # Its start
    up_at: int | None  # Null while it lasts


class Optics(TypedDict):
    """An optical module or a copper cable. On A5, the lanes that a port has in one or two modules."""

    present: bool  # Whether the cage holds one
    serial: str | None  # Null on A5
    cages: NotRequired[list[str]]  # On A5, the modules that carry the port
    high_power: bool | None  # False in low-power mode
    flags: list[str]  # The raised flags for loss of signal, loss of lock and transmitter fault
    gauges: list[Gauge]  # Empty for copper


class Gauge(TypedDict):
    """Something that a module measures."""

    name: str  # Such as `RxPower`, `Temp` or `MediaSNR`
    unit: str  # As hccn_tool prints it
    values: list[float | None]  # By lane. Null for a lane that has no such value
    low: float | None  # The module's own lower warning limit
    high: float | None  # Its upper one


class Lanes(TypedDict):
    """The width of a UB link."""

    state: str  # `normal`, `downgraded` or `abnormal`
    used: int | None  # Null where DCMI gave the state
    most: int | None  # What the port can do


class Certificate(TypedDict):
    """A TLS certificate of a chip, or its revocation list. Times are seconds since 1970."""

    name: str  # Such as `pub cert`, `ca1 cert` or `crl`
    start: int  # Valid from
    end: int  # Valid until
    alarm_days: int  # How long before the end the chip is set to warn
