"""The choices of rollout_drain."""

from __future__ import annotations

from .kubernetes import Kubernetes
from .scheduler import Scheduler
from .site_tasks import SiteTasks
from .slurm import Slurm

DRAINS: dict[str, type[Scheduler]] = {"kubernetes": Kubernetes, "slurm": Slurm, "tasks": SiteTasks, "none": Scheduler}
