"""The key `software` of `npufleet_host`."""

from __future__ import annotations

from .typed import TypedDict


class JobSoftware(TypedDict):
    """The driver and CANN, as a job finds them. A value is null without NPUs, or where `skipped` names it."""

    cann: Cann | None  # The one that logins get, or else the one in the default place
    torch: dict[str, dict[str, str]] | None  # By folder with torch_npu, its version and that of torch
    nccl: str | None  # The version in the library's name
    npu_modules: NpuModules | None  # The driver's kernel modules
    driver_libraries: dict[str, str | None] | None  # Where the loader's cache leads, if not to the driver's own file
    boot_images: BootImages | None  # What the host uploads whenever a chip starts
    chip_nodes: int | None  # How many `/dev/davinciN` there are, even if no chip answers
    closed_nodes: list[str] | None  # Device nodes that are not as open as the driver's installer was told
    missing_ub: list[str] | None  # What a host with UB lacks of its library and nodes


class Cann(TypedDict):
    """A CANN, and the login files that lead to it."""

    home: str | None  # Its folder. Null where the host has none
    is_sourced: bool  # Whether logins get it
    has_driver_path: bool  # Whether logins get the driver's folders in `LD_LIBRARY_PATH`
    gone: dict[str, str]  # The scripts and folders that are named in vain, each with the place that names it
    missing_parts: list[str]  # Apart from the kernels
    kernels: list[str]  # The chips that it has operator kernels for, such as `ascend910b`
    versions: dict[str, list[str]]  # The packages and components that have each version
    collectives: dict[str, str]  # The exact versions of hccl and hcomm


class NpuModules(TypedDict):
    """The NPU driver's modules."""

    is_built: bool | None  # Whether the running kernel has them on disk. Null without `/lib/modules`
    stale: dict[str, list[str]] | None  # The loaded and the stored `srcversion`. Null if none could be compared
    unloaded: list[str]  # Those on disk that are not loaded. Read where no chip answers
    blacklisted: dict[str, str]  # Each with the file that says so
    in_initramfs: list[str] | None  # Their paths in it. Read where one is stale, or no chip answers


class BootImages(TypedDict):
    """The images in the driver's folder `device`."""

    count: int | None  # Null without that folder
    empty: list[str]  # Those without content
