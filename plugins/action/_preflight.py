# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timezone
from typing import cast

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.errors import Refusal
from ..plugin_utils._fleet import declared_hosts
from ..plugin_utils._fleet.action import ControllerAction
from ..plugin_utils._fleet.settings import ALL_ROLES, Settings, agreed
from ..plugin_utils._history.history import oldest_kept
from ..plugin_utils._incidents.ledger import folder_of
from ..plugin_utils._report.inputs import read_cabling_plan
from ..plugin_utils._report.job_log import read_log

_NAMES = {"type": "list", "elements": "str", "default": []}


class ActionModule(ControllerAction):
    options = {
        **dict.fromkeys(("roles", "shared", "own", "requests"), _NAMES),
        "live": {"type": "bool", "default": False},
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        names = {*arguments["shared"], *arguments["own"]}
        settings: dict[str, Mapping[str, object]] = {}
        is_asked, declared = False, []
        for host, variables in self.variables_of(list(task_vars["ansible_play_hosts_all"]), task_vars):
            try:
                self.refuse_mistakes(variables, tuple(arguments["roles"]))
                self._refuse_idle_pattern(host, variables)
                settings[host] = self.some_settings(variables, names, ALL_ROLES) if names else {}
            except Refusal as error:
                raise Refusal(f"{host}: {error}") from None
            if settings[host].get("gate_snapshots"):
                declared.append(self.host_with_settings(host, variables))
            is_asked |= any(variables.get(name) for name in arguments["requests"])
        # Hosts with the same values share one map.
        kinds = {id(own): own for own in settings.values()}.values()
        values = {name: list({repr(own[name]): own[name] for own in kinds}.values()) for name in arguments["own"]}
        for path in filter(None, values.get("gate_cabling_plan", ())):
            read_cabling_plan(str(path))
        shared = agreed(settings, arguments["shared"])
        if arguments["live"] and shared["gate_snapshots"]:
            raise Refusal("gate_snapshots is set, but this playbook judges the hosts as they are now; unset it")
        saved = declared_hosts.save(declared) if shared.get("gate_snapshots") else None
        found = {"settings": shared, "distinct": values, "requested": is_asked, "declared": saved}
        return {**found, "history": self._check_gate(cast(Settings, shared))} if "gate_history" in shared else found

    def _check_gate(self, shared: Settings) -> str:
        """Returns the folder of the history."""
        oldest_kept(datetime.now(timezone.utc), shared["gate_history_days"])
        if shared["gate_log"]:
            read_log(shared["gate_log"])
        if shared["gate_close"] and "gate_close" not in self.extra_variables:
            raise Refusal("gate_close would close incidents in every run. Give it with -e, and not in the inventory")
        if bool(shared["gate_close"]) != bool(shared["gate_close_reason"]):
            raise Refusal("gate_close and gate_close_reason need each other: name the incidents, and say why they end")
        return str(folder_of(shared))

    def _refuse_idle_pattern(self, host: str, variables: Untyped) -> None:
        """A play's pattern cannot read the inventory, so the run has taken more hosts than were meant."""
        pattern = variables.get("npufleet_hosts")
        if pattern and host not in self.hosts_matching(self.templated(pattern)):
            raise Refusal(
                f"npufleet_hosts is {pattern}, which leaves this host out."
                " Give it with -e, since a play cannot read it from the inventory"
            )
