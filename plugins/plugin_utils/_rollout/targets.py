"""The variable rollout_targets."""

from __future__ import annotations

import difflib
import json
from dataclasses import dataclass
from functools import cache

from ansible.module_utils.common.validation import check_type_dict

from ...module_utils._host.errors import Refusal
from ...module_utils._npu.generations import BY_NAME
from .._driver.package import PACKAGE_OPTIONS, Package, package_of
from .._fleet.settings import HOST_ROLES, checked, options
from .._fleet.typed_values import is_blank, validated

GENERATIONS = (*BY_NAME, "none")
_KINDS = ("driver", "firmware")
_OPTIONS = {
    **{kind: {"type": "dict", "options": PACKAGE_OPTIONS} for kind in _KINDS},
    "rollback_drivers": {"type": "list", "elements": "dict", "default": [], "options": PACKAGE_OPTIONS},
    "settings": {"type": "dict", "default": {}},
}
_ROLES = (*HOST_ROLES, "node_labels", "driver")


@dataclass(frozen=True)
class Target:
    # By kind. A version may come without a package.
    versions: dict[str, str]
    packages: list[Package]
    rollback_drivers: list[Package]
    settings: dict[str, object]

    def way_back(self, version: str | None) -> Package | None:
        return next((one for one in self.rollback_drivers if one.version.lower() == (version or "").lower()), None)


def _is_setting(name: str) -> bool:
    if name.startswith("driver_"):
        return name.endswith("_timeout") and name in options(_ROLES)
    return name == "node_labels_extra" or (
        name in options(_ROLES) and name not in ("npufleet_root", "npufleet_converge_roles")
    )


def _target(given: object) -> Target:
    if not isinstance(given, dict):
        raise Refusal(f"it takes a map of {', '.join(_OPTIONS)}")
    values = validated(_OPTIONS, {key: value for key, value in given.items() if value is not None})
    if wrong := [name for name in values["settings"] if not _is_setting(name)]:
        near = difflib.get_close_matches(wrong[0], list(filter(_is_setting, options(_ROLES))), 1)
        raise Refusal(f"settings cannot hold {wrong[0]}" + (f". Is it {near[0]}?" if near else ""))
    checked(options(_ROLES), values["settings"])
    return Target(
        {kind: values[kind]["version"] for kind in _KINDS if values[kind] and values[kind]["version"]},
        list(filter(None, (package_of(kind, values[kind]) for kind in _KINDS))),
        list(filter(None, (package_of("driver", one) for one in values["rollback_drivers"]))),
        # A blank one leaves the host's own variable in force.
        {name: value for name, value in values["settings"].items() if not is_blank(value)},
    )


def generation_named(word: str, variable: str) -> str:
    found = next((name for name in GENERATIONS if name.lower() == word.strip().lower()), None)
    if found is None:
        raise Refusal(f"{variable}: {word!r} is not a generation; there are {', '.join(GENERATIONS)}")
    return found


@cache
def _parse(text: str) -> dict[str, Target]:
    try:
        declared = check_type_dict(json.loads(text) or {})
    except TypeError:
        raise Refusal("rollout_targets is not a map of generations") from None
    targets = {}
    for word, given in declared.items():
        generation = generation_named(str(word), "rollout_targets")
        if generation in targets:
            raise Refusal(f"rollout_targets names {generation} twice")
        try:
            targets[generation] = _target({} if given is None else given)
        except Refusal as error:
            raise Refusal(f"rollout_targets.{word}: {error}") from None
    return targets


def parse_targets(given: object) -> dict[str, Target]:
    """Returns the targets of rollout_targets by generation. It is cached, since most hosts have the same."""
    return _parse(json.dumps(given, default=str))
