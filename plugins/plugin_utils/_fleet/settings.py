"""A host's settings, checked and converted by the roles' own argument specs."""

from __future__ import annotations

import json
import re
from collections.abc import Container
from functools import cache
from pathlib import Path
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.yaml import yaml_load

from ...module_utils._host.errors import Facts

# The roles that a host's state is judged by. Their settings travel with its facts.
HOST_ROLES = ("probe", "gate", "cdi", "hccn", "ranktable", "transport")
# Read as they are, because ascend-deployer defines them.
DEPLOYER_VARIABLES = (
    *("deviceip", "detectip", "gateways", "netmask", "bitmap", "dscp_tc", "common_network"),
    *("roce_port", "set_hostname"),
)
_FOREIGN_VARIABLES = ("ansible_host", "set_hostname")
_TEMPLATE = re.compile(r"\{[{%#]")


class SettingsError(ValueError):
    """A variable does not fit its spec."""


@cache
def options(roles: tuple[str, ...] = HOST_ROLES) -> Facts:
    merged: Facts = {}
    for role in roles:
        path = Path(__file__).parents[3] / "roles" / role / "meta/argument_specs.yml"
        merged.update(yaml_load(path.read_text(encoding="utf-8"))["argument_specs"]["main"]["options"])
    return merged


def variable_names(defined: Container[str], prefix: str = "", roles: tuple[str, ...] = HOST_ROLES) -> list[str]:
    """The deployer's names are common words, so they count only beside `deviceip`."""
    names = [name for name in (*options(roles), *_FOREIGN_VARIABLES) if name.startswith(prefix)]
    return [name for name in (*names, *(DEPLOYER_VARIABLES if "deviceip" in defined else ())) if name in defined]


def validated(spec: Facts, values: Facts) -> Facts:
    result = ArgumentSpecValidator(spec).validate(values)
    if result.error_messages:
        raise SettingsError("; ".join(result.error_messages))
    return dict(result.validated_parameters)


def settings_from(variables: dict[str, Any], roles: tuple[str, ...] = HOST_ROLES) -> Facts:
    # A survey field that was left blank arrives as an empty string.
    given = {name: value for name, value in variables.items() if value is not None and value != ""}
    own = {name: value for name, value in given.items() if name in options(roles)}
    return {
        **validated(options(roles), own),
        **{name: given.get(name) for name in _FOREIGN_VARIABLES},
        "given": sorted(own),
        "deployer": {name: given[name] for name in DEPLOYER_VARIABLES if name in given and "deviceip" in given},
    }


@cache
def _settings_from_text(variables: str, roles: tuple[str, ...]) -> Facts:
    """Most hosts of a fleet have the same values."""
    return settings_from(json.loads(variables), roles)


def read_settings(templar: Any, variables: Facts, roles: tuple[str, ...], overrides: Facts | None) -> Facts:
    values = {name: variables[name] for name in variable_names(variables, roles=roles)}
    text = json.dumps({**values, **(overrides or {})}, default=str)
    if _TEMPLATE.search(text):
        text = json.dumps({**templar.template(values), **(overrides or {})}, default=str)
    try:
        return _settings_from_text(text, roles)
    except SettingsError as error:
        raise SettingsError(f"a variable of this host is wrong: {error}") from None
