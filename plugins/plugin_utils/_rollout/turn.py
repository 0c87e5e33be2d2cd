"""One host's turn, as the controller keeps it between tasks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.journal import Heading, Journal, Step
from .._converge.pending import managed_paths
from .._fleet.host import Host
from .._fleet.store import Slot
from .journal import advanced, current_step, deferred, failed
from .settings import RollSettings

# Runs a module on the host, below its root.
Call = Callable[..., Untyped]


@dataclass
class Turn:
    name: str
    label: str
    generation: str
    is_resumed: bool
    settings: RollSettings
    heading: Heading
    # As it stands on the host.
    journal: Journal | None
    # No roll has changed it, so it may go back into service without a gate.
    is_untouched: bool
    failure: str | None = None
    # Whether the host's own tasks have seen the failure. A step of the whole wave can only leave it here.
    has_stopped: bool = False
    rollback: str | None = None
    soak_ends: float = 0
    # It was chosen for being idle, so it gives way at once if it is not.
    is_quick: bool = False
    drain_seconds: int = 0
    drain_ends: float = 0
    # Why it skips the rest of this wave. Unless it is deferred, it goes on draining in the next.
    busy: str | None = None
    is_deferred: bool = False
    has_timed_out: bool = False
    # rollout_before_tasks may have run, so rollout_after_tasks must run before it serves again.
    is_prepared: bool = False

    def save(self) -> None:
        TURNS.put(self, self.name)

    @property
    def step(self) -> Step | None:
        return current_step(self.journal, self.heading["roll"]["id"])

    def note(self, step: Step, host: Host, call: Call) -> None:
        """Writes the step to the host's journal, before it is taken. The first also keeps the host's files."""
        journal, is_new = advanced(self.journal, step, self.heading, host)
        self._write(journal, managed_paths(host) if is_new else None, call)

    def give_way(self, reason: str, has_timed_out: bool = False) -> None:
        """Defers a busy host. One that an earlier roll has changed must stay out, and so fails."""
        if self.is_untouched:
            self.busy, self.is_deferred, self.has_timed_out = reason, True, has_timed_out
        else:
            self.failure = reason
        self.save()

    def note_deferral(self, call: Call) -> None:
        """It comes after the release, so that a roll which is cut short before it leaves the host unfinished."""
        if self.journal and self.step:
            self._write(deferred(self.journal, self.busy or ""), None, call)

    def note_failure(self, reason: str, call: Call, is_over: bool = True) -> None:
        """Stores the reason first, so that the report and the scheduler get it even where the host cannot."""
        self.failure, self.has_stopped = reason, True
        self.save()
        if self.journal and self.step:
            self._write(failed(self.journal, reason, is_over), None, call)

    def _write(self, journal: Journal, keep: list[str] | None, call: Call) -> None:
        replaces = [one["roll"]["id"] for one in (journal, self.journal) if one]
        try:
            call("_rollout_journal", {"journal": journal, "replaces": replaces, "keep": keep})
        except Refusal as error:
            raise Refusal(f"the journal was not written: {error}") from None
        self.journal = journal
        self.save()


# By host.
TURNS = Slot[Turn]("turn", lambda saved: Turn(**saved))
