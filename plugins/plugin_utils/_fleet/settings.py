"""Settings: each variable is read here, through the argument spec of its role.

A kind of settings is a TypedDict. Exactly the variables that it declares are read, so its type is always true.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Container, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypedDict, TypeVar, cast

from ansible.module_utils.common.yaml import yaml_load

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal, excerpt
from ...module_utils._npu.generations import BY_NAME
from .typed_values import is_blank, tidied, validated
from .variables import HostVariables
from .versions import release_of

# The roles that a host's state is judged by. Their settings travel with its facts.
HOST_ROLES = ("probe", "gate", "converge", "cdi", "hccn", "ranktable", "transport", "node_check")
ALL_ROLES = (
    *HOST_ROLES,
    "topology",
    "node_labels",
    "driver",
    "rollout",
    "burn_in",
    "repair",
    "diagnose",
    "fleet_report",
)
# Read as they are, because ascend-deployer defines them.
DEPLOYER_VARIABLES = (
    *("deviceip", "detectip", "gateways", "netmask", "bitmap", "dscp_tc", "common_network"),
    *("roce_port", "set_hostname"),
)
# Those of its inventory of 2023, which gave the addresses as `ip`.
_OLD_DEPLOYER_VARIABLES = ("ip", "detectip", "netmask", "mode", "action")
_FOREIGN_VARIABLES = ("ansible_host", "set_hostname")
# Left out unless they are set, since saved plans and incidents hold digests of the rails.
_LATER_RAIL_KEYS = ("step", "prefix_length", "policy_routes")
TEMPLATE = re.compile(r"\{[{%#]")

Kind = TypeVar("Kind", bound=Mapping[str, object])


class Settings(HostVariables):
    """The variables of HOST_ROLES."""

    # The gate closes the incidents of the rules that it names.
    node_labels_forget: list[str]
    ansible_host: str | None
    set_hostname: str | None
    # The variables that the user has set.
    given: list[str]
    deployer: dict[str, object]
    # Without `deviceip`. They are compared with the ports, and never applied.
    old_deployer: dict[str, object]
    # What the host's entry in rollout_targets has laid over its variables.
    from_target: dict[str, object]


class ProbeBasics(TypedDict):
    npufleet_root: str
    npufleet_ignore_variables: list[str]


class Folders(TypedDict):
    npufleet_report_dir: str
    gate_history: str | None


class FleetSize(TypedDict):
    gate_fleet_size: int | None


class NodeNames(TypedDict):
    """What a scheduler may call a host."""

    npufleet_node_name: str | None
    set_hostname: str | None
    topology_instance: str | None
    topology_region: str | None


class KubeAccess(TypedDict):
    npufleet_kubeconfig: str | None
    npufleet_kube_context: str | None


@cache
def _role_options(role: str) -> Untyped:
    path = Path(__file__).parents[3] / "roles" / role / "meta/argument_specs.yml"
    return dict(yaml_load(path.read_text(encoding="utf-8"))["argument_specs"]["main"]["options"])


@cache
def options(roles: tuple[str, ...] = HOST_ROLES) -> Untyped:
    """Returns the argument spec of these roles."""
    return {name: option for role in roles for name, option in _role_options(role).items()}


# Read before Ansible forks, so that no host's worker has to.
_DEFAULTS = validated(options(ALL_ROLES), {})


def deployer_names(defined: Container[str]) -> tuple[str, ...]:
    """Returns the names to read as the deployer's. They are common words, so they count only in company."""
    if "deviceip" in defined:
        return DEPLOYER_VARIABLES
    is_old = "detectip" in defined or all(name in defined for name in ("ip", "netmask", "mode", "action"))
    return _OLD_DEPLOYER_VARIABLES if is_old else ()


