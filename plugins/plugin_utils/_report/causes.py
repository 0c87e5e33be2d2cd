"""What the run's latest gate holds against each host, in a form that a program can act on."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

from ...module_utils._facts.repair import Cause
from ...module_utils._host.errors import excerpt
from .._ansible.actions import run_folder
from .._fleet.action import read_on_controller, write_on_controller
from .._fleet.host import Host
from .._fleet.text import printable
from .._rules.engine import FAIL, Hit, Rule
from .._rules.fences import is_fenced

_MAX_EVIDENCE, _MAX_EVENTS, _MAX_CHARACTERS = 8, 20, 500


class Charges(TypedDict):
    blocking: list[Cause]
    # Those that would block without a fence.
    fenced: list[Cause]
    # The latest of gate_history.
    events: list[str]


def _line(text: str) -> str:
    return printable(excerpt(text, _MAX_CHARACTERS))


def charges_of(hits: Iterable[tuple[Host, Rule, Hit]]) -> dict[str, Charges]:
    found: dict[str, Charges] = {}
    for host, rule, hit in sorted(hits, key=lambda entry: entry[2].severity != FAIL):
        if host.name not in found:
            events = [f"{it.time:%Y-%m-%d %H:%M} {it.part.name}: {it.kind} {it.what}" for it in host.events]
            found[host.name] = {"blocking": [], "fenced": [], "events": events[-_MAX_EVENTS:]}
        causes = found[host.name]["fenced"] if is_fenced(rule.id, host, hit) else found[host.name]["blocking"]
        chips = [device for device in hit.devices if isinstance(device, int)]
        new: Cause = {
            "rule": rule.id,
            "severity": hit.severity,
            "message": _line(hit.message),
            "evidence": [_line(hit.evidence)],
            "fix": _line(hit.fix or rule.fix),
            "fixed_by": list(rule.fixed_by if hit.fixed_by is None else hit.fixed_by),
            "chips": chips,
        }
        key = (rule.id, new["message"], new["fix"], bool(chips))
        same = next((it for it in causes if (it["rule"], it["message"], it["fix"], bool(it["chips"])) == key), None)
        if same:
            same["evidence"] = [*same["evidence"], *new["evidence"]][:_MAX_EVIDENCE]
            same["chips"] = sorted({*same["chips"], *chips})
        else:
            causes.append(new)
    return found


def _path() -> Path:
    return run_folder() / "npufleet-charges.json"


def save(charges: dict[str, Charges]) -> None:
    """Apart from the gate's result, which each host would walk."""
    write_on_controller(_path(), json.dumps(charges))


def load() -> dict[str, Charges]:
    return dict(json.loads(read_on_controller(_path())))
