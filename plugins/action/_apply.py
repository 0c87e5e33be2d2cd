# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..module_utils._facts.typed import Untyped
from ..module_utils._hccn import conf
from ..module_utils._host.errors import Refusal
from ..plugin_utils._ansible.actions import UnreachableError
from ..plugin_utils._converge.apply import advice, apply
from ..plugin_utils._converge.pending import PLANS
from ..plugin_utils._fleet.host import Host
from ..plugin_utils._fleet.prediction import node_with
from ..plugin_utils._fleet.remote import HostAction
from ..plugin_utils._transport import plan as transport


def _parts(module: str, answer: Untyped) -> list[str]:
    """By the names of their diffs where there are any, so that the console shows each change once."""
    written = answer.get("changed_paths") or [diff["after_header"] for diff in answer.get("diff", ())]
    if not written and module == "hccn":
        written = ["device ports" if answer["changes"] else conf.PATH]
    if module == "cdi_runtimes" and "diff" not in answer:
        written = ["CDI in the container runtimes"]
    return [*written, *(f"{name} (restart)" for name in answer.get("restarted", ()))]


class ActionModule(HostAction):
    options = {
        "roles": {"type": "list", "elements": "str", "required": True, "choices": list(PLANS)},
        "advance": {"type": "bool", "default": False},
        "keep_failures": {"type": "bool", "default": False},
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        host = Host.from_node(task_vars.get("probe_node", {}))
        if host.failure:
            raise Refusal(f"the host has no facts: {host.failure}")
        result: Untyped = {
            "changed": False,
            "changed_parts": [],
            "diff": [],
            "warnings": [],
            "notes": [],
            "failures": [],
        }

        def run(module: str, options: Untyped) -> Untyped:
            answer = self.call(module, options, task_vars)
            result["changed"] |= answer["changed"]
            result["changed_parts"] += _parts(module, answer) if answer["changed"] else ()
            for key in ("diff", "warnings"):
                result[key] += answer.get(key, ())
            return answer

        for role in filter(arguments["roles"].__contains__, PLANS):
            try:
                plan = transport.plan(host, arguments["advance"]) if role == "transport" else PLANS[role](host)
                notes = apply(host, plan, run, self.is_check)
                when = "After a real run: " if self.is_check and plan.changes else ""
                result["notes"] += [*notes, *(when + line for line in (*plan.effects, *advice(host, role, plan)))]
            except Refusal as error:
                is_lost = isinstance(error, UnreachableError)
                if not arguments["keep_failures"]:
                    return {**result, "unreachable" if is_lost else "failed": True, "msg": str(error)}
                result["failures"].append(f"{role}: {error}")
                if is_lost:
                    break
        return {**result, "node": node_with(task_vars["probe_node"], host)} if result["changed"] else result
