"""What `probe_health` adds to a chip."""

from __future__ import annotations

from .typed import NotRequired, TypedDict


class Ecc(TypedDict):
    """The errors of one memory. 310 and 310B give only the counts since the boot."""

    enabled: bool | None  # Whether errors are corrected and counted
    corrected: int  # Single-bit errors since the boot. For trends, since they are normal
    uncorrected: int  # Multi-bit errors since the boot
    uncorrected_total: int | None  # Multi-bit errors in the chip's life. For a claim for repair
    isolated_pages: int | None  # Pages that are out of use after multi-bit errors
    pending_pages: int | None  # Pages that the next reset will isolate


class Hccs(TypedDict):
    """The links between the chips of an A2 or A3."""

    healthy: bool  # The driver's own verdict. It is false as soon as one link has fewer than four lanes
    lanes: dict[str, int] | None  # The lanes in use, by the link's number. Old firmware does not tell them
    untrained: NotRequired[bool]  # True where DCMI says that a link has not come up, whatever its lanes


class Clock(TypedDict):
    """The AI cores at the moment of the probe."""

    mhz: int  # The present clock, which is low on an idle chip
    rated_mhz: int  # The full clock
    load_percent: int | None  # How busy they are
    celsius: int | None  # The chip's temperature
    # What lowers the clock: `idle`, `heat`, `current`, `power brake`, `supply noise`, `power cap` or `load control`.
    # Only DCMI tells it, from A2 on
    causes: list[str] | None


class Splits(TypedDict):
    vnpus: NotRequired[list[Vnpu]]  # With `probe_health`, the virtual NPUs


class Vnpu(TypedDict):
    """A virtual NPU that was cut from a chip."""

    id: int  # The N of `/dev/vdavinciN`
    physical_id: int  # Its chip
