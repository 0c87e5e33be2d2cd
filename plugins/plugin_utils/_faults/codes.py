"""Judges a chip's fault codes by the vendor's classes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ...module_utils._facts.npu import Chip
from ...module_utils._npu.chips import HEALTH_STATES
from .classes import CODES_BY_CLASS
from .meanings import meaning_of
from .remedies import Remedy, gravity

HARMLESS, UNLISTED = "NotHandleFault", "unlisted"
# The device plugin takes a chip out of scheduling for each class that has a remedy.
_REMEDIES: dict[str, Remedy] = {
    "RestartRequest": "rerun",
    "RestartBusiness": "rerun",
    "FreeRestartNPU": "reset",
    "RestartNPU": "reset",
    "PreSeparateNPU": "replace",
    "SeparateNPU": "replace",
}
_MAJOR, _CRITICAL = 2, 3


class Fault(NamedTuple):
    code: str
    # The vendor's class, or `unlisted`.
    kind: str
    meaning: str
    remedy: Remedy


def _expanded(table: str) -> Iterator[str]:
    for word in table.split():
        prefix, spans = word.split(":")
        for span in spans.split(","):
            first, __, last = span.partition("-")
            yield from (f"{prefix}{end:04X}" for end in range(int(first, 16), int(last or first, 16) + 1))


@lru_cache(maxsize=None)
def classes() -> dict[str, str]:
    return {code: kind for kind, table in CODES_BY_CLASS.items() for code in _expanded(table)}


def fault_of(code: str, severity: int | None = None) -> Fault:
    """Looks up a code. An unlisted one is judged by its severity, from 0 to 3, and without one as major."""
    code = re.sub("^0X", "", code.upper())
    meaning = meaning_of(int(code, 16)) if re.fullmatch("[0-9A-F]{1,8}", code) else "unknown fault"
    if code in classes():
        return Fault(code, classes()[code], meaning, _REMEDIES.get(classes()[code]))
    severity = _MAJOR if severity is None else severity
    return Fault(code, UNLISTED, meaning, None if severity < _MAJOR else "reset" if severity < _CRITICAL else "replace")


def faults_of(chip: Chip) -> list[Fault]:
    """Returns the chip's faults, the gravest first. The chip's health stands in for a severity that is not read."""
    worst = HEALTH_STATES.index(chip["health"]) if chip["health"] in HEALTH_STATES else None
    codes, severities = dict.fromkeys(chip["error_codes"] or ()), chip.get("severities") or {}
    if worst == _CRITICAL and any(classes().get(code) in _REMEDIES for code in codes):
        # The listed code may be the critical one, and no board is given up on a guess.
        worst = _MAJOR
    faults = (fault_of(code, severities.get(code, worst)) for code in codes)
    return sorted(faults, key=lambda fault: (-gravity(fault.remedy), fault.kind in (HARMLESS, UNLISTED), fault.code))
