# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ansible.errors import AnsibleActionFail, AnsibleError

from ..module_utils._host.errors import Facts
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts
from ..plugin_utils._fleet.host import plain
from ..plugin_utils._fleet.settings import SettingsError, settings_from, variable_names
from ..plugin_utils._fleet.text import counted
from ..plugin_utils._hccn.fleet import check_plan

_MAX_LINES = 20


class ActionModule(ControllerAction):
    options = HOSTS_OPTION

    def work(self, arguments: Facts, task_vars: Facts) -> Facts:
        hosts = [host for host in load_hosts(arguments["hosts"], task_vars) if host.failure is None]
        probed = {host.name for host in hosts}
        others, unreadable = {}, []
        for name in task_vars["groups"]["all"]:
            if name not in probed:
                variables = task_vars["hostvars"][name]
                try:
                    others[name] = settings_from(
                        plain({key: variables[key] for key in variable_names(variables, "hccn_")})
                    )
                except (SettingsError, AnsibleError) as error:
                    unreadable.append(f"{name}: not compared, because {error}")
        problems, notes = check_plan(hosts, others)
        if problems:
            raise AnsibleActionFail(
                f"The device network plan has {counted(len(problems), 'problem')}, so no host was changed:\n"
                + "\n".join(problems[:_MAX_LINES])
            )
        return {"notes": [*notes, *unreadable][:_MAX_LINES]}
