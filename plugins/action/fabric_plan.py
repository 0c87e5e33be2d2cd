# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._fabric.ping_plan import plan_pings
from ..plugin_utils._fabric.ports import pingable_ends
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts, share_out


class ActionModule(ControllerAction):
    options = HOSTS_OPTION

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        hosts = load_hosts(arguments["hosts"], task_vars)
        pairs = plan_pings(
            pingable_ends(host for host in hosts if not host.failure and host.settings["gate_ping"])
        ).pairs
        shares: dict[str, list[dict[str, object]]] = {host.name: [] for host in hosts}
        for source, target in pairs:
            shares[source.host].append({"physical_id": source.physical_id, "address": target.address})
        return {"folder": share_out(shares), "count": len(pairs)}
