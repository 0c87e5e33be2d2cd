"""What the controller-side modules share."""

from __future__ import annotations

import gc
import hashlib
import json
import tempfile
import traceback
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, ClassVar

from ansible.errors import AnsibleError

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal, our_bug
from .._ansible.actions import CoreAction, raw_variables, run_folder
from .host import Host, plain
from .settings import HOST_ROLES, Settings, read_settings, refuse_hiding_blanks, refuse_near_misses

HOSTS_OPTION = {"hosts": {"type": "list", "elements": "str", "required": True}}


class ControllerAction(CoreAction):
    options: ClassVar[Untyped] = {}

    def work(self, arguments: Untyped, task_vars: Untyped) -> Mapping[str, object]:
        raise NotImplementedError

    def run(self, tmp: Any = None, task_vars: Untyped | None = None) -> Untyped:
        super().run(tmp, task_vars)
        # The worker ends with this task, and the collector would keep walking a fleet's facts and copying their pages.
        gc.set_threshold(1_000_000)
        __, arguments = self.validate_argument_spec(self.options)
        try:
            result = self.work(plain(arguments), task_vars or {})
        except Refusal as error:
            result = {"failed": True, "msg": str(error)}
        except AnsibleError:
            raise
        except Exception as error:  # noqa: BLE001
            result = {"failed": True, "msg": our_bug(error), "exception": traceback.format_exc()}
        finally:
            self.clean_up()
        return {"changed": False, **{key: result[key] for key in result if key != "diff" or self.wants_diff}}

    def settings(
        self, task_vars: Untyped, roles: tuple[str, ...] = HOST_ROLES, overrides: Untyped | None = None
    ) -> Settings:
        try:
            self.refuse_mistakes(task_vars, roles)
            return read_settings(self.templated, task_vars, roles, overrides)
        except Refusal as error:
            raise Refusal(f"a variable of this host is wrong: {error}") from None

    def some_settings(
        self, variables: Untyped, names: Collection[str], roles: tuple[str, ...] = HOST_ROLES
    ) -> Settings:
        return read_settings(self.templated, variables, roles, None, names)

    def refuse_mistakes(self, variables: Untyped, roles: tuple[str, ...]) -> None:
        refuse_near_misses(
            variables,
            roles,
            lambda name: self.is_declared(name, variables),
            lambda: self.some_settings(variables, ["npufleet_ignore_variables"])["npufleet_ignore_variables"],
        )
        refuse_hiding_blanks(
            variables, roles, self.templated, lambda name: self.declarations(name, variables["inventory_hostname"])
        )

    def hosts_with_settings(
        self, names: list[str], task_vars: Untyped, roles: tuple[str, ...] = HOST_ROLES
    ) -> list[Host]:
        """Without facts."""
        return [self.host_with_settings(*own, roles) for own in self.variables_of(names, task_vars)]

    def host_with_settings(self, name: str, variables: Untyped, roles: tuple[str, ...] = HOST_ROLES) -> Host:
        try:
            return Host(name, self.settings(variables, roles))
        except Refusal as error:
            return Host(name, failure=str(error))


def load_hosts(
    names: list[str],
    task_vars: Untyped,
    *extras: str,
    in_play_only: bool = True,
    trim: Callable[[Host], None] | None = None,
) -> list[Host]:
    """Only what this run has probed counts, so the fact cache is never read. `trim` drops facts to save memory."""
    active = set(task_vars["ansible_play_hosts"] if in_play_only else names)
    hosts: list[Host] = []
    # The last host of each generation.
    models: dict[str | None, Host] = {}
    for name in dict.fromkeys(names):
        variables = raw_variables(task_vars, name) if name in active else {}
        if "probe_node" in variables:
            host = Host.from_node({**variables["probe_node"], "name": name})
            if trim:
                trim(host)
            kind = host.npu.get("generation")
            host = models[kind] = host.sharing_with(models.get(kind, host))
            host.converge_failures = plain(variables.get("__gate_converge_failures", []))
            host.checks = plain(variables.get("__gate_checks"))
            host.pings = plain(variables.get("__gate_pinged", {}).get("pings"))
        else:
            host = Host(name, failure="it is not in this play, left it after a failure, or was not probed")
        host.extras = {extra: plain(variables.get(extra, {})) for extra in extras}
        hosts.append(host)
    return hosts


def outside_run(task_vars: Untyped) -> list[str]:
    """The inventory's hosts that the play lacks, whether by --limit or by its own pattern."""
    in_play = set(task_vars["ansible_play_hosts_all"])
    return [str(name) for name in task_vars["groups"]["all"] if name not in in_play]


def share_out(shares: Mapping[str, object]) -> str:
    """A folder with a JSON file for each host, since every host would walk the whole of a registered result."""
    folder = tempfile.mkdtemp(dir=run_folder())
    for name, share in shares.items():
        Path(folder, hashlib.sha256(name.encode()).hexdigest()).write_text(json.dumps(share), encoding="utf-8")
    return str(folder)
