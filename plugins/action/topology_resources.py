# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from pathlib import Path
from typing import cast

import yaml

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.errors import Refusal, excerpt
from ..module_utils._slurm.site import Site
from ..plugin_utils._fleet.files import read_on_controller, write_on_controller
from ..plugin_utils._fleet.remote import HostAction
from ..plugin_utils._fleet.settings import Settings
from ..plugin_utils._kubernetes.api import Api, credentials
from ..plugin_utils._topology import cluster, slurm_site
from ..plugin_utils._topology.inputs import graph_in


class ActionModule(HostAction):
    options = {
        "folder": {"type": "path", "required": True},
        "scheduler": {"type": "str", "required": True, "choices": ["slurm", "volcano", "kueue"]},
        "timeout": {"type": "int", "default": 300},
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        settings, scheduler = self.settings(task_vars, ("topology",)), arguments["scheduler"]
        if scheduler == "slurm":
            return self._install_slurm(arguments["folder"], arguments["timeout"], settings, task_vars)
        api = Api(credentials(settings, self.environment()), self.is_check)
        path = Path(arguments["folder"], f"{scheduler}.yaml")
        try:
            wanted = list(yaml.safe_load_all(read_on_controller(path)))
        except yaml.YAMLError as error:
            raise Refusal(f"{path} is damaged ({excerpt(str(error))}); run the role topology again") from None
        diffs = cluster.install(api, scheduler, wanted)
        return {"changed": bool(diffs), "diff": diffs}

    def _install_slurm(self, folder: str, timeout: int, settings: Settings, task_vars: Untyped) -> Untyped:
        head = settings["npufleet_slurm_host"]
        place = {
            "root": task_vars["hostvars"][head].get("npufleet_root") or "/",
            "timeout": timeout,
            "folder": settings["topology_slurm_dir"],
        }
        graph = graph_in(folder)
        try:
            read_gres = "gres.conf" in settings["topology_install"]
            site = cast(Site, self.call("slurm_files", {**place, "read_gres": read_gres}, task_vars))
            texts, warnings = slurm_site.files(graph, site, settings)
            for name, text in texts.items():
                write_on_controller(Path(folder, name), text)
            return {**self.call("slurm_files", {**place, "files": texts}, task_vars), "warnings": warnings}
        except Refusal as error:
            raise Refusal(f"Slurm on {head}: {error}") from None
