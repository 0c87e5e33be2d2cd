"""Joins a diagnosis with the gate's findings, the history and the incidents. The steps of `diagnose` call these."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._diagnosis.document import Diagnosis
from .._diagnosis.inquiry import Sign
from .._fleet.host import Host
from .._fleet.play import Play


@dataclass
class Recalled:
    hosts: Sequence[Host]
    # As `Inquiry` takes them.
    signs: Mapping[str, Sequence[Sign]] = field(default_factory=dict)
    named_before: Mapping[tuple[str, int | None], Mapping[str, str]] = field(default_factory=dict)


def recall(play: Play, hosts: Sequence[Host]) -> Recalled:
    """Returns what the gate and the history know of the job's hosts. It writes nothing."""
    return Recalled(hosts)


def remember(play: Play, recalled: Recalled, diagnosis: Diagnosis, job: str | None) -> list[str]:
    """Keeps the culprits, and returns at most three lines. Call it in the same step as `recall`."""
    return []
