"""Keeps a set of cluster-wide objects as declared, and removes those of ours that are declared no longer."""

from __future__ import annotations

from collections.abc import Callable
from http import HTTPStatus

import yaml

from ...module_utils._host.errors import Facts
from ...module_utils._host.writing import file_diff
from .._fleet.waiting import wait
from .api import MANAGER, Api, ApiError

OURS = {"app.kubernetes.io/managed-by": MANAGER}
_SECONDS_TO_GO = 60


def _is_immutable(api: Api, path: str, item: Facts) -> bool:
    try:
        api.apply(f"{path}/{item['metadata']['name']}", item, dry_run=True)
    except ApiError as error:
        if error.status != HTTPStatus.UNPROCESSABLE_ENTITY or "immutable" not in str(error):
            raise
        return True
    return False


def _delete_and_wait(api: Api, path: str, name: str) -> None:
    def held() -> str:
        return f"the finalizers of {name}" if api.items(path, fieldSelector=f"metadata.name={name}") else ""

    api.delete(f"{path}/{name}")
    if not api.is_dry_run and wait("Topology", _SECONDS_TO_GO, held):
        raise ValueError(f"{path}/{name} must be made anew, but a finalizer holds it; run again when it is gone")


def converge(
    api: Api, path: str, wanted: list[Facts], allow_replacing: Callable[[str], None] | None = None
) -> list[Facts]:
    """Returns a diff for each change. An object that cannot change is made anew, unless `allow_replacing` raises."""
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
    replaced = []
    if allow_replacing:
        replaced = [item["metadata"]["name"] for item in changed if _is_immutable(api, path, item)]
        for name in replaced:
            allow_replacing(name)
    for item in changed:
        name = item["metadata"]["name"]
        if name in replaced:
            _delete_and_wait(api, path, name)
        if not (name in replaced and api.is_dry_run):
            api.apply(f"{path}/{name}", item)
    gone = sorted(name for name in ours - set(specs) if "deletionTimestamp" not in existing[name]["metadata"])
    for name in gone:
        api.delete(f"{path}/{name}")
    return [*(diff(item["metadata"]["name"]) for item in changed), *map(diff, gone)]
