# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Iterator

from ansible.errors import AnsibleError

from ..module_utils._host.errors import Facts, Refusal
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts
from ..plugin_utils._fleet.host import plain
from ..plugin_utils._fleet.settings import settings_from, variable_names
from ..plugin_utils._fleet.text import counted
from ..plugin_utils._hccn.fleet import check_plan

_MAX_LINES = 20


class ActionModule(ControllerAction):
    options = {**HOSTS_OPTION, "drains": {"type": "bool", "default": False}}

    def work(self, arguments: Facts, task_vars: Facts) -> Facts:
        hosts = [host for host in load_hosts(arguments["hosts"], task_vars) if host.failure is None]
        probed = {host.name for host in hosts}
        others, unreadable = {}, {}
        for name, variables in self._variables_of_others(probed, task_vars):
            try:
                values = {key: variables[key] for key in variable_names(variables, "hccn_")}
                others[name] = settings_from(plain(self.templated(values)))
            except (Refusal, AnsibleError) as error:
                unreadable[name] = str(error)
        in_other_batches = set(task_vars["ansible_play_hosts"]) - set(task_vars["ansible_play_batch"])
        problems, notes = check_plan(
            hosts,
            others,
            unreadable=unreadable,
            failed=set(task_vars["ansible_play_hosts_all"]) - probed - in_other_batches,
            in_other_batches=in_other_batches,
            drains=arguments["drains"],
        )
        if problems:
            raise Refusal(
                f"The device network plan has {counted(len(problems), 'problem')}, so no host was changed:\n"
                + "\n".join(problems[:_MAX_LINES])
            )
        return {"notes": notes[:_MAX_LINES]}

    def _variables_of_others(self, probed: set[str], task_vars: Facts) -> Iterator[tuple[str, Facts]]:
        """The play's own variables count for the hosts of its pattern, also for those that --limit leaves out."""
        in_pattern = self.hosts_matching()
        names = [name for name in task_vars["groups"]["all"] if name not in probed]
        yield from self.variables_of([name for name in names if name in in_pattern], task_vars)
        yield from ((name, task_vars["hostvars"][name]) for name in names if name not in in_pattern)
