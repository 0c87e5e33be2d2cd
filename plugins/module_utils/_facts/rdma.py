"""The fact `npufleet_rdma`. `make docs` writes the reference from the docstrings and comments."""

from __future__ import annotations

from .common import PcieLink, WithGaps
from .typed import NotRequired, TypedDict


class RdmaFacts(WithGaps):
    """The fact `npufleet_rdma`."""

    devices: list[Hca]  # The HCAs
    rdma_cm: str | None  # The connection manager's node
    nearest: list[Nearest]  # For each NPU's PCI function
    passes_devices_through: NotRequired[bool]  # With `health`: whether VFIO holds any device for a VM
    # With `health`: `NETDEV carrier_down_count` for the interface of the default route, and for each one below it
    default_route_drops: NotRequired[dict[str, int]]


class Hca(TypedDict):
    """One RDMA device. A value is null where its driver has none."""

    name: str  # Such as `mlx5_0`
    driver: str | None  # The kernel driver
    firmware_version: str | None  # The running firmware
    board_id: str | None  # The card's model
    node_guid: str | None  # Its GUID
    node_type: str | None  # `CA`, or `RNIC` for iWARP
    bus_id: str | None  # Null off PCI
    sysfs_path: str  # Its folder below `/sys/devices`. For finding the nearest NPU
    numa_node: int | None  # Null without NUMA
    pcie: PcieLink | None  # Null off PCI
    virtual_function: bool  # Whether it is a VF
    physical_function: str | None  # A VF's parent. For finding its card
    virtual_functions: int | None  # Its number of VFs. For telling where SR-IOV is in use
    uverbs: str | None  # The node that jobs open
    character_devices: list[str]  # All its nodes in `/dev/infiniband`. For containers that need more than `uverbs`
    netdevs: list[Netdev]  # The interfaces that carry its traffic
    ports: list[HcaPort]  # Its ports


class HcaPort(TypedDict):
    """A port of an HCA."""

    number: int  # From 1
    state: str | None  # Such as `ACTIVE` or `DOWN`
    physical_state: str | None  # Such as `LinkUp` or `Polling`
    rate_gbps: float | None  # Its rate
    link_layer: str | None  # `Ethernet` or `InfiniBand`
    gids: list[Gid]  # The filled slots of its GID table
    best_gid: Gid | None  # RoCE v2 and not link-local: the host's own IPv4 address, else any IPv4, else IPv6
    subnets: NotRequired[list[str]]  # The directly connected IPv4 networks that hold that GID
    # Those of `link_downed`, `symbol_error`, `port_rcv_errors`, `out_of_buffer`, `out_of_sequence`, `packet_seq_err`
    # and `local_ack_timeout_err` that the driver has. With `health` also `link_error_recovery`,
    # `local_link_integrity_errors`, `excessive_buffer_overrun_errors`, `req_transport_retries_exceeded`,
    # `retry_exceeded_err`, the netdev's `carrier_changes`, and `NETDEV carrier_down_count` for it and each one below it
    counters: dict[str, int]
    full_counters: NotRequired[list[str]]  # With `health`: those that have stopped at their highest value
    pkeys: NotRequired[dict[str, int] | None]  # With `health`: InfiniBand's partition keys, by their slots


class Gid(TypedDict):
    """An entry of a GID table."""

    index: int  # Its slot
    gid: str | None  # As the kernel prints it
    address: str  # The same as an IP address
    type: str | None  # Such as `RoCE v2`
    netdev: str | None  # The interface that has the address


class Netdev(TypedDict):
    """A network interface of an HCA."""

    name: str  # Its name
    mtu: int | None  # In bytes
    state: str | None  # Such as `up`
    bond: Bond | None  # Where it is a bond
    master: NotRequired[str]  # The bond or bridge of which it is a member


class Bond(TypedDict):
    """A bonded interface."""

    mode: str  # Such as `802.3ad`
    width: int | None  # The ports of its active aggregator
    members: dict[str, str | None]  # The state of each, by name


class Nearest(TypedDict):
    """The HCAs that are nearest to an NPU."""

    bus_id: str  # The NPU's PCI function
    hca: str  # The first of them
    hcas: list[str]  # All that are equally near
    distance: str  # PIX, PXB, PHB, NODE or SYS. For placing jobs
    # With `health`: the switch ports between them whose ACS sends their traffic to the CPU. Null without root
    redirecting_bridges: NotRequired[list[str] | None]
