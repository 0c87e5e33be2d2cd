# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from os.path import normpath
from pathlib import Path

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.errors import Refusal
from ..plugin_utils._ansible.actions import raw_variables
from ..plugin_utils._fleet.action import ControllerAction, load_hosts, outside_run
from ..plugin_utils._fleet.files import read_on_controller
from ..plugin_utils._fleet.host import plain
from ..plugin_utils._fleet.settings import Settings
from ..plugin_utils._fleet.text import listed
from ..plugin_utils._ranktable.jobs import jobs_of, obstacle
from ..plugin_utils._ranktable.live import strangers
from ..plugin_utils._ranktable.validation import MAX_MIB, as_valid, parse, problems_of
from ..plugin_utils._report.tower import partial_view

_NAMES = ("ranktable_jobs", "ranktable_verify")


class ActionModule(ControllerAction):
    options = {"blocked": {"type": "list", "elements": "str", "default": []}}

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        in_run, outside = plain(task_vars["ansible_play_hosts_all"]), dict.fromkeys(outside_run(task_vars))
        own = self._declared(in_run, task_vars)
        declared = {name: settings["ranktable_jobs"] for name, settings in own.items()}
        dests = {normpath(job["dest"]) for jobs in declared.values() for job in jobs}
        unnamed = {job["dest"] for jobs in declared.values() for job in jobs if job["hosts"] is None}
        others = [name for name in outside if unnamed and self._may_declare(name, task_vars)]
        for name, settings in self._declared(others, task_vars).items():
            declared[name] = [job for job in settings["ranktable_jobs"] if normpath(job["dest"]) in dests]
        size = self.some_settings(task_vars, ["gate_fleet_size"], ("gate",))["gate_fleet_size"]
        at_risk = unnamed if outside or partial_view(task_vars, size) else ()
        jobs, notes, blocked = [], [], set(arguments["blocked"])
        for job in jobs_of(declared, self.hosts_matching):
            cause = obstacle(job, outside, blocked)
            if not cause and job["dest"] in at_risk and (lost := _unseen_in(Path(job["dest"]), in_run, task_vars)):
                cause = f"it has {listed(lost, 4)}, which this run has not seen. To replace it, give the job `hosts`"
            if cause:
                notes.append(f"{job['dest']} was not written, because {cause}")
            else:
                jobs.append(job)
        sources = dict.fromkeys(path for settings in own.values() for path in settings["ranktable_verify"])
        return {"jobs": jobs, "notes": notes, "verify": list(sources)}

    def _may_declare(self, name: str, task_vars: Untyped) -> bool:
        """What the play or -e declares is meant only for the hosts of the play's pattern."""
        return name in self.hosts_matching() or (
            "ranktable_jobs" not in self.extra_variables and "ranktable_jobs" in raw_variables(task_vars, name)
        )

    def _declared(self, names: list[str], task_vars: Untyped) -> dict[str, Settings]:
        found = {}
        for name, variables in self.variables_of(names, task_vars):
            try:
                found[name] = self.some_settings(variables, _NAMES)
            except Refusal as error:
                raise Refusal(f"{name}: {error}") from None
        return found


def _unseen_in(path: Path, in_run: list[str], task_vars: Untyped) -> list[str]:
    try:
        table = parse(read_on_controller(path, MAX_MIB))
    except Refusal:
        # There is no table to lose.
        return []
    return [] if problems_of(table) else strangers(as_valid(table), load_hosts(in_run, task_vars))
