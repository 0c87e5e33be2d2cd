"""A drain through the site's own task files."""

from __future__ import annotations

from ....module_utils._host.errors import Refusal
from .scheduler import Scheduler


class SiteTasks(Scheduler):
    def check(self) -> None:
        super().check()
        if not all(self.task_files()):
            raise Refusal("rollout_drain is tasks, so it needs rollout_drain_tasks and rollout_release_tasks")

    def task_files(self) -> tuple[str | None, str | None]:
        return self.settings["rollout_drain_tasks"], self.settings["rollout_release_tasks"]
