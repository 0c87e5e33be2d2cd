# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from datetime import datetime, timezone
from pathlib import Path

from ..module_utils._host.errors import Facts, Refusal
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts, read_on_controller, share_out
from ..plugin_utils._fleet.host import Host, plain
from ..plugin_utils._fleet.settings import ALL_ROLES, options, read_settings
from ..plugin_utils._kubernetes.api import Api, credentials
from ..plugin_utils._labels.fleet import label_nodes
from ..plugin_utils._labels.plan import CHECKS, EXTRA, Verdicts, plan
from ..plugin_utils._topology.graph import Graph

_VARIABLES = {
    *options(("node_labels",)),
    *("npufleet_root", "npufleet_kubeconfig", "npufleet_kube_context", "topology_node_selector"),
    *("npufleet_node_name", "set_hostname", "topology_instance", "topology_region", "gate_rules", "gate_skip_rules"),
}


class ActionModule(ControllerAction):
    options = {
        **HOSTS_OPTION,
        "topology": {"type": "path"},
        "passed": {"type": "list", "elements": "str", "default": []},
        "blocked": {"type": "list", "elements": "str", "default": []},
        "coverage": {"type": "list", "elements": "dict", "default": []},
        "in_roll": {"type": "bool", "default": False},
    }

    def work(self, arguments: Facts, task_vars: Facts) -> Facts:
        # A blocked host that has since left the play must lose its pass too.
        gone = set(task_vars["ansible_play_hosts_all"]) - set(task_vars["ansible_play_hosts"])
        hosts = load_hosts([*arguments["hosts"], *(name for name in arguments["blocked"] if name in gone)], task_vars)
        settings = self._own_settings(hosts, task_vars)
        folder, extra_variables = arguments["topology"], self._task.get_variable_manager().extra_vars
        graph = Graph.from_text(read_on_controller(Path(folder, "topology.json"))) if folder else None
        verdicts = Verdicts(arguments["passed"], arguments["blocked"], arguments["coverage"], extra_variables)
        found = plan(hosts, settings, graph, verdicts, datetime.now(timezone.utc))

        result: Facts = {"summary": []}
        if found.identities:
            api = Api(credentials(found.shared, self.environment()), self.is_check)
            result = label_nodes(api, found.identities, found.wanted, found.shared, settings)
        result["summary"] += found.notes
        if found.shares:
            result["folder"] = share_out({host.name: found.shares.get(host.name, {}) for host in hosts})
        return result

    def _own_settings(self, hosts: list[Host], task_vars: Facts) -> dict[str, Facts]:
        """A host that was not probed is left out if its variables cannot be read, as they may need facts."""
        by_name, settings = {host.name: host for host in hosts}, {}
        for name, variables in self.variables_of(list(by_name), task_vars):
            try:
                settings[name] = self._settings_of(by_name[name], variables)
            except Refusal as error:
                if not by_name[name].failure:
                    raise Refusal(f"{name}: {error}") from None
        return settings

    def _settings_of(self, host: Host, variables: Facts) -> Facts:
        from_target = host.settings.get("from_target") or {}
        self.refuse_near_misses(variables, ("node_labels",))
        own = dict(read_settings(self._templar, variables, ALL_ROLES, from_target, _VARIABLES))
        if host.failure or own["node_labels_target"] == "none":
            return own
        for key in (key for key in (EXTRA, CHECKS) if key in variables):
            try:
                own[key] = from_target[key] if key in from_target else plain(self.templated(variables[key]))
            except Refusal as error:
                # The gate has blocked a host whose checks cannot be read.
                if key == EXTRA:
                    raise Refusal(f"{key}: {error}") from None
        return own
