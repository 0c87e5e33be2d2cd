"""Rules that show what `quarantine` has taken out, and what a fence does to the other rules."""

from __future__ import annotations

from collections.abc import Collection

from ...module_utils._repair.records import TICKET, is_open
from .._cdi.npu import spec_in_use
from .._fleet.host import Host
from .._fleet.text import listed
from .chip_health import part_of
from .engine import WARN, Hit, Outcome, RuleSet

RULES = RuleSet(reads=("system.fences",), is_momentary=True)

# What these find on a chip harms no job that does without it. An address or an HCCS link concerns other chips too.
_OF_ONE_CHIP = (
    *("npu-health", "npu-memory", "npu-repeat", "link-down", "burn-in-chip", "burn-in-port"),
    *("job-hardware", "job-link"),
)


def can_fence(rule_id: str, devices: Collection[object]) -> bool:
    return rule_id in _OF_ONE_CHIP and bool(devices)


def way_round_fence(host: Host) -> str | None:
    """Says how a job would still get a chip that our CDI spec leaves out, or returns None."""
    if not spec_in_use(host):
        return "the host has no CDI spec of ours, so nothing would keep jobs off the chip"
    engines = (it["name"] for it in host.system.get("engines", ()) if it["is_vendor_default"])
    return next((f"{name} runs containers with ascend-docker-runtime, which knows no fence" for name in engines), None)


def is_fenced(rule_id: str, host: Host, hit: Hit) -> bool:
    if not (can_fence(rule_id, hit.devices) and set(hit.devices) <= set(host.fences)):
        return False
    return not (any(fence.get("needs_spec") for fence in host.fences.values()) and way_round_fence(host))


def record_damage(host: Host) -> str | None:
    return next((gap["why"] for gap in host.system.get("skipped", ()) if gap["what"] == "quarantine"), None)


@RULES.for_host("npu-fenced", "Repair the chip, and run release.", about=lambda host: host.fences)
def _fenced(host: Host) -> Outcome:
    """Warns of a chip that `quarantine` has fenced. That chip's own faults only warn meanwhile."""
    for key, fence in host.fences.items():
        chip = host.chips.get(key)
        is_new = chip and fence["serial"] and chip.get("serial") not in (None, fence["serial"])
        found = f"{part_of(chip) if chip else f'NPU {key}'} since {fence['since']}: {fence['reason']}"
        yield Hit("An NPU is fenced", f"{found}; it has another board now" if is_new else found, WARN, devices=(key,))


@RULES.for_host("host-quarantined", "Run repair, or release.", about=lambda host: host.hold)
def _quarantined(host: Host) -> Outcome:
    """Warns of a host that `quarantine` or `repair` has taken out, and has not put back, and of a record of that which
    cannot be read."""
    record = host.hold
    damage = record_damage(host)
    if damage:
        yield Hit("The host's record of quarantine cannot be read", damage, WARN, "Move it aside, and run quarantine.")
    if record and is_open(record):
        causes = listed((f"{cause['rule']}: {cause['message']}" for cause in record["causes"]), 4, "; ")
        fix = "Follow its ticket, and run release." if record["state"] == TICKET else None
        yield Hit("The host is in quarantine", f"since {record['since']}: {causes}", WARN, fix)
