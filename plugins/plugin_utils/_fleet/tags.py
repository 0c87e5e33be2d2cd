"""What --tags and --skip-tags mean to a playbook.

Run alone, it does its work or refuses. As a part of a site's playbook, it is skipped like any other part.
"""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

import yaml

from ...module_utils._host.errors import Refusal
from .settings import options

_PLAYBOOKS = Path(__file__).resolve().parents[3] / "playbooks"


class Tagging(TypedDict):
    # The one tag that runs or skips all of a playbook's tasks.
    tag: str
    # The roles of converge that are left.
    roles: list[str]
    refusal: str | None


def is_alone(playbook: str, argument: str) -> bool:
    """Returns whether an argument of ansible-playbook is our playbook, or a file that only imports it for Tower."""
    name, path = f"npufleet.ascend.{playbook}", Path(argument)
    if argument == name or path.resolve() == _PLAYBOOKS / f"{playbook}.yml":
        return True
    with suppress(OSError, ValueError, TypeError, AttributeError, yaml.YAMLError):
        (entry,) = yaml.safe_load(path.read_bytes())
        return "tags" not in entry and name in (
            entry.get("import_playbook"),
            entry.get("ansible.builtin.import_playbook"),
        )
    return False


def tagging(playbook: str, only: Collection[str], skipped: Collection[str], alone: bool) -> Tagging:
    roles = options(("converge",))["npufleet_converge_roles"]["choices"] if playbook == "converge" else []
    named = [] if {"all", playbook} & set(only) else [role for role in roles if role in only]
    left = [role for role in named or roles if role not in skipped]
    if not alone:
        return {
            "tag": left[0] if named and left and playbook not in skipped else playbook,
            "roles": left,
            "refusal": None,
        }
    if fatal := {"always", "tagged"} & set(skipped):
        raise Refusal(f"--skip-tags {min(fatal)} would leave the playbook {playbook} with nothing to do")
    wrong = [f"--tags {tag}" for tag in only if tag not in ("all", "tagged", playbook, *roles)]
    wrong += [f"--skip-tags {tag}" for tag in skipped if tag in ("all", playbook)]
    known = ", ".join([playbook, *roles])
    refusal = f"The playbook {playbook} cannot run with {wrong[0]}. Its tags are: {known}" if wrong else None
    return {"tag": "always", "roles": left, "refusal": refusal}
