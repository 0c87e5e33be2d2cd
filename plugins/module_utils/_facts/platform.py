"""What the NPUs run on: the machine, the driver's installation and the container engines."""

from __future__ import annotations

from .typed import NotRequired, TypedDict


class Machine(TypedDict):
    """What like hosts have in common. A value is null where the kernel does not give it."""

    kernel: str | None  # The running release
    memory_mib: int | None  # The host's own memory
    cpus: int | None  # Those that are online
    uptime_seconds: NotRequired[int | None]  # Since the boot


class Installation(TypedDict):
    """What the driver's installer has left."""

    is_marked_complete: bool | None  # By `Driver_Install_Status`. Null without `/etc/ascend_install.info`
    stray_folders: list[str]  # Folders in the place of its files


class Engine(TypedDict):
    """A container engine that is in use, and what it makes of ascend-docker-runtime."""

    name: str  # That of a runtime, or `isulad`
    is_running: bool | None  # Null without a daemon, or without systemd
    vendor: str  # `usable`, `unregistered`, `restart-needed`, `missing` or `unknown`
    is_vendor_default: bool  # Whether a container gets that runtime without asking for it
    reads_cdi: bool | None  # What a running Docker says of itself
    vendor_path: NotRequired[str]  # The program, where that runtime is usable
    cgroup_driver: NotRequired[str]  # What a running Docker says, or the files of containerd 1
    is_hung: NotRequired[bool]  # Whether it runs and does not answer. For the state in `container_stack.daemons`
