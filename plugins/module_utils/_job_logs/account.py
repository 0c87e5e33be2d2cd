"""What a host tells of a job: the events of its logs, and the ranks that still run. No other text of a log is in it.

A log has no zone. So its times are wall times: the seconds since 1970 that the written time would have in UTC.
One that has no year is in 1972, until `with_year` finds it one.
"""

from __future__ import annotations

from .._facts.typed import NotRequired, TypedDict

# The states of a live rank. One that is `in-driver` has not left one call of the NPU's driver while it was watched.
RUNNING, STOPPED, IN_DRIVER, BLOCKED, ZOMBIE = "running", "stopped", "in-driver", "blocked", "zombie"


class LogEvent(TypedDict, total=False):
    """The fields of one known line. `formats.py` says which kind has which."""

    kind: str
    line: int
    time: float
    # Without a time: that of a line shortly before it.
    after: float
    # Who wrote it, or of whom a launcher speaks. The rank is the global one.
    pid: int
    thread: int
    rank: int
    local_rank: int
    # The label that srun has put before it.
    task: int
    host: str
    server: str
    physical: int
    logic: int
    address: str
    hca: str
    bus: str
    # A communicator, its size, the writer's rank in it, and its root's address.
    group: str
    size: int
    member: int
    root: str
    # The other end. `peer` is its rank in the communicator.
    peer: int
    peer_server: str
    peer_physical: int
    peer_address: str
    members: list[int]
    # Who has noticed.
    by_server: str
    by_physical: int
    # A collective.
    operator: str
    index: int
    count: int
    data_type: str
    called: float
    # What the line is about.
    name: str
    value: str
    number: int
    exception: str
    status: str
    names: list[str]
    # Each is a server, `/` and a rank in the communicator.
    ends: list[str]


class LogFile(TypedDict):
    path: str
    # When it last changed, as a wall time of the host.
    modified: float
    events: list[LogEvent]
    # It had more events of one kind than are kept, or its reading ran out of time.
    is_cut: NotRequired[bool]
    # How many seconds its times are ahead of the host's, as in a container with another zone. Its last line tells.
    zone: NotRequired[int]
    # It lies on network storage, so any host may have written it.
    is_shared: NotRequired[bool]


class LiveRank(TypedDict):
    """A process of a job that still runs."""

    # As the job's own logs have it, which in a container is not the host's.
    pid: int
    rank: int | None
    size: int | None
    # The physical ids of the chips that it holds.
    devices: list[int]
    state: str
    # As a wall time of the host.
    started: float
    # Tells the jobs on one host apart, and is the same on each host of a job. It is no text of the job's.
    job: str | None


class HostAccount(TypedDict):
    files: list[LogFile]
    # Null where the host was not asked, as with collected logs.
    live: list[LiveRank] | None
    # Each place that was left out, and why.
    unread: list[str]
    # The host's wall time, and how many seconds that is ahead of the controller's UTC. Null with collected logs.
    now: float | None
    ahead: float | None
