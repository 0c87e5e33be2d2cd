# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

import json
import secrets
from pathlib import Path

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._capture.rename import renamed
from ..plugin_utils._fleet.action import Action
from ..plugin_utils._fleet.files import write_on_controller
from ..plugin_utils._fleet.host import plain
from ..plugin_utils._fleet.probes import probe_options
from ..plugin_utils._fleet.settings import HOST_ROLES, Settings

OPTIONS = {"dest": {"type": "path", "required": True}, "names": {"type": "list", "elements": "str", "default": []}}


class ActionModule(Action):
    def work(self) -> Untyped:
        arguments = plain(self.validate_argument_spec(OPTIONS)[1])
        options = probe_options(self.read_checked(Settings, HOST_ROLES))
        result = self.call("_probe_inputs", {**options, "names": [self.host_name, *arguments["names"]]})
        bundle = renamed(plain(result.pop("bundle")), self.host_name)
        # The file's name must say nothing about the host either.
        path = Path(arguments["dest"], f"capture-{secrets.token_hex(6)}.json").absolute()
        write_on_controller(path, json.dumps(bundle, indent=2, sort_keys=True) + "\n", mode=0o600)
        return {**result, "path": str(path)}
