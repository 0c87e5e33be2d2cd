"""The types of the facts, read as text, and the types of the settings, written from the roles' argument specs."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

import yaml

PROJECT = Path(__file__).parents[1]
_HOST_ROLES = ("probe", "gate", "converge", "cdi", "hccn", "ranktable", "transport", "node_check")
_SCALARS = {"str": "str", "path": "str", "int": "int", "float": "float", "bool": "bool", "raw": "object"}


@dataclass(frozen=True)
class Declared:
    about: str
    bases: list
    # The annotation and the comment of each key.
    keys: dict


def _comment(lines, node):
    own = lines[node.end_lineno - 1].partition("  # ")[2]
    above = re.search(r"(?:\n +# .*)*\Z", "\n".join(lines[: node.lineno - 1])).group()
    return own or " ".join(re.findall(r"# (.*)", above))


def fact_types():
    found = {}
    for path in sorted(PROJECT.glob("plugins/module_utils/_facts/*.py")):
        lines = path.read_text().splitlines()
        for node in (node for node in ast.parse(path.read_text()).body if isinstance(node, ast.ClassDef)):
            fields = (field for field in node.body if isinstance(field, ast.AnnAssign))
            keys = {field.target.id: (field.annotation, _comment(lines, field)) for field in fields}
            bases = [base.id for base in node.bases if base.id != "TypedDict"]
            found[node.name] = Declared(" ".join((ast.get_docstring(node) or "").split()), bases, keys)
    return found


def keys_of(types, name):
    inherited = {key: value for base in types[name].bases for key, value in keys_of(types, base).items()}
    return {**types[name].keys, **inherited}


def mismatches(types, annotation, value, place):
    """Where a value is not what its annotation says."""
    text = ast.unparse(annotation)
    if isinstance(annotation, ast.BinOp):
        sides = [list(mismatches(types, side, value, place)) for side in (annotation.left, annotation.right)]
        yield from sides[0] if all(sides) else ()
    elif text.startswith("NotRequired["):
        yield from mismatches(types, annotation.slice, value, place)
    elif text.startswith("list[") and isinstance(value, list):
        yield from (wrong for item in value for wrong in mismatches(types, annotation.slice, item, place))
    elif text.startswith("dict[") and isinstance(value, dict):
        yield from (
            wrong for item in value.values() for wrong in mismatches(types, annotation.slice.elts[1], item, place)
        )
    elif text in types and isinstance(value, dict):
        keys = keys_of(types, text)
        yield from (f"{place}.{key} is not declared" for key in value.keys() - keys.keys())
        for key, (inner, _) in keys.items():
            if key in value:
                yield from mismatches(types, inner, value[key], f"{place}.{key}")
            elif not ast.unparse(inner).startswith("NotRequired["):
                yield f"{place}.{key} is missing"
    elif not (
        text == "object"
        or (text, value) == ("None", None)
        or text == type(value).__name__
        or (text, type(value)) == ("float", int)
    ):
        yield f"{place} is {value!r}, not {text}"


def annotation_of(name, option, classes):
    if "options" in option:
        inner = name.title().replace("_", "").removeprefix("Npufleet")
        inner = inner.removesuffix("s") if option["type"] == "list" else inner
        classes[inner] = {key: annotation_of(key, own, classes) for key, own in option["options"].items()}
    else:
        inner = _SCALARS.get(option.get("elements", option["type"]), "dict[str, object]")
    kind = f"list[{inner}]" if option["type"] == "list" else inner
    return kind if option.get("required") or "default" in option or kind == "object" else f"{kind} | None"


def settings_source():
    classes, kinds = {}, {}
    for path in sorted(PROJECT.glob("roles/*/meta/argument_specs.yml")):
        options = yaml.safe_load(path.read_text())["argument_specs"]["main"]["options"]
        role = path.parents[1].name
        own = {name: annotation_of(name, option, classes) for name, option in options.items()}
        # Nothing reads all variables of these roles at once.
        if role not in ("rollout", "topology"):
            kind = "Host" if role in _HOST_ROLES else role.title().replace("_", "")
            kinds.setdefault(f"{kind}Variables", {}).update(own)
    classes.update(kinds)
    head = '"""The types of the roles\' variables. `make docs` writes them from the argument specs."""\n\n'
    head += "from __future__ import annotations\n\nfrom typing import TypedDict\n"
    bodies = ("".join(f"    {key}: {kind}\n" for key, kind in keys.items()) for keys in classes.values())
    return head + "".join(f"\n\nclass {name}(TypedDict):\n{body}" for name, body in zip(classes, bodies, strict=True))
