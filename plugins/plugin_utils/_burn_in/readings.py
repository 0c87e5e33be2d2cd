"""Judges what a host has read of itself during one round of a soak, by the gate's own rules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timezone
from typing import cast

from ...module_utils._burn_in.job import Job, Results
from ...module_utils._burn_in.watch import LoadReading, unpacked
from ...module_utils._facts.npu import Chip, NpuFacts
from .._fabric.link_signs import drops, links_of, span
from .._fleet.burn_in_record import SoakRecord
from .._fleet.host import Host
from .._fleet.text import listed
from .._rules.catalogue import RULES
from .._rules.chip_health import part_of
from .._rules.engine import FAIL, WARN, Hit
from .._rules.outcomes import outcomes
from .._rules.rdma import ports_for_jobs
from .._rules.readings import is_read
from .soak import add_event, new_soak, stamp

# Their warnings fail a soak: it is the test that the gate's doubt calls for.
_FAILING = ("npu-throttled", "npu-memory-growth")
_WATCHING = (
    *("npu-health", "npu-memory", "npu-hccs", "npu-link-errors", "pcie-degraded", "link-optics"),
    *("link-lanes", "link-bit-errors", "link-errors", "rdma-counters", *_FAILING),
)
_RULES = {rule.id: rule for rule in RULES}
# These show only the present, so they may be unread for no more than so many seconds, or that share of a round.
_PRESENT = {"health": "health", "error_codes": "error codes", "clock.celsius": "clock or heat"}
_BLIND_SECONDS, _BLIND_SHARE = 120, 1 / 3
_HCA_DROPS = ("link_downed", "carrier_down_count", "carrier_changes")


def _as_read(before: Host, reading: LoadReading) -> Host:
    npu = cast(NpuFacts, {**before.npu, "devices": reading["devices"], "pci": reading["pci"], **reading["gaps"]})
    read_at = datetime.fromtimestamp(reading["time"], timezone.utc)
    return replace(before, npu=npu, rdma=reading["rdma"], baseline=before, read_at=read_at)


def _of_rules(host: Host) -> Iterator[tuple[str, Hit]]:
    found = outcomes([host], [_RULES[name] for name in _WATCHING])
    return ((rule.id, hit) for rule, __, hit in found if isinstance(hit, Hit))


def _drops(before: Host, host: Host) -> Iterator[tuple[str, Hit]]:
    """Yields each link that was up at the probe, and is down or has come up again."""
    were_up = {link.name: link.facts.get("link_history") for link in links_of(before) if link.is_up}
    for link in links_of(host):
        old, new = were_up.get(link.name), link.facts.get("link_history")
        if link.name in were_up and (
            link.facts["link"] == "DOWN" or (old and new and new["up_count"] > old["up_count"])
        ):
            last = [f"down for {span(it.seconds)}, {span(it.seconds_ago)} earlier" for it in drops(host, link, 1)[-1:]]
            yield (
                "link-flaps",
                Hit("An NPU's link has dropped", listed([link.name, *last]), devices=(link.physical_id,)),
            )
    states = {f"{name}:{it['number']}": it["state"] for name, hca in host.hcas.items() for it in hca["ports"]}
    bounced = {part.name for part, more, __ in host.rises("hca") for it in more if more[it] and it.endswith(_HCA_DROPS)}
    for name in ports_for_jobs(before):
        if name in bounced or not (states.get(name) or "ACTIVE").startswith("ACTIVE"):
            yield "rdma-port-down", Hit("An HCA's link has dropped", name, devices=(name,))


def _uncorrected(chip: Chip) -> int:
    return sum(ecc["uncorrected"] for ecc in (chip.get("ecc") or {}).values())


def _losses(before: Host, host: Host) -> Iterator[tuple[str, Hit]]:
    """Yields the parts that have gone since the probe, and the chips that have lost data."""
    for key, chip in () if host.errors("listing") else before.chips.items():
        if key not in host.chips:
            yield "npu-missing", Hit("An NPU has gone", part_of(chip), devices=(key,))
        elif is_read(chip, "ecc") and _uncorrected(host.chips[key]) > _uncorrected(chip):
            yield "npu-memory-growth", Hit("An NPU has had an uncorrectable error", part_of(chip), devices=(key,))
    for name in () if host.errors("hca") else before.hcas.keys() - host.hcas.keys():
        yield "rdma-missing", Hit("An HCA has gone", name, devices=(name,))


def _counted(host: Host) -> set[str]:
    """Returns the counters and histories that were read. They keep what has happened, so the latest reading tells."""
    chips = ((key, name) for key, chip in host.chips.items() for name in ("ecc", "hccs") if is_read(chip, name))
    return {
        *(f"the {name} of NPU {key}" for key, name in chips),
        *(f"the counters of {part.name}" for part in host.parts if part.counters),
        *(f"the history of {link.name}" for link in links_of(host) if link.facts.get("link_history")),
    }


def _missed(before: Host, host: Host) -> Iterator[str]:
    for key in before.chips:
        yield from (f"the {_PRESENT[it]} of NPU {key}" for it in _PRESENT if not is_read(host.chips.get(key, {}), it))
    yield from (f"the state of {name}" for name in before.hcas if not is_read(host.hcas.get(name, {}), "ports.state"))


def _in_a_soak(host: Host, rule: str, hit: Hit) -> Hit:
    """Returns the hit with its fix and its severity. The site's word on the rule holds here too."""
    severity = FAIL if rule in _FAILING or "temperature alarm" in hit.message else hit.severity
    chosen = WARN if rule in host.settings["gate_skip_rules"] else host.settings["gate_severity"].get(rule, severity)
    return replace(hit, severity=str(chosen), fix=hit.fix or _RULES[rule].fix)


def judged(before: Host, job: Job, results: Results) -> SoakRecord:
    """Returns what a round adds to the soak of a host. `before` is its probe from before the first round."""
    soak, readings = new_soak(0), list(map(unpacked, results["readings"]))
    if any(outcome["value"] for outcome in results["outcomes"]):
        # A port that waits for its partner has no load.
        soak["loaded"] = min(results["seconds"], 2 * job["seconds"]) if job["pairs"] else results["seconds"]
    # The gate reports what the host had before.
    old = {(hit.message, hit.severity, hit.devices) for rule, hit in _of_rules(before) if rule not in _FAILING}
    blind: dict[str, float] = defaultdict(float)
    for reading, end in zip(readings, [*(it["time"] for it in readings[1:]), None]):
        host = _as_read(before, reading)
        for rule, hit in (*_of_rules(host), *_drops(before, host), *_losses(before, host)):
            if (hit.message, hit.severity, hit.devices) not in old:
                add_event(soak, host.read_at, rule, _in_a_soak(host, rule, hit))
        for what in _missed(before, host):
            blind[what] += end - reading["time"] if end else reading["seconds"]
        for key, chip in host.chips.items():
            if (clock := chip.get("clock")) and clock["celsius"] is not None:
                soak["celsius"][str(key)] = max(clock["celsius"], soak["celsius"].get(str(key), clock["celsius"]))
    began = stamp(datetime.fromtimestamp(readings[0]["time"], timezone.utc))
    most = min(_BLIND_SECONDS, _BLIND_SHARE * results["seconds"])
    soak["gaps"] = [f"{what} could not be read for {span(it)} after {began}" for what, it in blind.items() if it > most]
    needed = _counted(before) | {f"the history of {link.name}" for link in links_of(before) if link.is_up}
    soak["unread"] = [f"{what} could not be read at the end" for what in sorted(needed - _counted(host))]
    return soak
