"""What Ansible tells a callback, as plain values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ...module_utils._facts.typed import Untyped

Status = Literal["ok", "skipped", "failed", "unreachable"]


class PlayBatch(NamedTuple):
    """One batch of a play. Ansible starts the play anew for each batch of `serial`."""

    play_id: str
    name: str
    hosts: Sequence[str]
    # Of all the play's batches.
    sizes: Sequence[int]
    # False under the strategy free, where each host is at a task of its own.
    is_lockstep: bool = True


class Task(NamedTuple):
    id: str
    name: str
    action: str = ""
    runs_once: bool = False
    is_check: bool = False
    wants_diff: bool = False
    delegate: str | None = None

    @property
    def is_ours(self) -> bool:
        return self.action.startswith("npufleet.ascend.")

    @property
    def is_for_all(self) -> bool:
        """Whether it acts for the whole play, so that the host on which it runs means nothing."""
        only_judges = self.action.rpartition(".")[2] in ("fail", "assert")
        return self.runs_once and (only_judges or self.is_ours)


class Result(NamedTuple):
    task: Task
    host: str
    status: Status
    values: Untyped
    # The play goes on with the host, although it has failed.
    is_ignored: bool = False
    # One turn of a loop. The result of the whole task follows.
    is_item: bool = False
    address: str | None = None

    @property
    def changed_host(self) -> str | None:
        """The host that has changed, if any. A task for the whole play changes its delegate only by writing there."""
        if not self.values.get("changed"):
            return None
        if not self.task.is_for_all:
            return self.host
        return self.task.delegate if self.is_item or self.values.get("changed_paths") else None
