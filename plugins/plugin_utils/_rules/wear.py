"""Rules about the error counters of HCAs."""

from __future__ import annotations

from .._fleet.host import Host
from .._fleet.text import listed
from .engine import WARN, Hit, Outcome, RuleSet, hcas
from .rdma import ports_for_jobs

RULES = RuleSet(about=hcas)

# A boot alone takes a netdev's carrier down and up again.
_ALLOWED = {"carrier_changes": 4}


@RULES.for_host(
    "rdma-counters",
    "Check the cable and optics for link and symbol errors, and PFC and ECN for the others.",
    reads=("rdma.devices.ports.counters",),
    needs_earlier=True,
)
def _growth(host: Host) -> Outcome:
    """With `gate_history` or `gate_baseline`: warns of an HCA's error counter that has grown."""
    message = f"An error counter has grown since the {'baseline' if host.baseline else 'last gate'}"
    for part, more, __ in host.rises("hca"):
        for name, count in more.items():
            if count > _ALLOWED.get(name, 0):
                yield Hit(message, f"{part.name} {name}: {count} more", WARN, devices=(part.device,))


@RULES.for_host(
    "rdma-counter-full",
    "Check the cable and optics. Then reset the counters with `perfquery -R`, or reload the driver.",
    reads=("rdma.devices.ports.full_counters",),
)
def _full(host: Host) -> Outcome:
    """Warns of an HCA's error counter that has stopped at its highest value, and so can show no rise."""
    for label, port in ports_for_jobs(host).items():
        if port["full_counters"]:
            counts = listed(f"{name} at {port['counters'][name]}" for name in port["full_counters"])
            message = "An error counter is full, so the gate cannot tell whether errors go on"
            yield Hit(message, f"{label}: {counts}", WARN, devices=(label,))
