# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

import time

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.errors import Refusal
from ..plugin_utils._ansible.actions import UnreachableError, command_line
from ..plugin_utils._fleet.host import packed, plain
from ..plugin_utils._fleet.remote import HostAction, probe_question
from ..plugin_utils._fleet.settings import ALL_ROLES, may_read_facts, options
from ..plugin_utils._rollout.locks import keep_writers_off
from ..plugin_utils._rollout.targets import parse_targets

# Read before Ansible forks, so that each host's worker finds it in the cache.
options(ALL_ROLES)
# No YAML of these playbooks may look inside `probe_node.facts`.
_PACKING = {f"npufleet.ascend.{name}" for name in ("gate", "collect", "converge", "publish", "rollout_plan", "rollout")}


def _can_pack(task_vars: Untyped) -> bool:
    """Not where a user's own playbook runs too, or imports ours."""
    playbooks = command_line("args")
    return bool(playbooks) and _PACKING.issuperset(playbooks) and not may_read_facts(task_vars)


class ActionModule(HostAction):
    options = {"use_targets": {"type": "bool", "default": False}, "set_facts": {"type": "bool", "default": False}}

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        name, check_mode, asked_at = task_vars["inventory_hostname"], self.is_check, time.time()
        try:
            settings = self.settings(task_vars)
            use_targets = arguments["use_targets"] or settings["probe_use_targets"]
            declared = plain(self.templated(task_vars.get("rollout_targets", {}))) if use_targets else {}
            targets, asked = parse_targets(declared), probe_question(settings, check_mode)
            result = self.call("node_facts", asked, task_vars)
            if roll := result["ansible_facts"]["npufleet_host"]["unfinished_roll"]:
                take_over = self.some_settings(task_vars, ["rollout_take_over"], ALL_ROLES)["rollout_take_over"]
                keep_writers_off(roll, task_vars.get("ansible_parent_role_names", ()), take_over)
            target = targets.get(result["ansible_facts"]["npufleet_npu"]["generation"])
            overrides = target.settings if target else {}
            settings = self.settings(task_vars, overrides=overrides) if overrides else settings
            if probe_question(settings, check_mode) != asked:
                result = self.call("node_facts", probe_question(settings, check_mode), task_vars)
        except Refusal as error:
            status = "unreachable" if isinstance(error, UnreachableError) else "failed"
            return {"name": name, "failure": str(error), "msg": str(error), status: True}
        found = result["ansible_facts"]
        facts = {key: value for key, value in found.items() if key.startswith("npufleet_")}
        # Ansible copies a host's facts for each of its later tasks. The rest is its own, such as the interpreter.
        kept = {key: value for key, value in found.items() if arguments["set_facts"] or key not in facts}
        settings = {**settings, "from_target": overrides}
        held = facts if arguments["set_facts"] or settings["gate_tasks"] or not _can_pack(task_vars) else packed(facts)
        node = {"name": name, "settings": settings, "facts": held, "hca_count": len(facts["npufleet_rdma"]["devices"])}
        return {**result, "ansible_facts": kept, "asked_at": asked_at, **node}
