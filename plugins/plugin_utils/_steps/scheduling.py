"""Gives the steps of a roll, a repair and a burn-in their scheduler."""

from __future__ import annotations

from .._fleet.play import Play
from .._rollout.drains.catalogue import DRAINS
from .._rollout.drains.scheduler import ROLLOUT, Reach, Scheduler, SchedulerSettings


def scheduler_of(play: Play, settings: SchedulerSettings, holder: str = ROLLOUT) -> Scheduler:
    """The step's task must be delegated to `tools_host`."""
    reach = Reach(play.call, play.has_module, play.environment, play.variables["hostvars"])
    return DRAINS[settings["rollout_drain"] or "none"](settings, reach, holder)


def tools_host(play: Play, settings: SchedulerSettings) -> str | None:
    """Returns the host on which the scheduler's tools run, if it has one."""
    named = settings.get(f"npufleet_{settings['rollout_drain']}_host")
    return str(named) if named in play.inventory else None
