# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from pathlib import Path

import yaml

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.errors import Refusal
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts
from ..plugin_utils._fleet.files import write_on_controller
from ..plugin_utils._fleet.settings import Settings
from ..plugin_utils._labels.keys import keys_by_host, topology_keys
from ..plugin_utils._topology import blocks, picture, resources, slurm
from ..plugin_utils._topology.build import READ, SEEN, build_graph
from ..plugin_utils._topology.graph import FILE
from ..plugin_utils._topology.inputs import sources_in

_KEY_VARIABLES = ("node_labels_target", "node_labels_presets", "node_labels_keys")


class ActionModule(ControllerAction):
    options = HOSTS_OPTION

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        settings = self.settings(task_vars, ("gate", "topology", "node_labels"))
        in_play = set(task_vars["ansible_play_hosts_all"])
        hosts = load_hosts([name for name in arguments["hosts"] if name in in_play], task_vars, READ, SEEN)
        graph = build_graph(hosts, sources_in(settings, task_vars, arguments["hosts"], hosts, self.environment()))
        probed = [host.name for host in hosts if host.name in graph.hosts and not host.failure]
        keys = topology_keys(
            keys_by_host(self._labelled(probed, task_vars) or {task_vars["inventory_hostname"]: settings})
        )
        files = {
            FILE: graph.text(),
            "topology.html": picture.page_text(graph),
            "volcano.yaml": yaml.safe_dump_all(resources.hypernodes(graph), sort_keys=False),
            "kueue.yaml": yaml.safe_dump_all(resources.kueue_topologies(graph, keys), sort_keys=False),
            **slurm.files(graph, settings["topology_slurm_plugin"], settings["topology_block_sizes"]),
        }
        folder = Path(settings["npufleet_report_dir"], "partial" if graph.partial else "").absolute()
        for name, text in files.items():
            write_on_controller(folder / name, text)
        layout = blocks.layout(graph, settings["topology_block_sizes"])
        return {
            "folder": str(folder),
            "partial": graph.partial,
            "summary": picture.summary(graph, str(folder)),
            "warnings": [layout.warning] if layout and layout.warning else [],
        }

    def _labelled(self, names: list[str], task_vars: Untyped) -> dict[str, Settings]:
        """The hosts that get labels, with the variables that choose their keys."""
        settings = {}
        for name, variables in self.variables_of(names, task_vars):
            try:
                settings[name] = self.some_settings(variables, _KEY_VARIABLES, ("node_labels",))
            except Refusal as error:
                raise Refusal(f"{name}: {error}") from None
        return {name: own for name, own in settings.items() if own["node_labels_target"] != "none"}
