# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from datetime import datetime, timezone

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._fleet.action import ControllerAction
from ..plugin_utils._history.history import oldest_kept
from ..plugin_utils._report.job_log import read_log


class ActionModule(ControllerAction):
    options = {"log": {"type": "path"}, "history_days": {"type": "int", "required": True}}

    def work(self, arguments: Untyped, _task_vars: Untyped) -> Untyped:
        now = datetime.now(timezone.utc)
        oldest_kept(now, arguments["history_days"])
        if arguments["log"]:
            read_log(arguments["log"])
        return {"time": now.timestamp()}
