# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._fleet.action import ControllerAction

_ROLES = ["probe", "gate", "cdi", "hccn", "ranktable", "transport"]


class ActionModule(ControllerAction):
    options = {"roles": {"type": "list", "elements": "str", "default": _ROLES}}

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        return {"settings": self.settings(task_vars, tuple(arguments["roles"]))}
