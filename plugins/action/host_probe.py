# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ansible.errors import AnsibleError

from ..module_utils._host.errors import Facts
from ..plugin_utils._fleet.remote import HostAction, UnreachableError


class ActionModule(HostAction):
    options = {"by_generation": {"type": "dict", "default": {}}, "set_facts": {"type": "bool", "default": False}}

    def work(self, arguments: Facts, task_vars: Facts) -> Facts:
        name = task_vars["inventory_hostname"]
        try:
            settings = self.settings(task_vars)
            asked = self._question(settings)
            result = self.call("node_facts", asked, task_vars)
            overrides = arguments["by_generation"].get(result["ansible_facts"]["npufleet_npu"]["generation"])
            settings = self.settings(task_vars, overrides=overrides) if overrides else settings
            if self._question(settings) != asked:
                result = self.call("node_facts", self._question(settings), task_vars)
        except (ValueError, AnsibleError) as error:
            status = "unreachable" if isinstance(error, UnreachableError) else "failed"
            return {"name": name, "failure": str(error), "msg": str(error), status: True}
        found = result["ansible_facts"]
        facts = {key: value for key, value in found.items() if key.startswith("npufleet_")}
        # Ansible copies a host's facts for each of its later tasks. The rest is its own, such as the interpreter.
        kept = {key: value for key, value in found.items() if arguments["set_facts"] or key not in facts}
        return {**result, "ansible_facts": kept, "name": name, "settings": settings, "facts": facts}

    def _question(self, settings: Facts) -> Facts:
        return {
            "root": settings["npufleet_root"],
            "source": settings["probe_source"],
            "timeout": settings["probe_timeout"],
            "concurrency": settings["probe_concurrency"],
            "query_tls": settings["probe_query_tls"] and not self._task.check_mode,
            "paths": [mount["host_path"] for mount in settings["cdi_extra_mounts"]],
            "tent_file": settings["transport_tent_file"],
            "ucx_prefix": settings["transport_ucx_prefix"],
        }
