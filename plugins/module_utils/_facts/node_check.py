"""What a host keeps of the role `node_check`. `make docs` writes the reference from the docstrings and comments."""

from __future__ import annotations

from .repair import Incident
from .typed import NotRequired, TypedDict


class WithNodeCheck(TypedDict):
    node_check: NotRequired[InstalledCheck]  # The role's file
    check_record: NotRequired[CheckRecord]  # Absent until the check has seen a fault


class InstalledCheck(TypedDict):
    """`/usr/local/sbin/npufleet-check`."""

    code: str | None  # A digest of the sources that it was built from. Null if it is absent, not ours or unread
    settings: str | None  # A digest of its expectations and policy
    defect: str | None  # Why it is not as we wrote it. Null if it is absent


class CheckRecord(TypedDict):
    """`/var/lib/npufleet/node-check.json`."""

    episodes: list[Episode]  # Oldest first
    trouble: str | None  # Why the file cannot be read or written
    now: Moment  # When it was read


class Symptom(TypedDict):
    """What one run of the check has found on one part."""

    rule: str  # Its id, or `npufleet-check` for a fault of the check itself
    part: int | str | None  # A physical id, the name of an HCA or its port, or null for the whole host
    serial: str | None  # Of the part's board
    code: str | None  # A chip's error code. Null for a finding that blocks
    cause: str | None  # The message and its evidence. Null for a code of which no rule warns
    incident: Incident | None  # As the gate would have opened it


class Episode(Symptom):
    """A fault, from the first run that found it to the first that proved it gone."""

    id: str  # Random
    first: Moment  # When it was first found
    last: Moment  # When it was last found, up to an hour too early
    ended: Moment | None  # Null while it lasts
    is_quick: bool  # A quick run can see it. For the check, whose quick runs end no other episode


class Moment(TypedDict):
    """A time by both of the host's clocks. Nobody can set the second one."""

    time: float  # Seconds since 1970
    boot: str | None  # The kernel's boot id. For telling whether two uptimes can be compared
    uptime: float  # Seconds since that boot. For ages that no jump of the clock can change
