"""What the controller-side modules share."""

from __future__ import annotations

import gc
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from ansible import constants
from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.plugins.action import ActionBase

from ...module_utils._host.errors import Facts
from .host import Host, plain
from .settings import HOST_ROLES, read_settings, refuse_near_misses
from .typed_values import SettingsError

HOSTS_OPTION = {"hosts": {"type": "list", "elements": "str", "required": True}}
_IGNORED = "npufleet_ignore_variables"


class ControllerAction(ActionBase):
    """The pure code refuses with a ValueError, whose message is fit for the operator."""

    _requires_connection = False
    options: ClassVar[Facts] = {}

    def work(self, arguments: Facts, task_vars: Facts) -> Facts:
        raise NotImplementedError

    def run(self, tmp: Any = None, task_vars: Facts | None = None) -> Facts:
        super().run(tmp, task_vars)
        # The worker ends with this task, and the collector would keep walking a fleet's facts and copying their pages.
        gc.set_threshold(1_000_000)
        __, arguments = self.validate_argument_spec(self.options)
        try:
            return {"changed": False, **self.work(plain(arguments), task_vars or {})}
        except ValueError as error:
            return {"changed": False, "failed": True, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def settings(self, task_vars: Facts, roles: tuple[str, ...] = HOST_ROLES, overrides: Facts | None = None) -> Facts:
        try:
            self.refuse_near_misses(task_vars, roles)
            return read_settings(self._templar, task_vars, roles, overrides)
        except SettingsError as error:
            raise SettingsError(f"a variable of this host is wrong: {error}") from None

    def some_settings(self, variables: Facts, names: Collection[str], roles: tuple[str, ...] = HOST_ROLES) -> Facts:
        return read_settings(self._templar, variables, roles, None, names)

    def refuse_near_misses(self, variables: Facts, roles: tuple[str, ...]) -> None:
        def is_declared(name: str) -> bool:
            in_inventory = variables["hostvars"].raw_get(variables["inventory_hostname"])
            return any(name in place for place in (in_inventory, self._task.get_play().vars, self._task.get_vars()))

        refuse_near_misses(variables, roles, is_declared, lambda: self.some_settings(variables, [_IGNORED])[_IGNORED])

    def variables_of(self, names: list[str], task_vars: Facts) -> Iterator[tuple[str, Facts]]:
        """Each host's own, which the templar has until the next. A task for each host would cost far more."""
        manager, play = self._task.get_variable_manager(), self._task.get_play()
        # Given no lists of the play's hosts, Ansible would make them anew for each host.
        lists = {"_hosts": names[:1], "_hosts_all": names[:1]}
        for name in names:
            variables = manager.get_vars(play, manager._inventory.get_host(name), self._task, **lists)
            variables.update(
                {key: task_vars[key] for key in ("ansible_play_hosts", "ansible_play_hosts_all", "hostvars")}
            )
            self._templar.available_variables = variables
            yield name, variables
        self._templar.available_variables = task_vars

    def hosts_matching(self, pattern: str | list[str]) -> Collection[str]:
        """In the inventory's order, whatever --limit says."""
        if repr(pattern) not in self._matches:
            found = self._task.get_variable_manager()._inventory.get_hosts(
                pattern, ignore_limits=True, ignore_restrictions=True
            )
            self._matches[repr(pattern)] = dict.fromkeys(host.name for host in found)
        return self._matches[repr(pattern)]

    @cached_property
    def _matches(self) -> dict[str, Collection[str]]:
        return {}

    def hosts_with_settings(
        self, names: list[str], task_vars: Facts, roles: tuple[str, ...] = HOST_ROLES
    ) -> list[Host]:
        """Without facts."""
        hosts = []
        for name, variables in self.variables_of(names, task_vars):
            try:
                hosts.append(Host(name, self.settings(variables, roles)))
            except (SettingsError, AnsibleError) as error:
                hosts.append(Host(name, failure=str(error)))
        return hosts

    def environment(self) -> dict[str, str]:
        """As a module would get it: the controller's own, below the play's and the task's."""
        given: Facts = {}
        self._compute_environment_string(given)
        return {**os.environ, **{name: str(value) for name, value in given.items()}}


def load_hosts(names: list[str], task_vars: Facts, *extras: str, in_play_only: bool = True) -> list[Host]:
    """Only what this run has probed counts, so the fact cache is never read."""
    active = set(task_vars["ansible_play_hosts"] if in_play_only else names)
    hosts = []
    for name in dict.fromkeys(names):
        # Raw, because templating every fact of every host costs more than judging them.
        variables = task_vars["hostvars"].raw_get(name) if name in active else {}
        if "probe_node" in variables:
            hosts.append(Host.from_node({**variables["probe_node"], "name": name}))
            hosts[-1].converge_failures = plain(variables.get("__gate_converge_failures", []))
            hosts[-1].checks = plain(variables.get("__gate_checks"))
            hosts[-1].pings = plain(variables.get("__gate_pinged", {}).get("pings"))
        else:
            hosts.append(Host(name, failure="it is not in this play, left it after a failure, or was not probed"))
        hosts[-1].extras = {extra: plain(variables.get(extra, {})) for extra in extras}
    return hosts


def share_out(shares: Mapping[str, object]) -> str:
    """A folder with a JSON file for each host, since every host would walk the whole of a registered result."""
    folder = tempfile.mkdtemp(dir=constants.DEFAULT_LOCAL_TMP)
    for name, share in shares.items():
        Path(folder, hashlib.sha256(name.encode()).hexdigest()).write_text(json.dumps(share), encoding="utf-8")
    return str(folder)


def read_on_controller(path: Path, limit_mib: int = 256) -> str:
    try:
        if not path.exists():
            raise AnsibleActionFail(f"there is no file {path} on the controller")
        if not path.is_file() or path.stat().st_size > limit_mib << 20:
            raise AnsibleActionFail(f"{path} on the controller is not a file of at most {limit_mib} MiB")
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise AnsibleActionFail(f"cannot read {path} on the controller: {error.strerror}") from error


def write_on_controller(path: Path, text: str, mode: int | None = None) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".npufleet-", dir=path.parent) as folder:
            staged = Path(folder, path.name)
            staged.write_text(text, encoding="utf-8")
            if mode is not None:
                staged.chmod(mode)
            elif path.exists():
                shutil.copymode(path, staged)
            os.replace(staged, path)
    except OSError as error:
        raise AnsibleActionFail(f"cannot write {path} on the controller: {error.strerror}") from error
