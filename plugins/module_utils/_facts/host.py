"""The fact `npufleet_host`. `make docs` writes the reference from the docstrings and comments."""

from __future__ import annotations

from .common import WithGaps
from .containers import ContainerStack
from .node_check import WithNodeCheck
from .npu import NpuFacts
from .platform import Engine, Machine
from .rdma import RdmaFacts
from .repair import WithRepairs
from .software import JobSoftware
from .state import HostState
from .testimony import Testimony
from .transport import TransportFacts
from .typed import NotRequired, TypedDict


class NetworkFacts(TypedDict):
    default_interface: str | None  # The interface of the default route
    addresses: list[str]  # The host's IPv4 addresses
    subnets: dict[str, list[str]]  # The directly connected networks, by interface
    listening_ports: list[int]  # TCP listeners
    ephemeral_ports: list[int] | None  # The first and last port that the kernel hands out
    reserved_ports: str  # `ip_local_reserved_ports`
    # `arp_ignore`, `arp_announce`, `arp_filter` and `rp_filter`, for each HCA's netdev and for `all`
    arp: dict[str, dict[str, int | None]]


class Whereabouts(TypedDict):
    """What leads a technician to the server. For its ticket. A capture has none of it."""

    serial: str | None  # The server's. Null without root, or where the firmware has only a placeholder
    bmc_address: str | None  # Null without root, `ipmitool` or a loaded IPMI driver
    cables: dict[str, str]  # By `HCA on INTERFACE`, the switch and its port that lldpd knows


class WithHealth(TypedDict):
    whereabouts: NotRequired[Whereabouts]  # With `probe_health`
    state: NotRequired[HostState]  # With `probe_health`
    software: NotRequired[JobSoftware]  # With `probe_health`
    container_stack: NotRequired[ContainerStack]  # With `probe_health`
    testimony: NotRequired[Testimony]  # With `probe_health`
    # With `probe_health`, what like hosts should have in common. Each section has a line for each item, `name` or
    # `name=value`. After a first `=`, these are zlib in Base64. A section that was not read is null
    fingerprint: NotRequired[dict[str, str | None]]


class HostFacts(NetworkFacts, WithHealth, WithRepairs, WithNodeCheck, WithGaps):
    """The fact `npufleet_host`."""

    hostname: str | None  # From `/etc/hostname`
    architecture: str  # `x86_64` or `aarch64`
    machine: NotRequired[Machine]  # Its kernel, memory and CPUs
    numa_nodes: list[int]  # Their numbers
    interfaces: list[str]  # Every network interface
    processes: dict[str, str | None]  # The name of each process on an NPU, by pid
    existing_paths: list[str]  # Those of the module's `paths` that exist
    writable_paths: list[str]  # Sources of mounts that anyone may write to
    cdi_specs: list[CdiFile]  # Huawei's specs and ours
    has_cdi_backups: NotRequired[bool | None]  # Whether the role `cdi` has kept a copy of a spec or a runtime's file
    runtimes: list[Runtime]  # The installed container runtimes
    engines: NotRequired[list[Engine]]  # Those of them that start containers, and iSula
    vendor_runtime: bool | None  # Whether ascend-docker-runtime is installed
    transport: TransportFacts  # The settings of Mooncake, UCX, NCCL and HCCL
    # The roll that has taken the host out, until its soak ends. For the writers, which refuse such a host
    unfinished_roll: NotRequired[UnfinishedRoll | None]


class UnfinishedRoll(TypedDict):
    """From the host's journal."""

    id: str | None  # The roll's id
    controller: str | None  # Where it was started
    step: str | None  # The step that the host has reached
    state: str | None  # `running` or `failed`
    error: str | None  # Why the journal cannot be read. The other keys are then null


class CdiFile(TypedDict):
    """A CDI spec."""

    path: str  # Where it is
    text: str  # Its content
    missing_paths: list[str]  # What it names, and the host lacks


class RuntimeStatus(TypedDict):
    name: str  # `docker`, `containerd`, `cri-o` or `podman`
    version: str | None  # As it prints it
    cdi: str  # `enabled`, `disabled`, `restart-needed`, `too-old`, `not-used` or `unknown`
    reason: str | None  # Why CDI is not enabled


class Runtime(RuntimeStatus):
    """A container runtime."""

    memlock: str | None  # The running daemon's limit on locked memory
    pid: NotRequired[int | None]  # The daemon's process. 0 where it is stopped, and null without systemd


class NodeFacts(TypedDict):
    npufleet_npu: NpuFacts
    npufleet_rdma: RdmaFacts
    npufleet_host: HostFacts
