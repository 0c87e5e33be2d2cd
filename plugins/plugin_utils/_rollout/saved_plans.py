"""The plans of earlier runs, where this controller still has them."""

from __future__ import annotations

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ...module_utils._rollout.journal import PlannedHost
from .._fleet.text import listed
from .plan import RollPlan, differences


def _partial(path: Path) -> Path:
    return path.parent / "partial" / path.name


def _saved(path: Path) -> tuple[str | None, dict[str, PlannedHost]]:
    """Returns a plan's digest and hosts. A missing or damaged file has neither."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        earlier = json.loads(path.read_text(encoding="utf-8"))
        return earlier["digest"], dict(earlier["hosts"])
    return None, {}


def place_for(plan: RollPlan, path: Path, outside: Collection[str]) -> Path:
    """Returns where to save a plan. A narrow run replaces no wider plan, and the notes then say so."""
    if set(outside).isdisjoint(_saved(path)[1]):
        return path
    plan["notes"].append(f"{path} is left as it is, because it has hosts that this run leaves out")
    return _partial(path)


def changes_since(path: Path, approved: str, records: dict[str, PlannedHost]) -> str:
    """Returns what differs from the approved plan, and what to do."""
    for digest, earlier in map(_saved, (path, _partial(path))):
        with suppress(KeyError, TypeError):
            if digest == approved:
                return f"{listed(differences(earlier, records), 10, '; ')}. Run rollout_plan again"
    return "Run rollout_plan again"
