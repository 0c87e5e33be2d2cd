"""The key `state` of `npufleet_host`. `make docs` writes the reference from the docstrings and comments."""

from __future__ import annotations

from .typed import NotRequired, TypedDict


class HostState(TypedDict):
    """What jobs need of the operating system. A value is null where the host lacks it, or `skipped` names it."""

    claims: list[Claim] | None  # The containers that have chips to themselves
    node_modes: dict[str, str] | None  # The octal mode of each NPU and `uverbs` node that is not open to all
    installed_driver: Release | None  # The driver on disk
    cann_releases: list[Release] | None  # The installed toolkit, nnae and nnrt
    kernels: Kernels | None  # The kernels, and which of them lack the NPU driver
    cpus: Cpus | None  # Frequency scaling
    swap_mib: int | None  # The size of all swap areas
    translated: list[str] | None  # The NPUs whose DMA the IOMMU translates, by bus id
    space: dict[str, Space] | None  # For each folder that jobs write to
    limits: list[Limits] | None  # What jobs outside containers inherit
    rdma_netns: str | None  # `shared` or `exclusive`
    firewalls: list[Firewall] | None  # The saved rules of those that run, or start at boot
    # For `input` and for `forward`, the live rule sets that close a port
    live_firewalls: NotRequired[dict[str, list[Firewall]] | None]
    firewalld_backend: NotRequired[str | None]  # `nftables`, `iptables`, or `none` where firewalld is not in use
    # The limits and switches of the kernel by their own names, and the `neighbours`, `threads` and `files` in use
    kernel_numbers: NotRequired[dict[str, int] | None]
    addressed: NotRequired[list[Interface] | None]  # The interfaces that have a subnet, in the kernel's order
    name_addresses: list[str] | None  # What the host's own name resolves to
    down_interfaces: list[str] | None  # Interfaces without a link
    ipv6_addresses: dict[str, list[str]] | None  # The global ones, by interface
    missing_paths: dict[str, str] | None  # By the site's variable, the path that it names in vain


class Claim(TypedDict):
    """A container's hold on chips. It lasts as long as the container, with or without a process on them."""

    chips: list[int]  # Physical ids, or the ids of vNPUs
    pid: int  # The container's first process
    process: str | None  # Its name
    container: str | None  # The first 12 digits of the container's id


class Release(TypedDict):
    """The vendor's inner release of a package."""

    path: str  # The file that gives it
    version: str | None  # The public version
    release: str  # Such as `V100R001C23`
    accepts: list[str]  # The releases that it goes with


class Kernels(TypedDict):
    """Kernels, by release."""

    running: str | None  # The one that runs
    next: str | None  # The one that GRUB will start. Null with another boot loader
    without_driver: list[str]  # The installed ones that lack the NPU modules


class Cpus(TypedDict):
    """The CPUs' frequency policies."""

    driver: str | None  # Such as `cppc_cpufreq`
    governors: dict[str, int]  # The number of policies that have each
    cap_percent: int | None  # The lowest cap on a frequency, as a share of that CPU's highest


class Space(TypedDict):
    """The file system of a folder."""

    size_mib: int  # 0 where it has no limit
    free_mib: int  # For users other than root
    free_inodes: int | None  # Null where it has no limit
    read_only: bool  # As process 1 has it mounted


class Limits(TypedDict):
    """Resource limits. Each is a number or `unlimited`, and null where nothing sets it."""

    holder: str  # `slurmd`, `logins` for the `*` of `limits.conf`, or `logins of` an account or group
    memlock: str | None  # Locked memory, in bytes
    open_files: str | None  # The hard limit


class Interface(TypedDict):
    """A network interface of the host."""

    name: str  # Such as `eno1`
    mtu: int | None  # In bytes
    has_gateway: bool  # Whether an IPv4 route of the main table leads beyond its own subnets


class Firewall(TypedDict):
    """A firewall, by its saved or its live rules."""

    name: str  # `firewalld`, `ufw`, `iptables` or `nftables`
    closed: dict[str, list[list[int]]]  # By interface, the first and last of the TCP ports that its subnet cannot reach
