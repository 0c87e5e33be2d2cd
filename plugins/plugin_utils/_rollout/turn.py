"""One host's turn, as the controller keeps it between tasks. Each has a file, since hosts work side by side."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.journal import Heading, Journal, Step
from .._ansible.actions import run_folder
from .._converge.pending import managed_paths
from .._fleet.files import write_on_controller
from .._fleet.host import Host
from .._fleet.settings import Settings
from .journal import advanced, current_step, failed

# Runs a module on the host, below its root.
Call = Callable[..., Untyped]


def _path(name: str) -> Path:
    return run_folder() / "npufleet-turns" / hashlib.sha256(name.encode()).hexdigest()


@dataclass
class Turn:
    name: str
    label: str
    generation: str
    is_resumed: bool
    settings: Settings
    heading: Heading
    # As it stands on the host.
    journal: Journal | None
    failure: str | None = None
    # Whether the host's own tasks have seen the failure. A step of the whole wave can only leave it here.
    has_stopped: bool = False
    rollback: str | None = None
    soak_ends: float = 0

    @classmethod
    def load(cls, name: str) -> Turn:
        if not _path(name).exists():
            raise Refusal(f"no roll has been planned for {name} in this run")
        return cls(**json.loads(_path(name).read_text(encoding="utf-8")))

    def save(self) -> None:
        write_on_controller(_path(self.name), json.dumps(vars(self)))

    @property
    def step(self) -> Step | None:
        return current_step(self.journal, self.heading["roll"]["id"])

    def note(self, step: Step, host: Host, call: Call) -> bool:
        """Writes the step to the host's journal, before it is taken. The first also keeps the host's files."""
        journal, is_new = advanced(self.journal, step, self.heading, host)
        return self._write(journal, managed_paths(host) if is_new else None, call)

    def note_failure(self, reason: str, call: Call, is_over: bool = True) -> bool:
        """The report and the scheduler get the reason even where the host cannot."""
        self.failure, self.has_stopped = reason, True
        self.save()
        return bool(self.journal and self.step and self._write(failed(self.journal, reason, is_over), None, call))

    def _write(self, journal: Journal, keep: list[str] | None, call: Call) -> bool:
        replaces = [one["roll"]["id"] for one in (journal, self.journal) if one]
        try:
            result = call("rollout_journal", {"journal": journal, "replaces": replaces, "keep": keep})
        except Refusal as error:
            raise Refusal(f"the journal was not written: {error}") from None
        self.journal = journal
        self.save()
        return bool(result["changed"])
