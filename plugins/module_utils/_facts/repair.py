"""What `quarantine` and `repair` keep on a host. `make docs` writes the reference from the docstrings and comments."""

from __future__ import annotations

from typing import Union

from .typed import NotRequired, TypedDict

# A physical id, the name of an HCA or its port, or None for the whole host.
Part = Union[int, str, None]


class WithRepairs(TypedDict):
    fences: NotRequired[list[Fence]]  # The chips that no job is offered
    quarantine: NotRequired[Quarantine | None]  # Its present or last quarantine
    breaker: NotRequired[Breaker | None]  # The fleet's breaker, if it tripped while this was a lock host
    check_mark: NotRequired[CheckMark]  # Absent unless the node check has blocked it under Slurm


class Fence(TypedDict):
    """A chip in `/etc/npufleet/fences.json`."""

    physical_id: int  # The chip
    serial: str | None  # That of its board, when it was fenced
    rules: list[str]  # Those that must be checked before the fence is lifted
    reason: str  # The finding, or the operator's words
    since: str  # In UTC
    incidents: NotRequired[list[Incident]]  # Those that must close before it is lifted
    needs_spec: NotRequired[bool]  # Only our CDI spec keeps jobs off the chip


class Quarantine(TypedDict):
    """`/var/lib/npufleet/quarantine.json`."""

    state: str  # `out`, `ticket` or `released`
    since: str  # When the host was taken out, in UTC
    causes: list[Cause]  # All that has blocked it since
    journal: list[Attempt]  # The remedies, with those of the week before
    earlier: list[str]  # A line for each of the last quarantines before this one
    incidents: NotRequired[list[Incident]]  # Those that must close before the host goes back
    release: NotRequired[Closed]  # The last time that a person has put it back by name
    bundle: NotRequired[str]  # The support bundle of this quarantine, on the controller that has saved it


class Breaker(TypedDict):
    """`/var/lib/npufleet/repair-breaker.json`."""

    id: str  # For `repair_reset_breaker`
    time: str  # In UTC
    reason: str  # The limit, and what went beyond it
    hosts: list[str]  # Those that would have gone out


class CheckMark(TypedDict):
    """`/var/lib/npufleet/check-mark.json`. The node check removes it once the node passes and is in service."""

    reason: str  # The rules and the cause, as in a node's reason
    failed_at: list[int]  # When it has failed a prolog or an epilog without a drain of its own, in seconds since 1970
    left_on: list[int]  # The physical ids on which jobs have left processes or memory


class Cause(TypedDict):
    """A finding, as it concerns one host."""

    rule: str  # Its id, or `by-request`
    severity: str  # `fail` or `unknown`
    message: str  # As in the gate's report
    evidence: list[str]  # The first lines
    fix: str  # As in the gate's report
    remedy: NotRequired[str | None]  # As in the gate's report
    fixed_by: list[str]  # The roles and packages that can fix it
    chips: list[int]  # The physical ids that it names


class Incident(Cause):
    """A blocking finding on one part, which is remembered until it closes."""

    basis: Basis  # What the rule needed to see it
    closed: Closed | None  # Null while it is open


class Basis(TypedDict):
    """What a run must see again to close an incident."""

    part: int | str | None  # A physical id, the name of an HCA or its port, or null for the whole host
    serials: list[str | None]  # Of the part's board and optics
    severity: str  # The rule's own, before the site's policy
    since: str  # When it was first found, in UTC
    seen: str  # When it was last found
    until: str | None  # It does not close before this time, unless the part is replaced
    earlier: list[str]  # When the same fault began in the week before
    saw: dict[str, float]  # What the rule had in view, with the amount of each
    declared: dict[str, str | None]  # The variables that it was held against
    asks: dict[str, str]  # The variables that made the rule run
    peers: list[str]  # Hosts that it was compared with. Most of them must be in view
    rivals: list[str]  # Hosts that it clashed with. All of them must be in view
    is_bare: bool  # Only its rule and part are known


class Closed(TypedDict):
    """The end of an incident or a hold."""

    time: str  # In UTC
    how: str  # `proof`, `inventory` or `person`
    why: str  # Our words, or the person's reason


class Attempt(TypedDict):
    """One remedy. It is written down before it starts."""

    remedy: str  # `converge`, `restore`, `reset` or `reboot`
    rules: list[str]  # What it was to fix
    chips: list[int]  # The physical ids that it was for
    signs_of_life: list[str]  # What worked before, and is awaited afterwards
    time: str  # In UTC
    starts: int  # More than one if it was cut short
    outcome: str | None  # `done`, `unproven` for a reset that left no sign, or what went wrong. Null until it has ended
