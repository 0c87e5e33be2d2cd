"""Actions that run a module on their host. One such task costs a fraction of several in YAML."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from .._ansible.actions import OnHost
from .action import ControllerAction
from .settings import Settings


class HostAction(OnHost, ControllerAction):
    def call(self, module: str, arguments: Untyped, task_vars: Untyped, upload: Path | None = None) -> Untyped:
        """A short name is one of our modules. It gets the host's copy of `upload` as `src`."""
        given = {name: value for name, value in arguments.items() if value is not None}
        result = self.execute(module if "." in module else f"npufleet.ascend.{module}", given, task_vars, upload)
        if result.get("failed"):
            raise Refusal(result.get("msg", f"{module} failed"))
        result.pop("invocation", None)
        return result


def probe_question(settings: Settings, check_mode: bool) -> Untyped:
    """The options of node_facts."""
    return {
        **probe_options(settings),
        "query_tls": settings["probe_query_tls"] and not check_mode,
        "paths": [mount["host_path"] for mount in settings["cdi_extra_mounts"]],
    }


def probe_options(settings: Settings) -> Untyped:
    """What every module that runs the probes is given."""
    return {
        "root": settings["npufleet_root"],
        "source": settings["probe_source"],
        "health": settings["probe_health"],
        "timeout": settings["probe_timeout"],
        "concurrency": settings["probe_concurrency"],
        "tent_file": settings["transport_tent_file"],
        "ucx_prefix": settings["transport_ucx_prefix"],
    }
