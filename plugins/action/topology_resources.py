# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from pathlib import Path

import yaml

from ..module_utils._host.errors import Facts
from ..plugin_utils._fleet.action import ControllerAction, read_on_controller
from ..plugin_utils._kubernetes import objects
from ..plugin_utils._kubernetes.api import Api, credentials
from ..plugin_utils._topology.resources import PATHS


class ActionModule(ControllerAction):
    options = {
        "folder": {"type": "path", "required": True},
        "scheduler": {"type": "str", "required": True, "choices": ["volcano", "kueue"]},
    }

    def work(self, arguments: Facts, task_vars: Facts) -> Facts:
        api = Api(credentials(self.settings(task_vars, ("topology",)), self.environment()), self._task.check_mode)
        wanted = yaml.safe_load_all(read_on_controller(Path(arguments["folder"], f"{arguments['scheduler']}.yaml")))
        diffs = objects.converge(api, PATHS[arguments["scheduler"]], list(wanted))
        return {"changed": bool(diffs), **({"diff": diffs} if self._task.diff else {})}
