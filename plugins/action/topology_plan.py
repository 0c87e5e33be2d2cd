# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..module_utils._host.errors import Facts
from ..plugin_utils._fleet.action import HOSTS_OPTION, ControllerAction, load_hosts
from ..plugin_utils._topology.accelerator import NVIDIA_SMI
from ..plugin_utils._topology.inputs import accelerator_in
from ..plugin_utils._topology.providers import infiniband_ports


class ActionModule(ControllerAction):
    options = HOSTS_OPTION

    def work(self, arguments: Facts, task_vars: Facts) -> Facts:
        settings = self.settings(task_vars, ("topology",))
        provider, chosen = settings["topology_provider"], settings["topology_infiniband_hosts"]
        nvidia_smi = accelerator_in(settings, task_vars).source == NVIDIA_SMI
        sweeps = {}
        if provider == "infiniband" and not settings["topology_infiniband_files"]:
            for name in chosen or arguments["hosts"]:
                ports = infiniband_ports(load_hosts([name], task_vars)[0], settings["topology_infiniband_hcas"])
                if ports:
                    sweeps[name] = ports
                    if not chosen:
                        break
                elif chosen:
                    raise ValueError(
                        f"topology_infiniband_hosts: {name} was not probed, or has no active InfiniBand port"
                    )
        return {"lldp": provider == "ascend", "nvidia_smi": nvidia_smi, "sweeps": sweeps}
