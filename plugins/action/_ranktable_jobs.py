# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.errors import Refusal
from ..plugin_utils._fleet.action import ControllerAction
from ..plugin_utils._fleet.host import plain
from ..plugin_utils._fleet.settings import Settings
from ..plugin_utils._ranktable.jobs import jobs_of, obstacle

_NAMES = ("ranktable_jobs", "ranktable_verify")


class ActionModule(ControllerAction):
    options = {"blocked": {"type": "list", "elements": "str", "default": []}}

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        in_run, is_limited = (
            dict.fromkeys(plain(task_vars["ansible_play_hosts_all"])),
            bool(task_vars.get("ansible_limit")),
        )
        own = self._declared(list(in_run), task_vars)
        dests = {job["dest"] for settings in own.values() for job in settings["ranktable_jobs"]}
        declared = {name: settings["ranktable_jobs"] for name, settings in own.items()}
        if is_limited and dests:
            # The play's own hosts would shrink a table without a word.
            outside = self._declared([name for name in task_vars["groups"]["all"] if name not in in_run], task_vars)
            for name, settings in outside.items():
                declared[name] = [job for job in settings["ranktable_jobs"] if job["dest"] in dests]
        jobs, notes, blocked = [], [], set(arguments["blocked"])
        for job in jobs_of(declared, self.hosts_matching):
            if cause := obstacle(job, in_run, is_limited, blocked):
                notes.append(f"{job['dest']} was not written, because {cause}")
            else:
                jobs.append(job)
        sources = dict.fromkeys(path for settings in own.values() for path in settings["ranktable_verify"])
        return {"jobs": jobs, "notes": notes, "verify": list(sources)}

    def _declared(self, names: list[str], task_vars: Untyped) -> dict[str, Settings]:
        found = {}
        for name, variables in self.variables_of(names, task_vars):
            try:
                found[name] = self.some_settings(variables, _NAMES)
            except Refusal as error:
                raise Refusal(f"{name}: {error}") from None
        return found
