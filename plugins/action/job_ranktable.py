# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from pathlib import Path

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.edits import json_text
from ..module_utils._host.errors import Refusal
from ..module_utils._host.writing import file_diff
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts
from ..plugin_utils._fleet.files import read_on_controller, write_on_controller
from ..plugin_utils._ranktable.job_table import generate
from ..plugin_utils._ranktable.validation import VERSIONS


class ActionModule(ControllerAction):
    options = {
        **HOSTS_OPTION,
        "dest": {"type": "path", "required": True},
        "devices": {"type": "raw"},
        "version": {"type": "str", "default": "auto", "choices": ["auto", *VERSIONS]},
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        path = Path(arguments["dest"]).absolute()
        if task_vars.get("ansible_limit") and not set(arguments["hosts"]) <= set(task_vars["ansible_play_hosts_all"]):
            return {"skipped": True, "msg": f"{path} was left as it is, because --limit leaves out hosts of the job"}
        try:
            table = generate(load_hosts(arguments["hosts"], task_vars), arguments["devices"], arguments["version"])
        except Refusal as error:
            raise Refusal(f"{path} was not written: {error}") from None
        before, after = read_on_controller(path, encoding="utf-8") if path.exists() else None, json_text(table)
        if before != after and not self.is_check:
            write_on_controller(path.resolve(), after)
        return {
            "changed": before != after,
            "dest": str(path),
            "version": table["version"],
            "rank_count": table.get("rank_count") or sum(len(server["device"]) for server in table["server_list"]),
            "diff": file_diff(str(path), before, after),
        }
