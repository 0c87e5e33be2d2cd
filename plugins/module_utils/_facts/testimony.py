"""The key `testimony` of `npufleet_host`. `make docs` writes the reference from the docstrings and comments."""

from __future__ import annotations

from .typed import TypedDict


class Testimony(TypedDict):
    """What the host itself says is wrong. A list is null where its source was not read, and `skipped` says why."""

    kernel: list[Statement] | None  # From this boot's kernel log
    counters: list[Statement] | None  # From the kernel's counts of memory and PCIe errors, which outlast its log
    units: list[Statement] | None  # The units that jobs need and that are down, with their last errors
    installer: list[Statement] | None  # From the logs of the driver's installer and of its boot script


class Statement(TypedDict):
    """The last of several lines that differ only in their numbers."""

    part: str  # `npu`, `hca`, `pcie`, `memory`, `storage`, `kernel`, `network`, `engine`, `kubelet` or `slurm`
    # `fault` is known to harm jobs, and `error` is unknown to us. `hint` is only evidence, and so is `routine`, which
    # jobs and healthy hosts also cause
    kind: str
    source: str  # The log, counter or unit
    text: str  # The line, without secrets
    count: int  # How often it was logged. The kernel drops lines in a flood
    second: int | None  # When it was last logged, counted from the boot
