"""The fact `npufleet_npu`. `make docs` writes the reference from the docstrings and comments."""

from __future__ import annotations

from .chip_health import Clock, Ecc, Hccs, Splits
from .common import PcieLink, WithGaps
from .link import Certificate, Lanes, LinkHealth
from .platform import Installation
from .typed import NotRequired, TypedDict


class InstallFacts(TypedDict):
    installed_driver_version: str | None  # The driver on disk
    install_path: str | None  # The folder that holds the driver
    firmware_version: str | None  # Of the installed package
    cann_version: str | None  # Of the installed toolkit
    compatible_firmware: list[list[str]]  # The driver's firmware ranges, each with its first and last version
    installation: NotRequired[Installation]  # The state of the driver's files


class NpuFacts(InstallFacts, WithGaps, Splits):
    """The fact `npufleet_npu`."""

    generation: str  # 310, 310B, 310P, 910A, A2, A3, A5, `none` or `unknown`
    source: str | None  # `dcmi` or `npu-smi`
    driver_version: str | None  # The loaded driver
    pci: list[PciFunction]  # The host's own NPUs on the bus, with or without a driver
    passed_through: NotRequired[list[str]]  # The addresses of the NPUs that are set aside for VMs
    devices: list[Chip]  # The chips, in the order of `npu-smi info -m`
    hccn_conf: HccnConf  # `/etc/hccn.conf`
    ranktable: HostRanktable  # `/etc/hccl_rootinfo.json`
    topology_files: list[str]  # A5's topology files
    container_paths: ContainerPaths  # What a container may need, and the host has


class PciFunction(TypedDict):
    """An NPU on the PCI bus."""

    bus_id: str  # Its address
    device_id: str  # The PCI device id, which tells the generation
    subsystem_id: str | None  # The PCI subsystem id. For telling products apart
    numa_node: int | None  # Null without NUMA
    driver: str | None  # The kernel driver that is bound to it
    sysfs_path: str  # Its folder below `/sys/devices`. For finding the nearest HCA
    pcie: PcieLink  # Its link
    memory_regions: NotRequired[int | None]  # The BARs that have got an address


class Chip(TypedDict):
    """One NPU. Its four ids need not be equal or contiguous."""

    logic_id: int | None  # The id that CANN takes
    physical_id: int | None  # The id in hccn.conf and in ranktables
    card_id: int  # The card, as npu-smi takes it. For naming the part to touch
    chip_id: int  # The chip within that card
    node: str | None  # `/dev/davinciN`, by physical id up to A3 and by logic id on A5
    name: str | None  # Such as `910B3`
    npu_name: str | None  # On A3 and A5
    board_id: int | None  # The board's model
    mainboard_id: int | None  # On A3 and A5
    health: str | None  # `OK`, `Warning`, `Alarm` or `Critical`
    error_codes: list[str] | None  # The driver's fault codes, in hexadecimal
    bus_id: str | None  # Its PCI function
    numa_node: int | None  # That function's NUMA node
    memory_mib: int | None  # HBM where the chip has it
    memory_used_mib: int | None  # The part in use
    pids: list[int] | None  # The processes that hold it
    firmware_version: str | None  # The running firmware
    firmware_compatible: bool | None  # Whether the driver accepts that firmware
    super_pod: SuperPod | None  # On A3 and A5
    port: Port | None  # Its RoCE port
    ub: Ub | None  # On A5
    serial: NotRequired[str | None]  # On its board's label. This key and those below need `probe_health`
    slot: NotRequired[int | None]  # Where that board sits
    ecc: NotRequired[dict[str, Ecc] | None]  # By memory: `HBM` or `DDR`
    hccs: NotRequired[Hccs | None]  # Where the board has such links
    clock: NotRequired[Clock | None]  # Its speed, and what limits it
    severities: NotRequired[dict[str, int] | None]  # On A5, of each fault code: from 0 for a hint to 3 for critical
    # Those that it has of `hbm_` and `ddr_` with `uncorrected` and `isolated_pages`, and of `hccs_errors`,
    # `hccs_retries`, `sio_errors` and `pcie_errors`
    counters: NotRequired[dict[str, int]]


