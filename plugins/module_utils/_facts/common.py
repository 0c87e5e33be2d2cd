"""Parts that several facts have."""

from __future__ import annotations

from .typed import NotRequired, TypedDict


class Gap(TypedDict):
    """Something that was not read."""

    area: str  # The kind of reading, such as `listing`, `chip`, `port`, `hca` or `cdi`
    what: str  # The value or file
    why: str  # The cause, in the tool's own words where it gave any


class WithGaps(TypedDict):
    errors: list[Gap]  # What should have been readable, and was not
    skipped: list[Gap]  # What the product lacks, or what was not asked for


class PcieHop(TypedDict):
    """One PCIe link, as its lower end sees it."""

    speed_gts: float | None  # The current speed in GT/s
    max_speed_gts: float | None  # The device's best speed
    width: int | None  # The current number of lanes
    max_width: int | None  # The device's most lanes
    slot_speed_gts: NotRequired[float | None]  # The best speed of the bridge above. Null where it does not say
    slot_width: NotRequired[int | None]  # That bridge's most lanes


class PcieLink(PcieHop):
    """The link of a PCI function."""

    uplinks: NotRequired[dict[str, PcieHop]]  # The links of the switches above it, by their upstream ports
