"""A host's settings: each variable is read here, through the argument spec of its role."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

from ansible.module_utils.common.yaml import yaml_load

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal, excerpt
from ...module_utils._npu.generations import BY_NAME
from .near_misses import meant_by
from .typed_values import is_blank, tidied, validated
from .variables import Variables
from .versions import release_of

# The roles that a host's state is judged by. Their settings travel with its facts.
HOST_ROLES = ("probe", "gate", "converge", "cdi", "hccn", "ranktable", "transport")
ALL_ROLES = (*HOST_ROLES, "topology", "node_labels", "driver", "rollout", "burn_in", "repair")
# Read as they are, because ascend-deployer defines them.
DEPLOYER_VARIABLES = (
    *("deviceip", "detectip", "gateways", "netmask", "bitmap", "dscp_tc", "common_network"),
    *("roce_port", "set_hostname"),
)
# Those of its inventory of 2023, which gave the addresses as `ip`.
_OLD_DEPLOYER_VARIABLES = ("ip", "detectip", "netmask", "mode", "action")
_FOREIGN_VARIABLES = ("ansible_host", "set_hostname")
# Ours, and in no spec: what a play's pattern or a template after the probe reads, and what the roles leave behind.
_UNSPECIFIED = ("npufleet_hosts", "gate_checks", "node_labels_extra")
_RESULTS = (
    *("npufleet_npu", "npufleet_rdma", "npufleet_gate", "npufleet_rollout", "npufleet_rollout_plan"),
    *("probe_node", "gate_result", "topology_result", "rollout_result", "rollout_plan_result", "burn_in_result"),
    *("repair_result", "npufleet_repair", "npufleet_repair_plan"),
)
_FORGET = "node_labels_forget"
_TEMPLATE = re.compile(r"\{[{%#]")


class Settings(Variables):
    """Only the variables of the roles that were asked for are there."""

    ansible_host: str | None
    set_hostname: str | None
    # The variables that the user has set.
    given: list[str]
    deployer: Untyped
    # Without `deviceip`. They are compared with the ports, and never applied.
    old_deployer: Untyped
    # What the host's entry in rollout_targets has laid over its variables. Only a probed host has it.
    from_target: Untyped


@cache
def _role_options(role: str) -> Untyped:
    path = Path(__file__).parents[3] / "roles" / role / "meta/argument_specs.yml"
    return dict(yaml_load(path.read_text(encoding="utf-8"))["argument_specs"]["main"]["options"])


@cache
def options(roles: tuple[str, ...] = HOST_ROLES) -> Untyped:
    found = {name: option for role in roles for name, option in _role_options(role).items()}
    # The gate closes the incidents of the rules that it names.
    return {**found, _FORGET: _role_options("node_labels")[_FORGET]} if "gate" in roles else found


@cache
def _our_names() -> frozenset[str]:
    return frozenset((*options(ALL_ROLES), *_UNSPECIFIED, *_RESULTS))


def _deployer_names(defined: Container[str]) -> tuple[str, ...]:
    """They are common words, so they count only beside one that is the deployer's alone, or all together."""
    if "deviceip" in defined:
        return DEPLOYER_VARIABLES
    is_old = "detectip" in defined or all(name in defined for name in ("ip", "netmask", "mode", "action"))
    return _OLD_DEPLOYER_VARIABLES if is_old else ()


def variable_names(defined: Container[str], prefix: str = "", roles: tuple[str, ...] = HOST_ROLES) -> list[str]:
    names = [name for name in (*options(roles), *_FOREIGN_VARIABLES) if name.startswith(prefix)]
    return [name for name in (*names, *_deployer_names(defined)) if name in defined]


def settings_from(variables: dict[str, Any], roles: tuple[str, ...] = HOST_ROLES) -> Settings:
    given = {name: value for name, value in variables.items() if not is_blank(value)}
    own = tidied(options(roles), {name: value for name, value in given.items() if name in options(roles)})
    settings = validated(options(roles), own)
    _check_expectations(settings.get("npufleet_expect") or {})
    settings.update({name: given.get(name) for name in _FOREIGN_VARIABLES}, given=sorted(own))
    settings["deployer"], settings["old_deployer"] = {}, {}
    found = {name: given[name] for name in _deployer_names(given) if name in given}
    settings["deployer" if "deviceip" in given else "old_deployer"] = found
    return cast(Settings, settings)


