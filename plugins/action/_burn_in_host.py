# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from contextlib import suppress
from typing import cast

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.errors import Refusal
from ..plugin_utils._ansible.actions import UnreachableError
from ..plugin_utils._burn_in import exchange
from ..plugin_utils._burn_in.campaign import Reply
from ..plugin_utils._fleet.remote import HostAction, probe_options


class ActionModule(HostAction):
    options = {"step": {"type": "str", "required": True, "choices": ["survey", "start", "collect"]}}

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        name, step = task_vars["inventory_hostname"], arguments["step"]
        job = None if step == "survey" else exchange.job_of(name)
        # A reply to the start says that the host is busy or out of reach.
        if "facts" not in task_vars["probe_node"] or not (step == "survey" or (job and not exchange.replies([name]))):
            return {"skipped": True}
        known = probe_options(task_vars["probe_node"]["settings"])
        options = {key: known[key] for key in ("root", "source", "timeout", "concurrency")}
        waited = exchange.since_all_started() if step == "collect" else None
        try:
            result = self.call("_burn_in_load", {**options, "step": step, "job": job, "waited": waited}, task_vars)
        except Refusal as error:
            # The host stays in the play, so that the gate reports it.
            exchange.put_reply(name, {"failure": str(error)})
            if step == "start" and not isinstance(error, UnreachableError):
                # The module may have died after it started the load, which a survey ends. Else its lease does.
                with suppress(Refusal):
                    self.call("_burn_in_load", {**options, "step": "survey"}, task_vars)
            return {"msg": str(error)}
        if step != "start" or result["reply"]["busy"]:
            exchange.put_reply(name, cast(Reply, result["reply"]))
        return {"changed": result["changed"]}
