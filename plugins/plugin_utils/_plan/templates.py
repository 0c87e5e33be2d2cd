"""Renders the roles' templates as Ansible would, but without a task or its variables."""

from __future__ import annotations

import json
from pathlib import Path

import jinja2

_ROLES = Path(__file__).parents[3] / "roles"
_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_ROLES),
    trim_blocks=True,
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
)
_ENVIRONMENT.filters["to_json"] = json.dumps


def render(role: str, template: str, **variables: object) -> str:
    return _ENVIRONMENT.get_template(f"{role}/templates/{template}").render(variables)


def compile_all() -> None:
    for template in _ROLES.glob("*/templates/*.j2"):
        _ENVIRONMENT.get_template(template.relative_to(_ROLES).as_posix())
