# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from dataclasses import replace
from datetime import datetime, timezone
from typing import cast

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.errors import Refusal
from ..plugin_utils._ansible.actions import raw_variables
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts, share_out
from ..plugin_utils._fleet.folding import folded
from ..plugin_utils._fleet.host import Host, plain
from ..plugin_utils._fleet.settings import ALL_ROLES, options, read_settings
from ..plugin_utils._incidents import ledger
from ..plugin_utils._kubernetes.api import Api, credentials
from ..plugin_utils._labels.fleet import label_nodes
from ..plugin_utils._labels.plan import LabelSettings, Verdicts, plan
from ..plugin_utils._report.document import Run
from ..plugin_utils._topology.inputs import graph_in

_VARIABLES = {
    *options(("node_labels",)),
    *("npufleet_root", "npufleet_kubeconfig", "npufleet_kube_context", "topology_node_selector"),
    *("npufleet_node_name", "set_hostname", "topology_instance", "topology_region"),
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

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        # A blocked host that has since left the play must lose its pass too.
        gone = set(task_vars["ansible_play_hosts_all"]) - set(task_vars["ansible_play_hosts"])
        hosts = load_hosts([*arguments["hosts"], *(name for name in arguments["blocked"] if name in gone)], task_vars)
        settings = self._own_settings(hosts, task_vars)
        graph = graph_in(arguments["topology"]) if arguments["topology"] else None
        run = Run(inventory=plain(task_vars["groups"]["all"]), extra_variables=self.extra_variables)
        if arguments["in_roll"] and (probed := next((host for host in hosts if host.settings), None)):
            run = replace(run, ledger=ledger.read(ledger.folder_of(probed.settings)))
        verdicts = Verdicts(arguments["passed"], arguments["blocked"], arguments["coverage"], run)
        found = plan(hosts, settings, graph, verdicts, datetime.now(timezone.utc))

        result: Untyped = {"summary": []}
        if found.shared:
            api = Api(credentials(found.shared, self.environment()), self.is_check)
            result = label_nodes(api, found.identities, found.wanted, found.shared, settings)
        result["summary"] += found.notes
        unreachable = (
            it for it in found.unending if raw_variables(task_vars, it).get("probe_node", {}).get("unreachable")
        )
        result["stale"] = folded([*unreachable, *found.unread], 8)
        if found.shares:
            result["folder"] = share_out({host.name: found.shares.get(host.name, {}) for host in hosts})
        return result

    def _own_settings(self, hosts: list[Host], task_vars: Untyped) -> dict[str, LabelSettings]:
        """A host that was not probed is left out if its variables cannot be read, as they may need facts."""
        by_name, settings = {host.name: host for host in hosts}, {}
        for name, variables in self.variables_of(list(by_name), task_vars):
            try:
                settings[name] = self._settings_of(by_name[name], variables)
            except Refusal as error:
                if not by_name[name].failure:
                    raise Refusal(f"{name}: {error}") from None
        return settings

    def _settings_of(self, host: Host, variables: Untyped) -> LabelSettings:
        from_target = host.settings.get("from_target") or {}
        self.refuse_mistakes(variables, ("node_labels",))
        own = dict(read_settings(self.templated, variables, ALL_ROLES, from_target, _VARIABLES))
        is_labelled = not host.failure and own["node_labels_target"] != "none"
        if is_labelled and (key := "node_labels_extra") in variables:
            try:
                own[key] = from_target[key] if key in from_target else plain(self.templated(variables[key]))
            except Refusal as error:
                raise Refusal(f"{key}: {error}") from None
        return cast(LabelSettings, own)
