"""What the actions of a roll share."""

from __future__ import annotations

from functools import partial

from ...module_utils._facts.typed import Untyped
from .._fleet.remote import HostAction
from .._fleet.settings import Settings
from .drains.catalogue import DRAINS
from .drains.scheduler import ROLLOUT, Reach, Scheduler
from .turn import Call


class RollAction(HostAction):
    def scheduler(self, settings: Settings, task_vars: Untyped, holder: str = ROLLOUT) -> Scheduler:
        """The task must be delegated to where the scheduler's tools run."""
        call = partial(self.call, task_vars=task_vars)
        reach = Reach(call, self.has_module, self.environment, task_vars["hostvars"])
        return DRAINS[settings["rollout_drain"] or "none"](settings, reach, holder)

    def on_host(self, task_vars: Untyped) -> Call:
        root = self.some_settings(task_vars, ["npufleet_root"])["npufleet_root"]
        return lambda module, options, **more: self.call(module, {"root": root, **options}, task_vars, **more)
