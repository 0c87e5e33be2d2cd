"""A soak repeats the burn-in in passes, until each host has had its seconds of load.

The record keeps the figures of the first pass. Of the others it keeps only what went wrong, so it does not grow.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator, Mapping
from datetime import datetime

from ...module_utils._burn_in.job import measured
from .._fleet.burn_in_record import HostRecord, SoakEvent, SoakRecord
from .._fleet.host import Host
from .._fleet.text import listed
from .._rules import burn_in
from .._rules.engine import BLOCKING, FAIL, WARN, Hit
from .campaign import Campaign, Reply
from .record import add_figures, chip_verdict

# A host goes on alone for about so long before it needs the controller again.
_LONGEST_STRETCH = 240
_MAX_EVENTS, _MAX_GAPS = 100, 20
_RULES = [rule for rule in burn_in.RULES.rules if rule.id in ("burn-in-port", "burn-in-chip")]
_SUNK = "Check the cooling and the power. For a port, also check its optics, its partner and its switch."


def new_soak(duration: int) -> SoakRecord:
    return {"duration": duration, "loaded": 0, "events": [], "gaps": [], "unread": [], "celsius": {}}


def stamp(time: datetime) -> str:
    return time.isoformat(timespec="seconds")


def _keep(soak: SoakRecord, event: SoakEvent) -> None:
    """Keeps the first event of each kind on each part."""
    key = (event["message"], event["severity"], event["devices"])
    if all((it["message"], it["severity"], it["devices"]) != key for it in soak["events"]):
        soak["events"] = sorted([*soak["events"], event], key=lambda it: it["severity"] not in BLOCKING)[:_MAX_EVENTS]


def add_event(soak: SoakRecord, time: datetime, rule: str, hit: Hit) -> None:
    event: SoakEvent = {
        "time": stamp(time),
        "rule": rule,
        "severity": hit.severity,
        "message": hit.message,
        "evidence": hit.evidence,
        "fix": hit.fix or "",
        "devices": list(hit.devices),
    }
    _keep(soak, event)


def take(campaign: Campaign, replies: Mapping[str, Reply]) -> None:
    """Adds what the hosts' readings of a round have shown."""
    for name, reply in replies.items():
        if new := reply.get("watched"):
            soak = campaign.records[name]["soak"]
            soak["loaded"], soak["unread"] = round(soak["loaded"] + new["loaded"], 2), new["unread"]
            soak["gaps"] = [*soak["gaps"], *new["gaps"]][:_MAX_GAPS]
            soak["celsius"].update({key: max(it, soak["celsius"].get(key, it)) for key, it in new["celsius"].items()})
            for event in new["events"]:
                _keep(soak, event)


def _figures(record: HostRecord) -> dict[tuple[str, object], float | None]:
    ports = [(("traffic", it["device"]), it["gbps"]) for it in record["ports"] if it["verdict"] != "fabric"]
    return dict([*ports, *(((it["test"], it["device"]), it["value"]) for it in record["chips"])])


def _verdicts(record: HostRecord) -> Iterator[tuple[str, Hit]]:
    for rule in _RULES:
        for __, hit in rule.check([Host("", burn_in=record)]):
            if isinstance(hit, Hit):
                yield rule.id, Hit(hit.message, hit.evidence, hit.severity, hit.fix or rule.fix, devices=hit.devices)


def _compare(first: HostRecord, later: HostRecord, tolerance: float, now: datetime) -> None:
    """Adds what a later pass has found. Peers may all sink together, so each part is also compared with itself."""
    soak, old, figures = first["soak"], [(hit.message, hit.devices) for __, hit in _verdicts(first)], _figures(later)
    named: set[object] = set()
    for rule, hit in _verdicts(later):
        named.update(hit.devices if hit.severity in BLOCKING else ())
        if (hit.message, hit.devices) not in old:
            add_event(soak, now, rule, hit)
    for (test, device), usual in _figures(first).items():
        value, name = figures.get((test, device)), burn_in.part_name(test, device)
        if (test, device) not in figures and len(soak["gaps"]) < _MAX_GAPS:
            reasons = listed(it["reason"] for it in later["left_out"] or first["left_out"][-1:])
            soak["gaps"].append(f"{name} has no result in the pass that ended at {stamp(now)}: {reasons}")
        elif value and usual and device not in named and value < usual * (1 - tolerance):
            is_slow = chip_verdict(test, measured(value), usual, tolerance) == "slow"
            devices, evidence = () if device is None else (device,), f"{name}: {value:g}, after {usual:g} at first"
            hit = Hit("A part has become slower", evidence, FAIL if is_slow else WARN, _SUNK, devices=devices)
            add_event(soak, now, "burn-in-port" if test == "traffic" else "burn-in-chip", hit)


def next_pass(campaign: Campaign, now: datetime) -> bool:
    """Ends a pass of a soak, and returns whether another one has begun."""
    soaks = {name: own["soak"] for name, own in campaign.records.items() if "soak" in own}
    if not soaks:
        return False
    ended = copy.copy(campaign)
    if campaign.passes:
        ended.records = {
            name: {**it, "ports": [], "chips": [], "left_out": []} for name, it in campaign.records.items()
        }
    known = [(fault["kind"], fault["switches"][0]) for fault in campaign.fabric]
    for fault in add_figures(ended):
        if not campaign.passes or (fault["kind"], fault["switches"][0]) not in known:
            campaign.fabric.append({**fault, "pairs": [f"{stamp(now)}: {pair}" for pair in fault["pairs"]]})
    left = {}
    for name in soaks.keys() & campaign.subjects - campaign.away:
        if campaign.passes:
            _compare(campaign.records[name], ended.records[name], campaign.limits.tolerance, now)
        # Without any figure, nothing can load it.
        if soaks[name]["loaded"] < soaks[name]["duration"] and any(_figures(ended.records[name]).values()):
            left[name] = soaks[name]["duration"] - soaks[name]["loaded"]
    campaign.passes += 1
    if left:
        kinds = len(campaign.scans) + bool(campaign.chip_outcomes)
        campaign.repeat(left, min(math.ceil(max(left.values()) / kinds), _LONGEST_STRETCH))
    return bool(left)
