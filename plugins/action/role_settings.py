# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ansible.errors import AnsibleActionFail

from ..module_utils._host.errors import Facts
from ..plugin_utils._fleet.action import ControllerAction
from ..plugin_utils._fleet.host import plain
from ..plugin_utils._fleet.settings import SettingsError, settings_from, variable_names


class ActionModule(ControllerAction):
    def work(self, arguments: Facts, task_vars: Facts) -> Facts:
        values = {name: self._templar.template(task_vars[name]) for name in variable_names(task_vars)}
        try:
            return {"settings": settings_from(plain(values))}
        except SettingsError as error:
            raise AnsibleActionFail(f"a variable of this host is wrong: {error}") from None
