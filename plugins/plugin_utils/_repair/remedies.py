"""Which remedy is next for what blocks a host."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from ...module_utils._facts.repair import Attempt, Cause
from ...module_utils._repair.records import REMEDIES
from .._converge.pending import pending
from .._driver.state import signs_of_life
from .._fleet.host import Host
from .._fleet.variables import RepairVariables
from .._incidents.opening import RECURRENCE
from .subject import Subject, chips_of, rules_of

CONVERGE, RESTORE, RESET, REBOOT = REMEDIES
MAX_TRIES = 2
# A remedy that is cut short so often may itself be what takes the host away.
MAX_STARTS = 3

# What is tried for a finding's remedy. A code that calls for a new run has outlived its jobs once the host is drained.
_STEPS = {RESTORE: [RESTORE], "rerun": [RESET, REBOOT], RESET: [RESET, REBOOT], REBOOT: [REBOOT]}


def is_allowed(remedy: str, settings: RepairVariables) -> bool:
    return settings.get(f"repair_allow_{remedy}") is True


def recent(journal: Sequence[Attempt], now: str) -> list[Attempt]:
    oldest = (datetime.fromisoformat(now) - RECURRENCE).isoformat()
    return [attempt for attempt in journal if attempt["time"] >= oldest]


def ladder(cause: Cause, host: Host) -> list[str]:
    """Returns the remedies that can help, the mildest first."""
    steps = _STEPS.get(cause.get("remedy") or "", [])
    if not cause["chips"] or not set(cause["chips"]) <= set(host.chips):
        steps = [step for step in steps if step == REBOOT]
    # No boot loads a driver that is not installed.
    if not (host.npu["installed_driver_version"] or host.npu["driver_version"]):
        steps = []
    roles = set(cause["fixed_by"]) & set(host.settings["npufleet_converge_roles"])
    return [CONVERGE, *steps] if pending(host, roles) else steps


def tried(cause: Cause, journal: Sequence[Attempt]) -> list[str]:
    """Returns the remedies that were tried for the cause. Those for another chip do not count."""
    own = (attempt for attempt in journal if cause["rule"] in attempt["rules"])
    chips = set(cause["chips"])
    return [it["remedy"] for it in own if not (chips and it["chips"]) or chips & set(it["chips"])]


def next_attempt(causes: Sequence[Cause], journal: Sequence[Attempt], one: Subject, now: str) -> Attempt | None:
    """Returns the mildest remedy that is due and allowed. A cause gets the same one again only if it has no other."""
    wanted: dict[str, list[Cause]] = {}
    for cause in causes:
        steps = [step for step in ladder(cause, one.host) if is_allowed(step, one.settings)]
        before = tried(cause, journal)
        if steps:
            wanted.setdefault(next((step for step in steps if step not in before), steps[-1]), []).append(cause)
    if not wanted:
        return None
    remedy = min(wanted, key=REMEDIES.index)
    return {
        "remedy": remedy,
        "rules": rules_of(wanted[remedy]),
        "chips": chips_of(wanted[remedy]),
        "signs_of_life": signs_of_life(one.host) if remedy in (RESET, REBOOT) else [],
        "time": now,
        "starts": 1,
        "outcome": None,
    }
