"""The key `container_stack` of `npufleet_host`."""

from __future__ import annotations

from .typed import TypedDict


class ContainerStack(TypedDict):
    """What starts an NPU container, and keeps it working. A value is null where `skipped` names it."""

    # For each engine and the kubelet, where it is known: `running`, `starting`, `waiting` behind its socket, `hung`,
    # `restarting`, `failed`, `stopped`, `disabled` or `masked`
    daemons: dict[str, str] | None
    vendor_runtimes: list[VendorRuntime] | None  # Each copy of ascend-docker-runtime that an engine uses
    kubelets: list[Kubelet] | None  # One on a Kubernetes node
    vnpus_in_use: dict[str, bool] | None  # By id, whether a container has the vNPU. One that nothing tells of is absent
    has_cgroup_v2: bool  # Whether the host has only the unified hierarchy


class VendorRuntime(TypedDict):
    """What ascend-docker-runtime tests before it starts a container."""

    path: str  # As the engine names it
    version: str | None  # From its installer's record
    flaws: dict[str, str]  # By path, why the runtime refuses it, such as `is a link`
    absent_mounts: list[str]  # The entries of `base.list` that do not exist


class Kubelet(TypedDict):
    """The kubelet's settings, from its flags and files, and what it knows of the NPUs."""

    engine: str | None  # The engine behind its endpoint, or `other`. Null where no setting names one
    cgroup_driver: str | None  # `systemd` or `cgroupfs`
    pins_cpus: bool  # Whether its CPU manager has the static policy
    refuses_swap: bool  # By `failSwapOn`
    plugins: list[str]  # The sockets of NPU device plugins and DRA drivers
    npus: int | None  # The healthy devices that those plugins have registered. Null without a checkpoint
