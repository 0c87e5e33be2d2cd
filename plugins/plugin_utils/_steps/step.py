"""A step is a function that a task names as FILE.FUNCTION. It gets the play, and returns the task's result."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeVar

from .._fleet.host import plain
from .._fleet.play import Play

Result = Mapping[str, object]
Step = TypeVar("Step", bound=Callable[..., Result])

SKIPPED: Result = {"skipped": True}


class StepTable:
    """The steps of one action. An instance is the decorator that adds one."""

    def __init__(self) -> None:
        self.by_name: dict[str, Callable[..., Result]] = {}

    def __call__(self, function: Step) -> Step:
        self.by_name[f"{function.__module__.rpartition('.')[2]}.{function.__name__}"] = function
        return function

    def take(self, play: Play) -> Result:
        options = plain(play.arguments)
        return self.by_name[options.pop("step")](play, **options)


fleet_step, host_step = StepTable(), StepTable()
