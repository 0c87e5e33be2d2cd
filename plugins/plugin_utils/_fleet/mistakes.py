"""Refuses variables that would be ignored in silence: a mistyped name, and a blank that hides a value."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cache
from typing import Any

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from .settings import ALL_ROLES, TEMPLATE, deployer_names, options
from .typed_values import is_blank

_ALIKE = 0.8
# Ours, and in no spec: a secret, what a play's pattern or a template after the probe reads, and what the roles leave.
_UNSPECIFIED = ("npufleet_hosts", "gate_checks", "gate_notify", "node_labels_extra")
_RESULTS = (
    *("npufleet_npu", "npufleet_rdma", "npufleet_gate", "npufleet_rollout", "npufleet_rollout_plan"),
    *("probe_node", "gate_result", "topology_result", "rollout_result", "rollout_plan_result", "burn_in_result"),
    *("repair_result", "npufleet_repair", "npufleet_repair_plan", "npufleet_diagnosis", "npufleet_fleet_report"),
    "fleet_report_result",
)


_OURS = frozenset((*options(ALL_ROLES), *_UNSPECIFIED, *_RESULTS))
# Without underscores, also behind the collection's name.
_BY_LETTERS = {start + real.replace("_", ""): real for start in ("npufleet", "") for real in sorted(_OURS)}
_PARTS = [(real.partition("_")[0], real.partition("_")[2], real) for real in sorted(_OURS)]


def _likeness(one: str, other: str) -> float:
    ratio = SequenceMatcher(None, one, other).ratio()
    # Swapped letters are the commonest slip, and score too low in a short word.
    return max(ratio, _ALIKE) if sorted(one) == sorted(other) else ratio


@cache
def meant_by(name: str) -> str | None:
    """Returns the variable of ours that a name looks like, unless it is one."""
    if name in _OURS or name.startswith(("_", "ansible_")):
        return None
    if same := _BY_LETTERS.get(name.lower().replace("_", "").replace("-", "")):
        return same
    # A slip is in the role's prefix or in the rest. `nvidia_driver_version` differs in both, and is another role's.
    prefix, __, rest = name.lower().partition("_")
    scores = [(_likeness(rest, other), real) for own, other, real in _PARTS if own == prefix]
    scores += [(_likeness(prefix, other), real) for other, own, real in _PARTS if own == rest]
    score, real = max(scores, default=(0, ""))
    return real if score >= _ALIKE else None


def refuse_near_misses(
    variables: Untyped,
    roles: tuple[str, ...],
    is_declared: Callable[[str], bool],
    ignored: Callable[[], Container[str]],
) -> None:
    """Refuses a name that looks like one of our variables, if that one is unset.

    `is_declared` tells a value that the user gave from the same one in a role's defaults.
    """
    for name in variables:
        # The fact of this name is a map. As text, it is the pattern with a letter missing.
        is_fact = name == "npufleet_host" and isinstance(variables[name], Mapping)
        real = None if is_fact else meant_by(name)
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
    """Refuses a blank that overrides a value from another place, which would be dropped in silence."""
    for name in filter(variables.__contains__, (*options(roles), *_UNSPECIFIED, *deployer_names(variables))):
        value = written = variables[name]
        # A template may need facts. The step that reads it reports its errors.
        with suppress(Refusal):
            value = templated(value) if isinstance(value, str) and TEMPLATE.search(value) else value
        if not _says_nothing(value):
            continue
        harmless: tuple[object, ...] = (written, [], {}, options(roles).get(name, {}).get("default"))
        for place, hidden in declarations(name):
            if not _says_nothing(hidden) and hidden not in harmless:
                raise Refusal(
                    f"{name} is blank, which hides its value from {place}."
                    " Remove the blank, or give a value, such as [] for an empty list"
                )


def _says_nothing(value: object) -> bool:
    return is_blank(value.replace(",", "") if isinstance(value, str) else value)
