# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..module_utils._driver.installer import UNFINISHED
from ..module_utils._facts.typed import Untyped
from ..plugin_utils._driver.action import DriverAction
from ..plugin_utils._driver.first_install import admit
from ..plugin_utils._driver.state import due
from ..plugin_utils._fleet.host import plain
from ..plugin_utils._fleet.waiting import say
from ..plugin_utils._rollout.targets import parse_targets


class ActionModule(DriverAction):
    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        host = self.probed_host(task_vars)
        target = parse_targets(plain(self.templated(task_vars.get("rollout_targets", {})))).get(host.npu["generation"])
        packages = target.packages if target else []
        reason = admit(self.steps(task_vars, host, packages))
        if reason:
            say(f"{host.name}: left alone, since {reason}")
        return {"left_alone": reason, "needs_packages": bool(due(host, packages)), "mark": UNFINISHED}
