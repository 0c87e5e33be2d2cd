"""Keeps a set of cluster-wide objects as declared, and removes those of ours that are declared no longer."""

from __future__ import annotations

from collections.abc import Callable
from http import HTTPStatus
from typing import cast

import yaml

from ...module_utils._host.errors import Refusal
from ...module_utils._host.writing import file_diff
from .._fleet.waiting import wait
from .api import MANAGER, Api, ApiError
from .kinds import Resource
from .nodes import labels_of, name_of

OURS = {"app.kubernetes.io/managed-by": MANAGER}
_SECONDS_TO_GO = 60


def _is_immutable(api: Api, path: str, item: Resource) -> bool:
    try:
        api.apply(path, item, dry_run=True)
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
        raise Refusal(f"{path}/{name} must be made anew, but a finalizer holds it; run again when it is gone")


def converge(
    api: Api, path: str, resources: list[Resource], allow_replacing: Callable[[str], None] | None = None
) -> list[dict[str, str]]:
    """Returns a diff for each change. An object that cannot change is made anew, unless `allow_replacing` raises."""
    existing = {name_of(item): item for item in cast(list[Resource], api.items(path))}
    wanted = {name_of(item): item for item in resources}
    ours = {name for name, item in existing.items() if OURS.items() <= labels_of(item).items()}
    foreign = set(wanted) & set(existing) - ours
    if foreign:
        raise Refusal(f"{path}/{min(foreign)} exists and is not ours, so nothing was installed")

    before, after = ({name: item.get("spec") for name, item in side.items()} for side in (existing, wanted))
    changed = [name for name in wanted if before.get(name) != after[name]]
    replaced = []
    if allow_replacing:
        replaced = [name for name in changed if _is_immutable(api, f"{path}/{name}", wanted[name])]
        for name in replaced:
            allow_replacing(name)
    for name in changed:
        if name in replaced:
            _delete_and_wait(api, path, name)
        if not (name in replaced and api.is_dry_run):
            api.apply(f"{path}/{name}", wanted[name])
    gone = sorted(name for name in ours - set(wanted) if "deletionTimestamp" not in existing[name]["metadata"])
    for name in gone:
        api.delete(f"{path}/{name}")
    return [
        file_diff(f"{path}/{name}", *(yaml.safe_dump(side[name]) if name in side else None for side in (before, after)))
        for name in (*changed, *gone)
    ]
