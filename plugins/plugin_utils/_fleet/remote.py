"""Actions that run a module on their host. One such task costs a fraction of several in YAML."""

from __future__ import annotations

from ansible.errors import AnsibleConnectionFailure

from ...module_utils._host.errors import Facts
from .action import ControllerAction


class UnreachableError(ValueError):
    """As a failure it reaches `rescue`, which an unreachable host would skip."""


class HostAction(ControllerAction):
    _requires_connection = True

    def call(self, module: str, arguments: Facts, task_vars: Facts) -> Facts:
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            result = self._execute_module(f"npufleet.ascend.{module}", given, task_vars=task_vars)
        except AnsibleConnectionFailure as error:
            raise UnreachableError(f"unreachable: {error}") from None
        if result.get("failed"):
            raise ValueError(result.get("msg", f"{module} failed"))
        result.pop("invocation", None)
        return dict(result)
