"""What the actions that work on a host's driver share."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import cast

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from .._fleet.host import Host
from .._fleet.remote import HostAction
from .._fleet.settings import Settings
from .package import Package
from .steps import Steps


class DriverAction(HostAction):
    def probed_host(self, task_vars: Untyped) -> Host:
        """With the variables of the role driver among its settings."""
        host = Host.from_node(task_vars["probe_node"])
        if host.failure:
            raise Refusal(host.failure)
        own = self.settings(task_vars, ("driver",), host.settings["from_target"])
        host.settings.update(cast(Settings, {name: value for name, value in own.items() if name.startswith("driver_")}))
        return host

    def steps(self, task_vars: Untyped, host: Host, packages: Sequence[Package], label: str | None = None) -> Steps:
        label = ", ".join(filter(None, (label, host.name)))
        return Steps(partial(self.call, task_vars=task_vars), host, packages, label, self.is_check)