def variable_names(kind: type, defined: Container[str]) -> list[str]:
    """Returns the defined variables that settings of this kind are made from."""
    keys = kind.__annotations__
    names = [name for name in keys if name in options(ALL_ROLES) or name in _FOREIGN_VARIABLES]
    if "deployer" in keys:
        names += deployer_names(defined)
    return [name for name in names if name in defined]


def checked(spec: Untyped, variables: Untyped) -> Untyped:
    """Returns a value for each option of the spec, and in `given` the names of those that the user has set."""
    own = tidied(spec, {name: value for name, value in variables.items() if name in spec})
    # The validator is slow, and most variables have the default that their role has given them.
    changed = {name: value for name, value in own.items() if value != spec[name].get("default")}
    values = {**{name: _DEFAULTS[name] for name in spec}, **validated({name: spec[name] for name in changed}, changed)}
    for rail in values.get("hccn_rails") or ():
        for key in _LATER_RAIL_KEYS:
            if rail[key] is None:
                del rail[key]
    expected = values.get("npufleet_expect") or {}
    minimum, generation = expected.get("min_driver_version"), expected.get("generation")
    if minimum and not release_of(minimum):
        raise Refusal(f"npufleet_expect.min_driver_version is {minimum!r}, not a version such as 24.1.rc3")
    if generation and generation not in (*BY_NAME, "none"):
        raise Refusal(f"npufleet_expect.generation takes {', '.join(BY_NAME)} or none, not {generation!r}")
    return {**values, "given": sorted(own)}


def settings_from(variables: Untyped, kind: type[Kind]) -> Kind:
    keys, specs = kind.__annotations__, options(ALL_ROLES)
    given = {name: value for name, value in variables.items() if not is_blank(value)}
    values = checked({name: specs[name] for name in keys if name in specs}, given)
    values.update({name: given.get(name) for name in _FOREIGN_VARIABLES}, deployer={}, old_deployer={}, from_target={})
    of_deployer = {name: given[name] for name in deployer_names(given) if name in given}
    values["deployer" if "deviceip" in given else "old_deployer"] = of_deployer
    return cast(Kind, {name: values[name] for name in keys})


@cache
def _settings_from_text(variables: str, kind: Any) -> Any:
    """Returns the settings for variables in JSON. It is cached, since most hosts have the same values."""
    return settings_from(json.loads(variables), kind)


def read_settings(
    templated: Callable[[object], Any],
    variables: Untyped,
    kind: type[Kind],
    overrides: Untyped | None,
    is_role_default: Callable[[str], bool],
) -> Kind:
    specs = options(ALL_ROLES)
    # An import of a role brings its defaults into the whole play, even if it is skipped. They are not `given`.
    values = {
        name: variables[name]
        for name in variable_names(kind, variables)
        if not (name in specs and variables[name] == specs[name].get("default") and is_role_default(name))
    }
    text = json.dumps({**values, **(overrides or {})}, default=str)
    if TEMPLATE.search(text):
        text = json.dumps({**templated(values), **(overrides or {})}, default=str)
    return cast(Kind, _settings_from_text(text, cast(Any, kind)))


def agreed(settings: Mapping[str, Mapping[str, object]], kind: type[Kind]) -> Kind:
    """Returns the variables of `kind` from the settings of each host, and refuses one on which two hosts differ."""
    require_agreement(settings, kind.__annotations__)
    first = next(iter(settings.values()))
    return cast(Kind, {name: first[name] for name in kind.__annotations__})


def require_agreement(settings: Mapping[str, Mapping[str, object]], names: Iterable[str]) -> None:
    first, wanted = next(iter(settings.items()))
    shared = {name: wanted[name] for name in names}
    for host, own in settings.items():
        for name, value in shared.items():
            if own[name] != value and str(own[name]) != str(value):
                one, other = ("unset" if it is None else excerpt(json.dumps(it), 80) for it in (value, own[name]))
                raise Refusal(
                    f"{name} differs between {first} and {host}: {one} and {other}."
                    " A run has one value for it, so set it for all hosts or with -e"
                )
