"""Rules that show what `quarantine` has taken out, and what a fence does to the other rules."""

from __future__ import annotations

from collections.abc import Collection

from ...module_utils._repair.records import RELEASED, TICKET
from .._fleet.host import Host
from .._fleet.text import listed
from .chip_health import part_of
from .engine import WARN, Hit, Outcome, RuleSet

RULES = RuleSet(reads=("system.fences",))

# What these find on a chip harms no job that does without it. An address or an HCCS link concerns other chips too.
_OF_ONE_CHIP = ("npu-health", "npu-memory", "npu-repeat", "link-down", "burn-in-chip", "burn-in-port")


def can_fence(rule_id: str, devices: Collection[object]) -> bool:
    return rule_id in _OF_ONE_CHIP and bool(devices)


def is_fenced(rule_id: str, host: Host, hit: Hit) -> bool:
    return can_fence(rule_id, hit.devices) and set(hit.devices) <= set(host.fences)


@RULES.for_host("npu-fenced", "Repair the chip, and run release.", about=lambda host: host.fences)
def _fenced(host: Host) -> Outcome:
    """Warns of a chip that `quarantine` has fenced. That chip's own faults only warn meanwhile."""
    for key, fence in host.fences.items():
        chip = host.chips.get(key)
        is_new = chip and fence["serial"] and chip.get("serial") not in (None, fence["serial"])
        found = f"{part_of(chip) if chip else f'NPU {key}'} since {fence['since']}: {fence['reason']}"
        yield Hit("An NPU is fenced", found + "; it has another board now" * bool(is_new), WARN, devices=(key,))


@RULES.for_host("host-quarantined", "Run repair, or release.", about=lambda host: host.system.get("quarantine"))
def _quarantined(host: Host) -> Outcome:
    """Warns of a host that `quarantine` or `repair` has taken out, and has not put back."""
    record = host.system["quarantine"]
    if record and record["state"] != RELEASED:
        causes = listed((f"{cause['rule']}: {cause['message']}" for cause in record["causes"]), 4, "; ")
        fix = "Follow its ticket, and run release." if record["state"] == TICKET else None
        yield Hit("The host is in quarantine", f"since {record['since']}: {causes}", WARN, fix)
