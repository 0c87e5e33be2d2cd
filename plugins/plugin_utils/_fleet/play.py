"""What a step can ask of the play that runs it: its hosts, their variables, and modules on the task's host."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from .._ansible.actions import CoreAction
from .host import plain
from .mistakes import refuse_hiding_blanks, refuse_near_misses
from .settings import Kind, ProbeBasics, read_settings

T = TypeVar("T")
_OUTPUT_END = 300


def _failure(module: str, result: Untyped) -> str:
    """Returns why a module failed. For one that crashed, `msg` is generic, and the cause ends one of its outputs."""
    outputs = (" ".join(str(result.get(key) or "").split()) for key in ("module_stdout", "module_stderr"))
    return "; ".join([str(result.get("msg", f"{module} failed")), *(text[-_OUTPUT_END:] for text in outputs if text)])


class Play(CoreAction):
    @property
    def host_name(self) -> str:
        return str(self.variables["inventory_hostname"])

    @cached_property
    def hosts(self) -> list[str]:
        """The play's hosts, with those that have failed."""
        return list(plain(self.variables["ansible_play_hosts_all"]))

    @cached_property
    def live_hosts(self) -> list[str]:
        """The play's hosts that have not failed."""
        return list(plain(self.variables["ansible_play_hosts"]))

    @cached_property
    def batch(self) -> list[str]:
        """The live hosts of this batch of `serial`."""
        return list(plain(self.variables["ansible_play_batch"]))

    @cached_property
    def inventory(self) -> list[str]:
        return list(plain(self.variables["groups"]["all"]))

    @cached_property
    def outside(self) -> list[str]:
        """The inventory's hosts that the play lacks, whether by --limit or by its own pattern."""
        in_play = set(self.hosts)
        return [name for name in self.inventory if name not in in_play]

    def chosen(self, variable: str, patterns: list[str]) -> list[str]:
        """Returns the play's hosts that a variable's patterns match. Each pattern must match one."""
        for pattern in patterns:
            if not pattern.startswith("!") and set(self.hosts).isdisjoint(self.hosts_matching(pattern.lstrip("&"))):
                raise Refusal(f"{variable}: {pattern!r} matches no host of this play")
        matching = self.hosts_matching(patterns) if patterns else ()
        return [name for name in self.hosts if name in matching]

    def read(self, kind: type[Kind], overrides: Untyped | None = None) -> Kind:
        """Returns exactly the variables that `kind` declares, checked and converted by their specs."""
        return read_settings(self.templated, self.variables, kind, overrides, self.is_role_default)

    def read_checked(self, kind: type[Kind], roles: tuple[str, ...], overrides: Untyped | None = None) -> Kind:
        """Like `read`, but it first refuses mistakes in the variables of these roles."""
        try:
            self.refuse_mistakes(roles)
            return self.read(kind, overrides)
        except Refusal as error:
            raise Refusal(f"a variable of this host is wrong: {error}") from None

    def refuse_mistakes(self, roles: tuple[str, ...]) -> None:
        refuse_near_misses(
            self.variables, roles, self.is_declared, lambda: self.read(ProbeBasics)["npufleet_ignore_variables"]
        )
        refuse_hiding_blanks(self.variables, roles, self.templated, self.declarations)

    def each(self, names: Iterable[str], read: Callable[[], T]) -> dict[str, T]:
        """Calls `read` with each host's own variables in place. A task for each host would cost far more."""
        found = {}
        for name in names:
            with self.as_host(name):
                try:
                    found[name] = read()
                except Refusal as error:
                    raise Refusal(f"{name}: {error}") from None
        return found

    def preflight(self, kind: type[Kind], roles: tuple[str, ...]) -> dict[str, Kind]:
        """Returns `read_early` of each host of the play."""
        return self.each(self.hosts, lambda: self.read_early(kind, roles))

    def read_early(self, kind: type[Kind], roles: tuple[str, ...]) -> Kind:
        """Like `read`, but it first refuses those mistakes that must stop a run before any host is contacted."""
        self.refuse_mistakes(roles)
        pattern = self.variables.get("npufleet_hosts")
        if pattern and self.host_name not in self.hosts_matching(self.templated(pattern)):
            raise Refusal(
                f"npufleet_hosts is {pattern}, which leaves this host out."
                " Give it with -e, since a play cannot read it from the inventory"
            )
        return self.read(kind)

    def root_of(self, name: str) -> str:
        """Returns the npufleet_root of a host to which the task is delegated."""
        return str(self.variables["hostvars"][name].get("npufleet_root") or "/")

    def call(self, module: str, arguments: Untyped, upload: Path | None = None) -> Untyped:
        """Runs a module on the task's host. A short name is one of ours. It gets a copy of `upload` as `src`."""
        given = {name: value for name, value in arguments.items() if value is not None}
        result = self.execute(module if "." in module else f"npufleet.ascend.{module}", given, upload)
        if result.get("failed"):
            raise Refusal(_failure(module, result))
        result.pop("invocation", None)
        return result

    def call_in_root(self, module: str, arguments: Untyped, upload: Path | None = None) -> Untyped:
        """Like `call`, below the host's own npufleet_root."""
        return self.call(module, {"root": self.read(ProbeBasics)["npufleet_root"], **arguments}, upload)
