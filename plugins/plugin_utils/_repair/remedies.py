"""Which remedy is next for what blocks a host."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta

from ...module_utils._facts.repair import Attempt, Cause
from ...module_utils._repair.records import REMEDIES
from .._converge.pending import pending
from .._driver.state import signs_of_life
from .._faults.remedies import NO_RESET, remedy_of
from .._fleet.host import Host
from .._fleet.variables import RepairVariables
from .subject import Subject, chips_of, rules_of

CONVERGE, RESTORE, RESET, REBOOT = REMEDIES
MAX_TRIES = 2
# A remedy that is cut short so often may itself be what takes the host away.
MAX_STARTS = 3
_MEMORY = timedelta(days=7)

# For the findings whose fix names no remedy of its own.
_BY_RULE = {
    "npu-health": [RESET, REBOOT],
    "burn-in-chip": [RESET, REBOOT],
    "hccn-file-live": [RESTORE],
    **{rule: [REBOOT] for rule in ("npu-not-in-driver", "npu-missing", "npu-count", "npu-device-node")},
    "npu-reboot-pending": [REBOOT],
}


def is_allowed(remedy: str, settings: RepairVariables) -> bool:
    return settings.get(f"repair_allow_{remedy}") is True


def recent(journal: Sequence[Attempt], now: str) -> list[Attempt]:
    oldest = (datetime.fromisoformat(now) - _MEMORY).isoformat()
    return [attempt for attempt in journal if attempt["time"] >= oldest]


def ladder(cause: Cause, host: Host) -> list[str]:
    """The remedies that can help, the least first."""
    steps = [RESET, REBOOT] if remedy_of(cause["fix"]) in ("rerun", "reset") else _BY_RULE.get(cause["rule"], [])
    if not cause["chips"] or not set(cause["chips"]) <= set(host.chips):
        steps = [step for step in steps if step == REBOOT]
    # No boot loads a driver that is not installed.
    if cause["fix"].endswith(NO_RESET) or not (host.npu["installed_driver_version"] or host.npu["driver_version"]):
        steps = []
    roles = set(cause["fixed_by"]) & set(host.settings["npufleet_converge_roles"])
    return [CONVERGE] * bool(pending(host, roles)) + steps


def tried(cause: Cause, journal: Sequence[Attempt]) -> list[str]:
    """A fault of another chip is another fault."""
    own = (attempt for attempt in journal if cause["rule"] in attempt["rules"])
    chips = set(cause["chips"])
    return [it["remedy"] for it in own if not (chips and it["chips"]) or chips & set(it["chips"])]


def next_attempt(causes: Sequence[Cause], journal: Sequence[Attempt], one: Subject, now: str) -> Attempt | None:
    """One that is allowed. A cause gets the same remedy again only if it has no other."""
    wanted: dict[str, list[Cause]] = {}
    for cause in causes:
        steps, before = (
            [step for step in ladder(cause, one.host) if is_allowed(step, one.settings)],
            tried(cause, journal),
        )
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
