# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from pathlib import Path

import yaml

from ..module_utils._host.errors import Facts
from ..plugin_utils._fleet.action import read_on_controller, write_on_controller
from ..plugin_utils._fleet.remote import HostAction
from ..plugin_utils._fleet.settings import Settings
from ..plugin_utils._kubernetes.api import Api, credentials
from ..plugin_utils._topology import cluster, slurm_site
from ..plugin_utils._topology.graph import Graph


class ActionModule(HostAction):
    options = {
        "folder": {"type": "path", "required": True},
        "scheduler": {"type": "str", "required": True, "choices": ["slurm", "volcano", "kueue"]},
        "timeout": {"type": "int", "default": 300},
    }

    def work(self, arguments: Facts, task_vars: Facts) -> Facts:
        settings, scheduler = self.settings(task_vars, ("topology",)), arguments["scheduler"]
        if scheduler == "slurm":
            return self._install_slurm(Path(arguments["folder"]), arguments["timeout"], settings, task_vars)
        api = Api(credentials(settings, self.environment()), self._task.check_mode)
        wanted = yaml.safe_load_all(read_on_controller(Path(arguments["folder"], f"{scheduler}.yaml")))
        diffs = cluster.install(api, scheduler, list(wanted))
        return {"changed": bool(diffs), **({"diff": diffs} if self._task.diff else {})}

    def _install_slurm(self, folder: Path, timeout: int, settings: Settings, task_vars: Facts) -> Facts:
        head = settings["npufleet_slurm_host"]
        place = {
            "root": task_vars["hostvars"][head].get("npufleet_root") or "/",
            "timeout": timeout,
            "folder": settings["topology_slurm_dir"],
        }
        graph = Graph.from_text(read_on_controller(folder / "topology.json"))
        try:
            read_gres = "gres.conf" in settings["topology_install"]
            site = self.call("slurm_files", {**place, "read_gres": read_gres}, task_vars)
            texts, warnings = slurm_site.files(graph, site, settings)
            for name, text in texts.items():
                write_on_controller(folder / name, text)
            return {**self.call("slurm_files", {**place, "files": texts}, task_vars), "warnings": warnings}
        except ValueError as error:
            raise ValueError(f"Slurm on {head}: {error}") from None
