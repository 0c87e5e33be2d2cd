"""What the controller-side modules share."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, ClassVar

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from ...module_utils._host.errors import Facts
from .host import Host, plain

HOSTS_OPTION = {"hosts": {"type": "list", "elements": "str", "required": True}}
MAX_FILE_BYTES = 256 * 1024 * 1024


class ControllerAction(ActionBase):
    _requires_connection = False
    options: ClassVar[Facts] = {}

    def work(self, arguments: Facts, task_vars: Facts) -> Facts:
        raise NotImplementedError

    def run(self, tmp: Any = None, task_vars: Facts | None = None) -> Facts:
        super().run(tmp, task_vars)
        _, arguments = self.validate_argument_spec(self.options)
        return {"changed": False, **self.work(plain(arguments), task_vars or {})}


def load_hosts(names: list[str], task_vars: Facts) -> list[Host]:
    """Only what this run has probed counts, so the fact cache is never read."""
    active = set(task_vars["ansible_play_hosts"])
    hosts = []
    for name in dict.fromkeys(names):
        # Raw, because templating every fact of every host costs more than judging them.
        variables = task_vars["hostvars"].raw_get(name) if name in active else {}
        if "probe_node" in variables:
            hosts.append(Host.from_node(variables["probe_node"]))
            hosts[-1].converge_failures = plain(variables.get("__gate_converge_failures", []))
            hosts[-1].checks = plain(variables.get("__gate_checks"))
            hosts[-1].pings = plain(variables.get("__gate_pinged", {}).get("pings"))
        else:
            hosts.append(Host(name, failure="it is not in this play, left it after a failure, or was not probed"))
    return hosts


def read_on_controller(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise AnsibleActionFail(f"{path} on the controller is not a file of at most 256 MiB")
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise AnsibleActionFail(f"cannot read {path} on the controller: {error.strerror}") from error


def write_on_controller(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".npufleet-", dir=path.parent) as folder:
            staged = Path(folder, path.name)
            staged.write_text(text, encoding="utf-8")
            if path.exists():
                shutil.copymode(path, staged)
            os.replace(staged, path)
    except OSError as error:
        raise AnsibleActionFail(f"cannot write {path} on the controller: {error.strerror}") from error
