"""All that the finder is given."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...module_utils._job_logs.account import HostAccount
from .._fleet.host import Host


class Sign(NamedTuple):
    """Something that the gate or the history knows to be wrong with a part."""

    # A chip's physical id, an HCA's name, or None for the host.
    part: int | str | None
    # `hardware`, `network` or `configuration`.
    kind: str
    # Our own words, such as "the gate finds npu-memory: A chip has uncorrected errors".
    text: str
    # When it began and ended, in seconds since 1970 by the controller's clock. None where that is not known, or lasts.
    since: float | None = None
    until: float | None = None


@dataclass
class Inquiry:
    # It is read once, so it may load one host at a time. The host is None for a log of unknown origin.
    accounts: Iterable[tuple[str | None, HostAccount]]
    # Why a host of the job has given no account.
    failures: Mapping[str, str] = field(default_factory=dict)
    # The hosts, with facts where they were probed, and the names of all others.
    hosts: Sequence[Host] = ()
    inventory: Collection[str] = ()
    signs: Mapping[str, Sequence[Sign]] = field(default_factory=dict)
    # The parts that earlier diagnoses have named: the host and the physical id, then each attempt's id and cause.
    named_before: Mapping[tuple[str, int | None], Mapping[str, str]] = field(default_factory=dict)
    # Only attempts within these times count. They are seconds since 1970.
    since: float | None = None
    until: float | None = None
    # The controller's zone, in seconds ahead of UTC. It stands for that of collected logs.
    zone: float = 0
    # A scheduler has said that all these hosts ran one job.
    is_one_job: bool = False
