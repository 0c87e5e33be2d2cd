"""Whether the role cdi has been applied to a host, so that the gate misses a spec that is lost."""

from __future__ import annotations

from ...module_utils._host.cdi_files import MARK
from ...module_utils._host.edits import json_text
from ...module_utils._transport.paths import STATE_FILE
from ...module_utils._transport.probe import digest_of
from .._fleet.host import Host
from .._plan.held import Held, compare
from .._plan.plan import Plan
from .npu import PATH
from .specs import specs_of

# The facts have only the file's digest, so these texts must never change.
_PRESENT, _ABSENT = (json_text({"schema": 1, "cdi_state": state}) for state in ("present", "absent"))


def says_applied(host: Host) -> bool | None:
    """Returns what the mark says, or None without one. A damaged mark must not switch a check off."""
    digests = host.system["transport"].get("digests", {})
    return digests[MARK] != digest_of(_ABSENT) if MARK in digests else None


def has_traces(host: Host) -> bool:
    """Returns whether converge seems to have written a spec. Releases 0.1.0 and 0.2.0 left no mark."""
    has_transport = host.system["transport"]["files"][STATE_FILE] is not None or any(
        spec.is_ours and spec.content and spec.path != PATH for spec in specs_of(host).values()
    )
    return bool(
        (has_transport and "cdi" in host.settings["npufleet_converge_roles"])
        or host.system.get("has_cdi_backups")
        or any(fence.get("needs_spec") for fence in host.fences.values())
    )


def _plan(host: Host, found: Plan, text: str) -> None:
    if compare(host, MARK, text) is not Held.SAME:
        # No job notices the mark, so a roll drains no host for it.
        found.write(host, MARK, text, meaning=())


def plan_present(host: Host, found: Plan) -> None:
    _plan(host, found, _PRESENT)


def plan_absent(host: Host, found: Plan) -> None:
    """Removes the mark. Where traces would then be taken for those of an earlier release, it says `absent`."""
    _plan(host, found, _ABSENT if host.has_npus and has_traces(host) else "")


def plan_beside_transport(host: Host, found: Plan) -> None:
    """Keeps the first files of the role transport from passing for traces of the role cdi."""
    spec = specs_of(host).get(PATH)
    is_applied = says_applied(host) or has_traces(host) or (spec and spec.is_ours)
    if host.has_npus and (host.settings["cdi_state"] == "absent" or not is_applied):
        _plan(host, found, _ABSENT)


def note_written(host: Host, plan: Plan) -> None:
    """Updates the facts, from which the next role plans."""
    if {"path": MARK, "content": _PRESENT} in plan.files:
        host.system["transport"].setdefault("digests", {})[MARK] = digest_of(_PRESENT)