class SuperPod(TypedDict):
    """A chip's place in a super pod."""

    member: bool  # False where the ids only say that there is no pod
    id: int  # The pod
    size: int  # Its number of chips
    server_index: NotRequired[int]  # On A3
    sdid: NotRequired[int]  # On A3, the chip's id within the pod
    type: NotRequired[int]  # On A5, the kind of pod
    rack: NotRequired[int | None]  # On A5, where the chassis is a rack


class Port(LinkHealth):
    """A chip's RoCE port. A null value is not set, unless `unread` lists its name. To save calls, the optional
    settings are read only where `hccn.conf` has them, and the IPv6 address also where the port has no IPv4 one."""

    address: str | None  # IPv4
    netmask: str | None  # In dotted form
    gateway: str | None  # IPv4
    mtu: int | None  # In bytes
    link: str | None  # `UP` or `DOWN`
    speed_mbps: int | None  # Read while the link is up
    net_health: str | None  # The result of the port's own check of its `netdetect` address
    tls: bool | None  # The TLS switch
    lldp: LldpPeer | None  # What the switch says of itself
    unread: list[str]  # The keys that are null because they were not read
    netdetect: NotRequired[str | None]  # The IPv4 address that the port's check probes
    ipv6_address: NotRequired[str | None]  # Without its prefix
    ipv6_prefix_length: NotRequired[int | None]  # In bits
    ipv6_gateway: NotRequired[str | None]  # IPv6
    ipv6_netdetect: NotRequired[str | None]  # The IPv6 address that the port's check probes
    pfc: NotRequired[list[int] | None]  # The priorities that have flow control
    dscp_to_tc: NotRequired[dict[str, int] | None]  # Traffic class by DSCP value, without class 0
    policy_sources: NotRequired[list[str] | None]  # The source addresses that use the port's own routing table
    policy_routes: NotRequired[list[str] | None]  # That table, as `NETWORK via ADDRESS`
    certificates: NotRequired[list[Certificate] | None]  # Read with `tls`
    fec: NotRequired[str | None]  # With `health`, where it can be switched: `rs`, `auto` or `no`
    is_brief: NotRequired[bool]  # The quick node check has read only its address and its link


class LldpPeer(TypedDict):
    """The other end of a cable, in the switch's own words."""

    chassis: str | None  # Its chassis id
    port: str | None  # Its port
    system: str | None  # Its name


class Ub(TypedDict):
    """The UB side of an A5 chip."""

    ports: list[UbPort]  # Its links
    interfaces: list[UbInterface]  # Its network interfaces
    eids: list[str]  # Its UB addresses, as 32 hexadecimal digits
    tls: bool | None  # The TLS switch
    certificates: NotRequired[list[Certificate] | None]  # Read with `tls`


class UbPort(LinkHealth):
    """One UB link."""

    die: int  # The die that has it
    port: int  # Its number on that die
    speed_gbps: int | None  # Its rate
    type: str | None  # As hccn_tool prints it
    link: str  # `UP` or `DOWN`
    media: str | None  # Optical or electrical. For ordering the right spare
    lanes: NotRequired[Lanes | None]  # With `health`, while the link is up
    unread: NotRequired[list[str]]  # The keys that are null because they were not read


class UbInterface(TypedDict):
    """A network interface of an A5 chip."""

    name: str  # As hccn_tool prints it
    addresses: list[str]  # Its IP addresses


class ConfigFile(TypedDict):
    path: str  # Where it is
    present: bool  # Whether anything is at that path
    text: str | None  # Its content
    defect: str | None  # Why no program could read it


class HccnConf(ConfigFile):
    """The ports' settings for the next boot."""

    interrupted: bool  # Whether a change of ours was cut short


class HostRanktable(ConfigFile):
    """The host's own ranktable."""

    topo_file_exists: bool | None  # Whether its `topo_file_path` exists


class ContainerPaths(TypedDict):
    """Paths that exist on the host."""

    nodes: list[str]  # Device nodes
    mounts: list[str]  # The driver's folders and tools
    ub_libraries: list[str]  # On A5
