# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

import json
import secrets
from pathlib import Path

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._capture.rename import renamed
from ..plugin_utils._fleet.files import write_on_controller
from ..plugin_utils._fleet.host import plain
from ..plugin_utils._fleet.remote import HostAction, probe_options


class ActionModule(HostAction):
    options = {
        "dest": {"type": "path", "required": True},
        "names": {"type": "list", "elements": "str", "default": []},
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        name = task_vars["inventory_hostname"]
        asked = {**probe_options(self.settings(task_vars)), "names": [name, *arguments["names"]]}
        result = self.call("probe_inputs", asked, task_vars)
        bundle = renamed(plain(result.pop("bundle")), name)
        # The file's name must say nothing about the host either.
        path = Path(arguments["dest"], f"capture-{secrets.token_hex(6)}.json").absolute()
        write_on_controller(path, json.dumps(bundle, indent=2, sort_keys=True) + "\n", mode=0o600)
        return {**result, "path": str(path)}
