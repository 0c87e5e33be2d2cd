"""The text of the inventory source, and the values of one that is already in use."""

from __future__ import annotations

import json
import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from ansible.module_utils.common.yaml import yaml_load

from .._fleet.folding import inventory_ranges
from .._fleet.text import printable
from .majority import commonest, grouped
from .wishes import Wish

FLEET, POINTER = "fleet.yml", "cabling.yml"
# Ansible parses each file of an inventory folder, but in host_vars only those that are named after a host.
CABLES = "host_vars/cables.csv"
_MARK = "# Written by npufleet.ascend.adopt, format "
_HEADER = f"{_MARK}1. Edit it freely: a later adopt writes to adopted.new.\n"
POINTER_TEXT = f"""{_HEADER}# Sets gate_cabling_plan to the cables that LLDP showed, wherever this folder is moved.
plugin: npufleet.ascend.cabling_plan
path: {CABLES}
"""
# The values with which a group undoes one of `all`.
_NOTHING: dict[str, object] = {"npufleet_expect": {}, "hccn_rails": [], "hccn_index_rule": {}}
_COMMENTS = {
    "ansible_group_priority": "The site's own groups win over this one.",
    "npufleet_expect": "The gate fails a host that lacks any of this.",
    "cdi_state": "Whether containers get their NPUs through the CDI spec that converge writes.",
    "hccn_rails": "A port has the subnet's address number offset + index * step + its place in physical_ids.",
    "hccn_index_rule": "A host's index follows from its own numbers alone, or else is its hccn_host_index.",
}
_BLOCKS = ("vars", "hosts", "npufleet_expect")


@dataclass
class AdoptedGroup:
    variables: dict[str, Any] = field(default_factory=dict)
    hosts: dict[str, Any] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


def groups_of(
    subjects: Iterable[Mapping[str, Wish]], taken: Collection[str], may_use_all: bool
) -> dict[str, AdoptedGroup]:
    """Returns the groups. What most hosts share goes to `all`, which needs no list, and so do hosts without a wish."""
    groups = {"all": AdoptedGroup()}
    for wishes in filter(None, subjects):
        parts = grouped(wishes, lambda name: json.dumps(wishes[name].shared))  # noqa: B023
        models = [wishes[names[0]] for names in parts]
        can_undo = all(key in _NOTHING or key in model.shared for model in models for key in models[0].shared)
        common = models[0].shared if may_use_all and can_undo and 2 * len(parts[0]) > len(wishes) else {}
        for names, model in zip(parts, models):
            own = {name: wishes[name].own for name in names if wishes[name].own}
            variables = {**{key: _NOTHING.get(key) for key in common}, **model.shared}
            if variables == common:
                group = groups["all"]
            else:
                group = groups[_free_name(model.stem, {*taken, *groups})] = AdoptedGroup({"ansible_group_priority": 0})
                group.hosts = dict.fromkeys(inventory_ranges(name for name in names if name not in own))
                group.remarks += (
                    [] if model.shared else ["These hosts have their own values, need none, or were not read."]
                )
            group.variables.update(variables)
            group.hosts.update(own)
            group.remarks += filter(None, [commonest(wishes[name].remark for name in names)[0]])
    return groups


def _free_name(stem: str, taken: Collection[str]) -> str:
    name = re.sub(r"[^a-z0-9]+", "_", f"adopted_{stem}".lower()).rstrip("_")
    return next(it for it in (name, *(f"{name}_{number}" for number in range(2, len(taken) + 3))) if it not in taken)


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        value = {key: inner for key, inner in value.items() if inner is not None}
    return str(yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=1 << 20)).strip()[1:-1]


def _lines(values: Mapping[str, Any], indent: str, comments: dict[str, str]) -> Iterator[str]:
    for key, value in values.items():
        if value not in ({}, []) and key in comments:
            yield f"{indent}# {comments.pop(key)}"
        start = f"{indent}{_flow(key)}:"
        if isinstance(value, dict) and value and (key in _BLOCKS or "hccn_ports" in value):
            yield from (start, *_lines(value, f"{indent}  ", comments))
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield from (start, *(f"{indent}  - {_flow(item)}" for item in value))
        else:
            yield start if value is None else f"{start} {_flow(value)}"


def _comment(text: str) -> list[str]:
    return textwrap.wrap(printable(text), 200, initial_indent="# ", subsequent_indent="#     ", break_on_hyphens=False)


def fleet_text(groups: Mapping[str, AdoptedGroup], remarks: Sequence[str]) -> str:
    lines = ["# It declares what most like hosts had. Give it with -i, beside the inventory that names the hosts."]
    lines += (line for remark in remarks for line in _comment(remark))
    comments = dict(_COMMENTS)
    for name, group in groups.items():
        parts = {key: value for key, value in (("vars", group.variables), ("hosts", group.hosts)) if value}
        lines += ("", *(line for remark in group.remarks for line in _comment(remark)), f"{name}:")
        lines += _lines(parts, "  ", comments)
    return _HEADER + "\n".join(lines) + "\n"


class EarlierSource:
    """What the adopted files among the inventory's declare, so that it is not taken for the site's own."""

    def __init__(self, files: Iterable[str]) -> None:
        self.is_in_use = False
        self.groups: set[str] = set()
        self.folders: set[Path] = set()
        self._values: set[tuple[str | None, str, str]] = set()
        for path in map(Path, files):
            # Ansible has reported a file that it cannot parse, and a source need not be a file.
            with suppress(OSError, ValueError, AttributeError, yaml.YAMLError):
                text = path.read_text("utf-8-sig") if path.suffix == ".yml" and path.is_file() else ""
                if _MARK in text:
                    self._read(path, yaml_load(text))

    def _read(self, path: Path, content: Any) -> None:
        self.is_in_use = True
        if "plugin" in content:
            self._note(None, {"gate_cabling_plan": str(path.parent / str(content.get("path")))})
            return
        self.folders.add(path.parent.resolve())
        for name, group in content.items():
            self.groups.add(name)
            self._note(None, (group or {}).get("vars"))
            for host, variables in ((group or {}).get("hosts") or {}).items():
                self._note(host, variables)

    def _note(self, host: str | None, variables: Mapping[str, object] | None) -> None:
        self._values.update((host, name, json.dumps(value, default=str)) for name, value in (variables or {}).items())

    def blanks(self, host: str, variables: Mapping[str, object]) -> dict[str, None]:
        """Returns a blank for each of the host's variables that comes from such a file."""
        names = (*_COMMENTS, "hccn_ports", "hccn_host_index", "gate_cabling_plan")
        texts = {name: json.dumps(variables[name], default=str) for name in names if name in variables}
        return {name: None for name, text in texts.items() if {(None, name, text), (host, name, text)} & self._values}
