# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from ansible.errors import AnsibleError

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.errors import Refusal
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts
from ..plugin_utils._fleet.host import plain
from ..plugin_utils._fleet.settings import settings_from, variable_names
from ..plugin_utils._fleet.text import counted
from ..plugin_utils._hccn.fleet import check_plan
from ..plugin_utils._incidents import ledger
from ..plugin_utils._plan.templates import compile_all

# Ansible loads this action before it forks the workers that plan each host, so none of them compiles the templates.
compile_all()

_MAX_LINES = 20
_ROLES: Final = "npufleet_converge_roles"


class ActionModule(ControllerAction):
    options = {
        **HOSTS_OPTION,
        "drains": {"type": "bool", "default": False},
        "by_roles": {"type": "bool", "default": False},
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        hosts = [host for host in load_hosts(arguments["hosts"], task_vars) if host.failure is None]
        probed = {host.name for host in hosts}
        others, unreadable = {}, {}
        prefixes = ("hccn_", _ROLES) if arguments["by_roles"] else ("hccn_",)
        for name, variables in self._variables_of_others(probed, task_vars):
            try:
                values = {key: variables[key] for prefix in prefixes for key in variable_names(variables, prefix)}
                others[name] = settings_from(plain(self.templated(values)))
            except (Refusal, AnsibleError) as error:
                unreadable[name] = str(error)
        in_other_batches = set(task_vars["ansible_play_hosts"]) - set(task_vars["ansible_play_batch"])
        settings = {**others, **{host.name: host.settings for host in hosts}} if arguments["by_roles"] else {}
        history = ledger.read(ledger.folder_of(self.some_settings(task_vars, ("gate_history", "npufleet_report_dir"))))
        problems, notes = check_plan(
            hosts,
            others,
            unreadable=unreadable,
            failed=set(task_vars["ansible_play_hosts_all"]) - probed - in_other_batches,
            in_other_batches=in_other_batches,
            without_role={name for name, own in settings.items() if "hccn" not in own[_ROLES]},
            drains=arguments["drains"],
            remembered={name: entry["addresses"] for name, entry in history.hosts.items() if "addresses" in entry},
        )
        if problems:
            raise Refusal(
                f"The device network plan has {counted(len(problems), 'problem')}, so no host was changed:\n"
                + "\n".join(problems[:_MAX_LINES])
            )
        return {"notes": [*history.troubles, *notes][:_MAX_LINES]}

    def _variables_of_others(self, probed: set[str], task_vars: Untyped) -> Iterator[tuple[str, Untyped]]:
        """The play's own variables count for the hosts of its pattern, also for those that --limit leaves out."""
        in_pattern = self.hosts_matching()
        names = [name for name in task_vars["groups"]["all"] if name not in probed]
        yield from self.variables_of([name for name in names if name in in_pattern], task_vars)
        yield from ((name, task_vars["hostvars"][name]) for name in names if name not in in_pattern)
