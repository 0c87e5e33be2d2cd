# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

import time
from functools import partial

from ansible.errors import AnsibleError

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.errors import Refusal
from ..module_utils._rollout.journal import RUNNING, STEP_NAMES, Step
from ..plugin_utils._fleet.action import load_hosts
from ..plugin_utils._rollout.action import RollAction
from ..plugin_utils._rollout.report import write_report
from ..plugin_utils._rollout.roll import Roll
from ..plugin_utils._rollout.running_wave import RunningWave, work_left
from ..plugin_utils._rollout.survey import unfitness
from ..plugin_utils._rollout.targets import Target, parse_targets

_STEPS = [
    *("admit", "gate_before", "hold", "drain", "take_out", "gate_after"),
    *("list", "restart", "release", "soak", "gate_soaked", "settle"),
]


class ActionModule(RollAction):
    """Ansible would fail every host of the play with a task that runs once, so the result only names failures."""

    options = {
        "step": {"type": "str", "choices": _STEPS, "required": True},
        "hosts": {"type": "list", "elements": "str"},
        "at": {"type": "str", "choices": STEP_NAMES},
        "locks": {"type": "list", "elements": "dict", "default": []},
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        roll, step = Roll.load(), arguments["step"]
        wave = RunningWave(roll, task_vars["inventory_hostname"], self.scheduler(roll.settings, task_vars))
        in_play, is_bookkeeping = set(task_vars["ansible_play_hosts"]), step in ("admit", "settle")
        at = Step(arguments["at"]) if arguments["at"] else None
        names = arguments["hosts"] or [name for name in wave.going(at) if name in in_play]
        result: Untyped = {"admitted": [], "deferred": [], "failures": {}, "hosts": names}
        try:
            if step == "admit":
                result["admitted"], result["deferred"] = wave.admit(arguments["locks"])
            elif step == "settle":
                result["changed"] = wave.settle(load_hosts(roll.in_state(RUNNING), task_vars))
            else:
                result["changed"], result["failures"] = self._take(wave, step, names, task_vars)
        except (Refusal, AnsibleError) as error:
            result["failures"] = dict.fromkeys(names, str(error))
            roll.stopped = "; ".join(filter(None, (roll.stopped, str(error))))
        if not is_bookkeeping:
            wave.fail(result["failures"])
            return {**result, "passed": [name for name in names if name not in result["failures"]]}
        roll.save()
        write_report(roll, is_over=False)
        files = dict(zip(("drain_tasks", "release_tasks"), wave.scheduler.task_files()))
        return {**result, **files, "label": wave.label, "settings": roll.settings, "stopped": bool(roll.stopped)}

    def _take(self, wave: RunningWave, step: str, names: list[str], task_vars: Untyped) -> tuple[bool, dict[str, str]]:
        """Whether anything has changed, and the failures."""
        load, failures = partial(load_hosts, task_vars=task_vars, in_play_only=False), {}
        inventory = set(task_vars["groups"]["all"])
        changed = step in ("hold", "take_out") and wave.hold(names)
        if step == "drain" or (step == "take_out" and not wave.scheduler.task_files()[0]):
            failures = wave.outage.drain(names)
        elif step == "gate_before":
            targets, planned = self._targets(wave, names, task_vars), (wave.wave["generation"], wave.wave["resumed"])
            failures = {one.name: why for one in load(names) if (why := unfitness(one, targets[one.name], *planned))}
        elif step == "gate_after":
            hosts = load(names)
            failures = {
                **work_left(hosts, self._targets(wave, names, task_vars)),
                **wave.gate(hosts, load, inventory, False),
            }
        elif step == "restart":
            wave.outage.restart(names)
        elif step == "gate_soaked":
            failures = wave.gate(load(names), load, inventory, soaked=True)
        elif step == "release":
            changed, failures = wave.release(names)
        elif step == "soak":
            time.sleep(wave.roll.settings["rollout_soak"])
        return changed, failures

    def _targets(self, wave: RunningWave, names: list[str], task_vars: Untyped) -> dict[str, Target]:
        hosts = self.hosts_with_settings(names, task_vars, ("rollout",))
        return {one.name: parse_targets(one.settings["rollout_targets"])[wave.wave["generation"]] for one in hosts}
