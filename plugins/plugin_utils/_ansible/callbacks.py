"""The private and undocumented parts of Ansible's callback interface."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from typing import Any

from ansible import constants
from ansible.plugins.callback import default
from ansible.utils.color import stringc
from ansible.utils.display import Display
from ansible.utils.helpers import pct_to_int

from .events import PlayBatch, Result, Status, Task

_RESULT_PARTS = ("host", "task", "result")


def unless_verbose(callback: type) -> Any:
    """Returns the callback, or Ansible's default one if the run has -v."""
    return default.CallbackModule if Display().verbosity else callback


def show(lines: Iterable[tuple[str, str]]) -> None:
    """Prints and logs lines. Each is a text and the name of one of Ansible's colours."""
    texts = [(text, getattr(constants, f"COLOR_{tone.upper()}", None)) for text, tone in lines]
    Display().display("\n".join(text for text, __ in texts), log_only=True)
    draw("".join(f"{stringc(text, colour) if colour else text}\n" for text, colour in texts))


def draw(text: str) -> None:
    """Writes to the screen through Ansible's display, whose lock prevents a fork in the middle of a write."""
    Display().display(text, screen_only=True, newline=False)
    sys.stdout.flush()


def batch_of(play: Any) -> PlayBatch:
    inventory = play.get_variable_manager()._inventory
    left = total = len(inventory.get_hosts(play.hosts, ignore_restrictions=True))
    serial, sizes = list(play.serial or [0]), []
    while left:
        size = pct_to_int(serial.pop(0) if serial[1:] else serial[0], total)
        sizes.append(min(size, left) if size > 0 else left)
        left -= sizes[-1]
    hosts = [host.name for host in inventory.get_hosts(play.hosts)]
    is_lockstep = play.strategy.rpartition(".")[2] not in ("free", "host_pinned")
    # Under Tower, each later batch has a number after the id.
    return PlayBatch(play._uuid.partition("_")[0], play.get_name().strip(), hosts, sizes, is_lockstep)


def task_of(task: Any) -> Task:
    action = str(task.resolved_action or task.action)
    delegate = str(task.delegate_to) if task.delegate_to else None
    # A keyword is still a template when its task starts.
    runs_once, is_check, wants_diff = (value is True for value in (task.run_once, task.check_mode, task.diff))
    return Task(task._uuid, str(task.name or action).strip(), action, runs_once, is_check, wants_diff, delegate)


def result_of(given: Any, status: Status, ignore_errors: bool | None = None, is_item: bool = False) -> Result:
    # These have public names from ansible-core 2.19 on.
    host, task, values = (getattr(given, name if hasattr(given, name) else f"_{name}") for name in _RESULT_PARTS)
    if not constants.DEPRECATION_WARNINGS:
        values.pop("deprecations", None)
    status = "unreachable" if is_item and values.get("unreachable") else status
    if status == "unreachable":
        ignore_errors = task.ignore_unreachable is True
    is_ignored = task.ignore_errors is True if ignore_errors is None else bool(ignore_errors)
    address = str(host.vars.get("ansible_host", host.address))
    return Result(task_of(task), host.name, status, values, is_ignored, is_item, address)


def inclusion(included: Any) -> tuple[str, list[str]]:
    """Returns the id of the task that has included a file, and the hosts for which it has."""
    return included._task._uuid, [host.name for host in included._hosts]


def includers(task: Any, inclusions: Mapping[str, set[str]]) -> set[str] | None:
    while task := task._parent:
        if task._uuid in inclusions:
            return inclusions[task._uuid]
    return None
