# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from functools import partial

from ansible.errors import AnsibleError

from ..module_utils._host.errors import Facts, Refusal
from ..module_utils._rollout.journal import RUNNING
from ..plugin_utils._fleet.action import load_hosts
from ..plugin_utils._fleet.core import raw_variables
from ..plugin_utils._fleet.host import plain
from ..plugin_utils._rollout.action import RollAction
from ..plugin_utils._rollout.report import write_report
from ..plugin_utils._rollout.roll import Roll
from ..plugin_utils._rollout.subjects import JOURNAL
from ..plugin_utils._rollout.targets import parse_targets
from ..plugin_utils._rollout.turn import Turn

_STEPS = ["admit", "gate_before", "hold", "drain", "gate_after", "list", "release", "soak", "gate_soaked", "settle"]
_BEFORE_RELEASE = _STEPS[1:5]


class ActionModule(RollAction):
    """Ansible would fail every host of the play with a task that runs once, so the result only names failures."""

    options = {
        "step": {"type": "str", "choices": _STEPS, "required": True},
        "hosts": {"type": "list", "elements": "str"},
        "locks": {"type": "list", "elements": "dict", "default": []},
    }

    def work(self, arguments: Facts, task_vars: Facts) -> Facts:
        roll, step = Roll.load(), arguments["step"]
        wave = roll.wave_of(task_vars["inventory_hostname"])
        is_bookkeeping = step in ("admit", "settle")
        names = arguments["hosts"] or _going(roll, task_vars, step)
        result: Facts = {"admitted": [], "deferred": [], "failures": {}, "hosts": names}
        try:
            turn = Turn(roll, wave, self.scheduler(roll.settings, task_vars))
            if step == "admit":
                result["admitted"], result["deferred"] = turn.admit(arguments["locks"])
            elif step == "settle":
                result["changed"] = _settle(turn, task_vars)
            else:
                result.update(self._take(turn, step, names, task_vars))
        except (Refusal, ValueError, AnsibleError) as error:
            result["failures"] = dict.fromkeys(names, str(error))
            roll.stopped = "; ".join(filter(None, (roll.stopped, str(error))))
        if is_bookkeeping:
            roll.save()
            write_report(roll, is_over=False)
            gated = [name for name in result["admitted"] if name in roll.gated]
            result.update(label=wave["label"], settings=roll.settings, gated=gated, stopped=bool(roll.stopped))
        return result

    def _take(self, turn: Turn, step: str, names: list[str], task_vars: Facts) -> Facts:
        load = partial(load_hosts, task_vars=task_vars, in_play_only=False)
        if step in ("gate_before", "gate_after"):
            hosts, declared = load(names), self.hosts_with_settings(names, task_vars, ("rollout",))
            generation = turn.wave["generation"]
            targets = {host.name: parse_targets(host.settings["rollout_targets"])[generation] for host in declared}
            if step == "gate_before":
                return {"failures": turn.gate_before(hosts, targets)}
            return {"failures": {**turn.work_left(hosts, targets), **turn.gate_after(hosts, load, soaked=False)}}
        if step == "gate_soaked":
            return {"failures": turn.gate_after(load(names), load, soaked=True)}
        if step == "hold":
            return {"changed": turn.hold(names)}
        if step == "drain":
            return {"failures": turn.drain(names)}
        if step == "release":
            return dict(zip(("changed", "failures"), turn.release(names)))
        if step == "soak":
            turn.soak()
        return {}


def _going(roll: Roll, task_vars: Facts, step: str) -> list[str]:
    in_play, skipping = set(task_vars["ansible_play_hosts"]), roll.gated if step in _BEFORE_RELEASE else ()
    names = (name for name in roll.in_state(RUNNING) if name in in_play and name not in skipping)
    return [name for name in names if not raw_variables(task_vars, name).get("__rollout_failure")]


def _settle(turn: Turn, task_vars: Facts) -> bool:
    names, notes = turn.roll.in_state(RUNNING), {}
    for name in names:
        variables = raw_variables(task_vars, name)
        notes[name] = {
            "journal": variables.get(JOURNAL, {}).get("journal"),
            "failure": variables.get("__rollout_failure"),
            "rollback": variables.get("__rollout_rollback"),
        }
    return turn.settle(load_hosts(names, task_vars), plain(notes))