def _check_expectations(expected: Untyped) -> None:
    minimum, generation = expected.get("min_driver_version"), expected.get("generation")
    if minimum and not release_of(minimum):
        raise Refusal(f"npufleet_expect.min_driver_version is {minimum!r}, not a version such as 24.1.rc3")
    if generation and generation not in (*BY_NAME, "none"):
        raise Refusal(f"npufleet_expect.generation takes {', '.join(BY_NAME)} or none, not {generation!r}")


@cache
def _settings_from_text(variables: str, roles: tuple[str, ...]) -> Settings:
    """Most hosts of a fleet have the same values."""
    return settings_from(json.loads(variables), roles)


def read_settings(
    templated: Callable[[object], Any],
    variables: Untyped,
    roles: tuple[str, ...],
    overrides: Untyped | None,
    only: Collection[str] = (),
) -> Settings:
    """With `only`, the other variables are not read, and have their defaults."""
    values = {name: variables[name] for name in variable_names(variables, roles=roles) if not only or name in only}
    text = json.dumps({**values, **(overrides or {})}, default=str)
    if _TEMPLATE.search(text):
        text = json.dumps({**templated(values), **(overrides or {})}, default=str)
    return _settings_from_text(text, roles)


def may_read_facts(variables: Untyped) -> bool:
    """Whether the site has a task file, or a template that is read after the probe. Either may use `probe_node`."""
    names = (name for name in (*options(ALL_ROLES), *_UNSPECIFIED) if name in variables and name not in options())
    later = {name: variables[name] for name in names}
    has_tasks = any(value for name, value in later.items() if name.endswith("_tasks"))
    return has_tasks or bool(_TEMPLATE.search(json.dumps(later, default=str)))


def refuse_near_misses(
    variables: Untyped,
    roles: tuple[str, ...],
    is_declared: Callable[[str], bool],
    ignored: Callable[[], Container[str]],
) -> None:
    """`is_declared` tells a value that the user gave from the same one in a role's defaults."""
    for name in variables:
        # The fact of this name is a map. As text, it is the pattern with a letter missing.
        is_fact = name == "npufleet_host" and isinstance(variables[name], Mapping)
        real = None if is_fact else meant_by(name, _our_names())
        if real is None or (real not in options(roles) and real not in _UNSPECIFIED):
            continue
        value = variables.get(real)
        is_set = not is_blank(value) and (value != options(roles).get(real, {}).get("default") or is_declared(real))
        if not is_set and name not in ignored():
            raise Refusal(
                f"{name} is not one of our variables, and {real} is unset."
                f" Correct the name, or add {name} to npufleet_ignore_variables"
            )


def refuse_hiding_blanks(
    variables: Untyped,
    roles: tuple[str, ...],
    templated: Callable[[object], Any],
    declarations: Callable[[str], Iterable[tuple[str, object]]],
) -> None:
    """Ansible lets a blank win like any value. Read as unset, it would drop a declaration in silence."""
    for name in (name for name in (*options(roles), *_UNSPECIFIED, *_deployer_names(variables)) if name in variables):
        value = written = variables[name]
        # A template may need facts. The step that reads it reports its errors.
        with suppress(Refusal):
            value = templated(value) if isinstance(value, str) and _TEMPLATE.search(value) else value
        for place, hidden in declarations(name) if _says_nothing(value) else ():
            if not _says_nothing(hidden) and hidden not in (
                written,
                [],
                {},
                options(roles).get(name, {}).get("default"),
            ):
                raise Refusal(
                    f"{name} is blank, which hides its value from {place}."
                    " Remove the blank, or give a value, such as [] for an empty list"
                )


def _says_nothing(value: object) -> bool:
    return is_blank(value.replace(",", "") if isinstance(value, str) else value)


def agreed(settings: Mapping[str, Mapping[str, object]], names: Iterable[str]) -> Untyped:
    """The variables that have one value for a whole run, from the settings of each host."""
    first, wanted = next(iter(settings.items()))
    shared = {name: wanted[name] for name in names}
    for host, own in settings.items():
        for name in (name for name, value in shared.items() if own[name] != value and str(own[name]) != str(value)):
            one, other = ("unset" if it is None else excerpt(json.dumps(it), 80) for it in (wanted[name], own[name]))
            raise Refusal(
                f"{name} differs between {first} and {host}: {one} and {other}."
                " A run has one value for it, so set it for all hosts or with -e"
            )
    return shared
