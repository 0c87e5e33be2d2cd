"""The private and undocumented parts of Ansible that actions and filters need."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.vars.plugins import get_vars_from_inventory_sources

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from .command_line import extra_layers

# In a result, this makes the default callback print it without -v.
ALWAYS_SHOWN = {"_ansible_verbose_always": True}
_OF_THE_PLAY = ("ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch", "hostvars")


class UnreachableError(Refusal):
    """A lost connection. It fails the task and so reaches `rescue`, which an unreachable host would skip."""


def run_folder() -> Path:
    """Returns a folder on the controller that Ansible removes when the run ends."""
    return Path(constants.DEFAULT_LOCAL_TMP)


class CoreAction(ActionBase):
    # Of the task's host, or within `as_host` of another.
    variables: Untyped

    def start(self, task_vars: Untyped) -> None:
        ActionBase.run(self, None, task_vars)
        self.variables = task_vars

    @property
    def arguments(self) -> Untyped:
        return dict(self._task.args)

    @property
    def is_check(self) -> bool:
        return bool(self._task.check_mode)

    @property
    def wants_diff(self) -> bool:
        return bool(self._task.diff)

    @property
    def extra_variables(self) -> Collection[str]:
        """The names of the variables from -e, a survey or a job template."""
        return frozenset(self._task.get_variable_manager().extra_vars)

    @property
    def inventory_files(self) -> list[str]:
        """The inventory's sources, with each file of a folder."""
        return list(filter(None, self._task.get_variable_manager()._inventory._inventory.processed_sources))

    def templated(self, value: object) -> Any:
        try:
            return self._templar.template(value)
        except AnsibleError as error:
            raise Refusal(str(error)) from None

    def raw_variables(self, host: str) -> Untyped:
        """Returns a host's variables and facts, untemplated and without the play's."""
        variables: Untyped = self.variables["hostvars"].raw_get(host)
        return variables

    def is_declared(self, name: str) -> bool:
        """Returns false for a variable that only a role's defaults have."""
        in_inventory = self.raw_variables(self.variables["inventory_hostname"])
        return any(name in place for place in (in_inventory, self._task.get_play().vars, self._task.get_vars()))

    def is_role_default(self, name: str) -> bool:
        """Returns whether the variable's value is the very object that a role's defaults hold.

        Unlike `is_declared`, it costs nothing for a host. A flag or a number that equals the default also counts.
        """
        return any(name in defaults and defaults[name] is self.variables[name] for defaults in self._role_defaults)

    @cached_property
    def _role_defaults(self) -> list[Untyped]:
        roles = filter(None, (*self._task.get_play().roles, *(self._task.get_dep_chain() or ()), self._task._role))
        return [role.get_default_vars() for role in roles]

    def declarations(self, name: str) -> Iterator[tuple[str, object]]:
        """Returns each place that gives the host this variable, also one that another hides, with its value."""
        host_name = self.variables["inventory_hostname"]
        manager, play = self._task.get_variable_manager(), self._task.get_play()
        host, extra = manager._inventory.get_host(host_name), manager._extra_vars
        places = [("-e", values) for values in extra_layers()]
        folders = [*manager._inventory._sources, *self._task.get_search_path()]
        for owner in (*host.get_groups(), host):
            place = "the host's own variables" if owner is host else f"the group {owner.name}"
            places.append((place, owner.vars))
            places += (
                (place, get_vars_from_inventory_sources(self._loader, [one], [owner], "task")) for one in folders
            )
        places += ((f"the role {role.get_name()}", role.get_default_vars()) for role in play.roles)
        # Only Ansible's own merge reads vars_files, and knows what tasks have set.
        manager._extra_vars = {key: value for key, value in extra.items() if key != name}
        try:
            below = manager.get_vars(play, host, self._task, _hosts=[host_name], _hosts_all=[host_name])
        finally:
            manager._extra_vars = extra
        places += [("the play", play.get_vars()), ("the play", below)]
        return ((place, values[name]) for place, values in places if name in values)

    @contextmanager
    def as_host(self, name: str) -> Iterator[None]:
        """Makes `variables` and `templated` those that this task would have on another host, for one block."""
        manager, play, own = self._task.get_variable_manager(), self._task.get_play(), self.variables
        # Given no lists of the play's hosts, Ansible would make them anew for each host.
        other = manager.get_vars(play, manager._inventory.get_host(name), self._task, _hosts=[name], _hosts_all=[name])
        other.update({key: own[key] for key in _OF_THE_PLAY})
        self.variables = self._templar.available_variables = other
        try:
            yield
        finally:
            self.variables = self._templar.available_variables = own

    def hosts_matching(self, pattern: str | list[str] | None = None) -> Collection[str]:
        """Returns the hosts of a pattern, by default the play's own, in the inventory's order and despite --limit."""
        if repr(pattern) not in self._matches:
            inventory, asked = self._task.get_variable_manager()._inventory, pattern or self._task.get_play().hosts
            found = inventory.get_hosts(asked, ignore_limits=True, ignore_restrictions=True)
            self._matches[repr(pattern)] = dict.fromkeys(host.name for host in found)
        return self._matches[repr(pattern)]

    @cached_property
    def _matches(self) -> dict[str, Collection[str]]:
        return {}

    def environment(self) -> dict[str, str]:
        """Returns the controller's environment, overlaid with the play's and the task's."""
        given: Untyped = {}
        self._compute_environment_string(given)
        return {**os.environ, **{name: str(value) for name, value in given.items()}}

    def has_module(self, name: str) -> bool:
        return bool(self._shared_loader_obj.module_loader.find_plugin_with_context(name).resolved)

    def execute(self, module: str, arguments: Untyped, upload: Path | None = None) -> Untyped:
        """Runs a module on the task's host. It gets the host's copy of `upload` as `src`."""
        try:
            uploaded = {"src": self._upload(upload)} if upload else {}
            result = self._execute_module(module, {**arguments, **uploaded}, task_vars=self.variables)
            self.clean_up()
        except AnsibleConnectionFailure as error:
            # Ansible would try to remove the folder later, and report the host as unreachable after all.
            self._connection._shell.tmpdir = None
            raise UnreachableError(f"unreachable: {error}".rstrip()) from None
        return dict(result)

    def reboot(self, message: str, seconds: int) -> str | None:
        """Reboots the host, and returns why that failed. A task of its own would wait for the other hosts."""
        task = self._task.copy()
        task.action, task.args = "ansible.builtin.reboot", {"msg": message, "reboot_timeout": seconds}
        loaders = self._shared_loader_obj
        action = loaders.action_loader.get(
            task.action, task, self._connection, self._play_context, self._loader, self._templar, loaders
        )
        try:
            result = action.run(task_vars=self.variables)
        except AnsibleError as error:
            return str(error)
        return None if result.get("rebooted") and not result.get("failed") else str(result.get("msg"))

    def _upload(self, path: Path) -> str:
        folder = self._connection._shell.tmpdir or self._make_tmp_path()
        copy = str(self._connection._shell.join_path(folder, "upload"))
        self._transfer_file(str(path), copy)
        self._fixup_perms2((folder, copy), execute=False)
        return copy

    def clean_up(self) -> None:
        self._remove_tmp_path(self._connection._shell.tmpdir)
