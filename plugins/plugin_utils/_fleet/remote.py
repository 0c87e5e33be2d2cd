"""Actions that run a module on their host. One such task costs a fraction of several in YAML."""

from __future__ import annotations

from pathlib import Path

from ansible.errors import AnsibleConnectionFailure

from ...module_utils._host.errors import Facts
from .action import ControllerAction


class UnreachableError(ValueError):
    """As a failure it reaches `rescue`, which an unreachable host would skip."""


class HostAction(ControllerAction):
    _requires_connection = True

    def call(self, module: str, arguments: Facts, task_vars: Facts, upload: Path | None = None) -> Facts:
        """A short name is one of our modules. It gets the host's copy of `upload` as `src`."""
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            if upload:
                given["src"] = self._upload(upload)
            name = module if "." in module else f"npufleet.ascend.{module}"
            result = self._execute_module(name, given, task_vars=task_vars)
            self._remove_tmp_path(self._connection._shell.tmpdir)
        except AnsibleConnectionFailure as error:
            # Ansible would try to remove the folder later, and report the host as unreachable after all.
            self._connection._shell.tmpdir = None
            raise UnreachableError(f"unreachable: {error}") from None
        if result.get("failed"):
            raise ValueError(result.get("msg", f"{module} failed"))
        result.pop("invocation", None)
        return dict(result)

    def _upload(self, path: Path) -> str:
        folder = self._connection._shell.tmpdir or self._make_tmp_path()
        copy = str(self._connection._shell.join_path(folder, "upload"))
        self._transfer_file(str(path), copy)
        self._fixup_perms2((folder, copy), execute=False)
        return copy


def probe_question(settings: Facts, check_mode: bool) -> Facts:
    """The options of node_facts."""
    return {
        **probe_options(settings),
        "query_tls": settings["probe_query_tls"] and not check_mode,
        "paths": [mount["host_path"] for mount in settings["cdi_extra_mounts"]],
    }


def probe_options(settings: Facts) -> Facts:
    """What every module that runs the probes is given."""
    return {
        "root": settings["npufleet_root"],
        "source": settings["probe_source"],
        "timeout": settings["probe_timeout"],
        "concurrency": settings["probe_concurrency"],
        "tent_file": settings["transport_tent_file"],
        "ucx_prefix": settings["transport_ucx_prefix"],
    }
