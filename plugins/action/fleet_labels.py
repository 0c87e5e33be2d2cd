# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from pathlib import Path

from ansible.errors import AnsibleError

from ..module_utils._host.errors import Facts
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts, read_on_controller, share_out
from ..plugin_utils._fleet.host import Host, plain
from ..plugin_utils._fleet.identity import identity_of
from ..plugin_utils._kubernetes.api import Api, credentials
from ..plugin_utils._labels import nfd
from ..plugin_utils._labels.fleet import label_nodes
from ..plugin_utils._labels.keys import label_keys
from ..plugin_utils._labels.values import wanted_labels
from ..plugin_utils._topology.graph import Graph

_NAMES = ("npufleet_node_name", "set_hostname", "topology_instance", "topology_region")
_EXTRA = "node_labels_extra"


class ActionModule(ControllerAction):
    options = {
        **HOSTS_OPTION,
        "topology": {"type": "path"},
        "passed": {"type": "list", "elements": "str", "default": []},
        "blocked": {"type": "list", "elements": "str", "default": []},
        "in_roll": {"type": "bool", "default": False},
    }

    def work(self, arguments: Facts, task_vars: Facts) -> Facts:
        from_target = plain(task_vars.get("probe_node", {}).get("settings", {}).get("from_target"))
        settings = self.settings(task_vars, ("topology", "node_labels"), from_target if arguments["in_roll"] else None)
        if settings["node_labels_target"] == "none":
            return {"summary": []}
        keys, folder = label_keys(settings), arguments["topology"]
        graph = Graph.from_text(read_on_controller(Path(folder, "topology.json"))) if folder else None
        verdicts = {**dict.fromkeys(arguments["passed"], True), **dict.fromkeys(arguments["blocked"], False)}
        hosts = load_hosts(arguments["hosts"], task_vars)
        own = self._own_variables([host for host in hosts if not host.failure], task_vars)
        wanted = {
            host.name: wanted_labels(host, keys, own[host.name].get(_EXTRA, {}), graph, verdicts.get(host.name))
            for host in hosts
            if not host.failure
        }
        if settings["node_labels_target"] == "nfd":
            if settings["node_labels_taint"]:
                raise ValueError("node_labels_taint needs the API, and node_labels_target is nfd")
            return {"folder": share_out({name: nfd.files(name, labels) for name, labels in wanted.items()})}

        api = Api(credentials(settings, self.environment()), self._task.check_mode)
        result = label_nodes(api, [identity_of(host, own.get(host.name, {})) for host in hosts], wanted, settings)
        return {key: value for key, value in result.items() if key != "diff" or self._task.diff}

    def _own_variables(self, hosts: list[Host], task_vars: Facts) -> dict[str, Facts]:
        own = {host.name: dict(host.settings.get("from_target") or {}) for host in hosts}
        for name, variables in self.variables_of(list(own), task_vars):
            for key in (key for key in (*_NAMES, _EXTRA) if key in variables and key not in own[name]):
                try:
                    value = plain(self._templar.template(variables[key]))
                except AnsibleError as error:
                    raise ValueError(f"{name}: {key}: {error}") from None
                own[name][key] = str(value) if value and key in _NAMES else value
        return own
