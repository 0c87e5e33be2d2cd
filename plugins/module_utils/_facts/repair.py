"""What `quarantine` and `repair` keep on a host. `make docs` writes the reference from the docstrings and comments."""

from __future__ import annotations

from .typed import NotRequired, TypedDict


class WithRepairs(TypedDict):
    fences: NotRequired[list[Fence]]  # The chips that no job is offered
    quarantine: NotRequired[Quarantine | None]  # Its present or last quarantine


class Fence(TypedDict):
    """A chip in `/etc/npufleet/fences.json`."""

    physical_id: int  # The chip
    serial: str | None  # That of its board, when it was fenced
    rules: list[str]  # Those that must be checked before the fence is lifted
    reason: str  # The finding, or the operator's words
    since: str  # In UTC


class Quarantine(TypedDict):
    """`/var/lib/npufleet/quarantine.json`."""

    state: str  # `out`, `ticket` or `released`
    since: str  # When the host was taken out, in UTC
    causes: list[Cause]  # All that has blocked it since
    journal: list[Attempt]  # The remedies, with those of the week before
    earlier: list[str]  # A line for each of the last quarantines before this one


class Cause(TypedDict):
    """A finding, as it concerns one host."""

    rule: str  # Its id, or `by-request`
    severity: str  # `fail` or `unknown`
    message: str  # As in the gate's report
    evidence: list[str]  # The first lines
    fix: str  # As in the gate's report
    fixed_by: list[str]  # The roles and packages that can fix it
    chips: list[int]  # The physical ids that it names


class Attempt(TypedDict):
    """One remedy. It is written down before it starts."""

    remedy: str  # `converge`, `restore`, `reset` or `reboot`
    rules: list[str]  # What it was to fix
    chips: list[int]  # The physical ids that it was for
    signs_of_life: list[str]  # What worked before, and is awaited afterwards
    time: str  # In UTC
    starts: int  # More than one if it was cut short
    outcome: str | None  # `done`, or what went wrong. Null until it has ended
