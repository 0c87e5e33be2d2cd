# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts
from ..plugin_utils._topology.accelerator import NVIDIA_SMI
from ..plugin_utils._topology.build import READ
from ..plugin_utils._topology.inputs import accelerator_in, sweeps_of


class ActionModule(ControllerAction):
    options = HOSTS_OPTION

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        settings = self.settings(task_vars, ("topology",))
        provider = settings["topology_provider"]
        hosts = load_hosts(arguments["hosts"], task_vars, READ) if provider == "infiniband" else []
        return {
            "lldp": provider == "ascend",
            "nvidia_smi": accelerator_in(settings).source == NVIDIA_SMI,
            "sweeps": sweeps_of(hosts, settings),
        }
