"""Keeps a set of cluster-wide objects as declared, and removes those of ours that are declared no longer."""

from __future__ import annotations

import yaml

from ...module_utils._host.errors import Facts
from ...module_utils._host.writing import file_diff
from .api import MANAGER, Api

OURS = {"app.kubernetes.io/managed-by": MANAGER}


def converge(api: Api, path: str, wanted: list[Facts]) -> list[Facts]:
    """Returns a diff for each change."""
    existing = {item["metadata"]["name"]: item for item in api.items(path)}
    ours = {name for name, item in existing.items() if OURS.items() <= item["metadata"].get("labels", {}).items()}
    specs = {item["metadata"]["name"]: item["spec"] for item in wanted}
    foreign = sorted(set(specs) & set(existing) - ours)
    if foreign:
        raise ValueError(f"{path}/{foreign[0]} exists and is not ours, so nothing was installed")

    def diff(name: str) -> Facts:
        sides = (existing.get(name, {}).get("spec"), specs.get(name))
        return file_diff(f"{path}/{name}", *(side and yaml.safe_dump(side) for side in sides))

    changed = [item for item in wanted if existing.get(item["metadata"]["name"], {}).get("spec") != item["spec"]]
    for item in changed:
        api.apply(f"{path}/{item['metadata']['name']}", item)
    gone = sorted(ours - set(specs))
    for name in gone:
        api.delete(f"{path}/{name}")
    return [*(diff(item["metadata"]["name"]) for item in changed), *map(diff, gone)]
