"""Values as people type them in surveys, INI files and `-e`, checked and converted by an argument spec."""

from __future__ import annotations

import math

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from .text import comma_list

# Unset, these mean every host or device. A field that was left blank must not mean that.
_BLANK_IS_EMPTY = ("gate_waivers.hosts", "gate_waivers.devices")


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def validated(spec: Untyped, values: Untyped) -> Untyped:
    result = ArgumentSpecValidator(spec).validate(values)
    if result.error_messages:
        raise Refusal("; ".join(result.error_messages))
    return dict(result.validated_parameters)


def tidied(spec: Untyped, values: Untyped, place: str = "") -> Untyped:
    """Drops blank values, and splits "a, b" into a list where the spec wants one."""
    tidy: Untyped = {}
    for name, value in values.items():
        value = _tidied(spec[name], value, place + name) if name in spec else value  # noqa: PLW2901
        if name not in spec or value is not None:
            tidy[name] = value
        elif spec[name].get("required"):
            raise Refusal(f"{place}{name} is blank")
        elif place + name in _BLANK_IS_EMPTY:
            tidy[name] = []
    return tidy


def _tidied(option: Untyped, value: object, name: str) -> object:
    if is_blank(value):
        return None
    if "options" in option:
        entries = value if isinstance(value, list) else [value]
        entries = [tidied(option["options"], one, f"{name}.") if isinstance(one, dict) else one for one in entries]
        return entries if isinstance(value, list) or option["type"] == "list" else entries[0]
    if option["type"] == "list":
        # In a real list, a blank item holds a place.
        words = (
            ["" if is_blank(item) else str(item).strip() for item in value]
            if isinstance(value, list)
            else comma_list(value)
        )
        if wrong := [word for word in words if "choices" in option and word not in option["choices"]]:
            raise Refusal(f"{name} takes {', '.join(option['choices'])}, not {wrong[0]!r}")
        return words if words or isinstance(value, list) else None
    if option["type"] == "float" and not _is_amount(value):
        raise Refusal(f"{name} is {value!r}, not a number of 0 or more")
    return value.strip() if isinstance(value, str) else value


def _is_amount(value: object) -> bool:
    try:
        return 0 <= float(str(value)) < math.inf
    except ValueError:
        return False
