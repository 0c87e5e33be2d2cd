# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from pathlib import Path

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.errors import Refusal
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts
from ..plugin_utils._fleet.files import read_on_controller
from ..plugin_utils._fleet.text import listed
from ..plugin_utils._ranktable.live import job_mismatches
from ..plugin_utils._ranktable.validation import MAX_MIB, as_valid, parse


class ActionModule(ControllerAction):
    options = {**HOSTS_OPTION, "src": {"type": "path", "required": True}}

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        path = Path(arguments["src"]).absolute()
        try:
            table = parse(read_on_controller(path, MAX_MIB))
        except Refusal as error:
            raise Refusal(f"{path}: {error}") from None
        problems = job_mismatches(
            table, [host for host in load_hosts(arguments["hosts"], task_vars) if not host.failure]
        )
        if problems:
            raise Refusal(f"{path} does not fit the fleet:\n" + listed(problems, 20, "\n"))
        return {"version": as_valid(table)["version"]}
