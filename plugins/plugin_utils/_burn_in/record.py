"""Turns a finished burn-in into the content of burn-in.json."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime

from ...module_utils._burn_in.job import ALL_REDUCE, BROKEN, CHIPS, HCCL, Outcome
from .._fleet.burn_in_record import (
    SCHEMA,
    BurnInRecord,
    ChipVerdict,
    FabricRecord,
    HostRecord,
    Omitted,
    PairRecord,
    rate_text,
    soak_shortfalls,
)
from .._rules.engine import BLOCKING
from .blame import blame
from .campaign import Campaign, Scan
from .standard import Standard
from .targets import NOT_MEANT

NO_PARTNER = "a port has no idle partner of its rail and speed on another host"
# The other figures also depend on the host's memory, BIOS and load.
_OF_THE_PART_ALONE = ("compute", "memory", "traffic")


def add_figures(campaign: Campaign) -> list[FabricRecord]:
    """Adds the figures and verdicts to the hosts' records, and returns the faults of the fabric."""
    _add_chips(campaign)
    return [fault for scan in campaign.scans for fault in _add_ports(campaign, scan)]


def finish(campaign: Campaign, now: datetime) -> BurnInRecord:
    # A soak has done this after each of its passes.
    fabric = campaign.fabric if campaign.passes else add_figures(campaign)
    return {
        "schema": SCHEMA,
        "created": now.isoformat(timespec="seconds"),
        "seconds": campaign.settings["burn_in_seconds"],
        "tolerance_percent": campaign.settings["burn_in_tolerance"],
        "floor_percent": campaign.settings["burn_in_floor"],
        "rounds": campaign.rounds,
        "hosts": {
            name: own for name, own in campaign.records.items() if own["is_subject"] or own["ports"] or own["chips"]
        },
        "fabric": fabric,
    }


def _add_ports(campaign: Campaign, scan: Scan) -> Iterator[FabricRecord]:
    targets, found = scan.targets, blame(scan.ports, scan.trials, campaign.limits)
    unsteady = {place for trial in found.unexplained for place in (trial.one, trial.other)}
    pairs: dict[int, list[PairRecord]] = defaultdict(list)
    for it in scan.trials:
        for own, other in ((it.one, it.other), (it.other, it.one)):
            pairs[own].append({"round": it.round, "partner": str(targets[other]), "gbps": it.gbps, "note": it.note})
    for place, (target, verdict) in enumerate(zip(targets, found.verdicts)):
        name, usual = target.port.host, found.evidence.usual.get(target.port.peers)
        if verdict == "untested" and (name in campaign.away or place in scan.unfit):
            continue
        if not pairs[place]:
            campaign.leave_out(name, target.endpoint["test"], NO_PARTNER)
            continue
        campaign.records[name]["ports"].append(
            {
                "test": target.endpoint["test"],
                "device": target.device,
                "cable": target.cable,
                "line_gbps": target.port.line_gbps,
                "gbps": found.evidence.best.get(place),
                "peers_gbps": usual and round(usual, 2),
                "verdict": verdict,
                "unsteady": place in unsteady,
                "pairs": pairs[place],
            }
        )
    for fault in found.fabric:
        lines = [f"{targets[it.one]} with {targets[it.other]}: {rate_text(it.gbps)}" for it in fault.trials]
        yield {"kind": fault.kind, "switches": fault.switches, "pairs": lines}


def chip_verdict(test: str, outcome: Outcome, usual: float | None, tolerance: float) -> ChipVerdict:
    if outcome["value"] is None:
        return "wrong" if outcome["state"] == BROKEN else "unknown"
    if usual is None:
        return "uncompared"
    if outcome["value"] >= usual * (1 - tolerance):
        return "good"
    return "slow" if test in _OF_THE_PART_ALONE and outcome["value"] < usual * (1 - 2 * tolerance) else "doubtful"


def _add_chips(campaign: Campaign) -> None:
    done = [(name, *pair) for name, own in campaign.chip_outcomes.items() for pair in zip(campaign.chips[name], own)]
    values: dict[object, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for name, target, outcome in done:
        if outcome["value"] is not None:
            values[target.peers][name].append(outcome["value"])
    references = {name for name, own in campaign.records.items() if not own["is_subject"]}
    standards = {peers: Standard(own, references) for peers, own in values.items()}
    for name, target, outcome in done:
        test, standard = target.test["test"], standards.get(target.peers)
        peers_value, peer_hosts = standard.of(name) if standard else (None, [])
        campaign.records[name]["chips"].append(
            {
                "test": test,
                "device": target.device,
                "value": outcome["value"] and round(outcome["value"], 2),
                "peers_value": peers_value,
                "peer_hosts": peer_hosts,
                "verdict": chip_verdict(test, outcome, peers_value, campaign.limits.tolerance),
                "note": outcome["note"],
            }
        )


def not_run(host: HostRecord, tests: Collection[str]) -> Iterator[Omitted]:
    """Yields why each of these tests did not run on all of the host's parts."""
    ran = {port["test"] for port in host["ports"]} | {
        HCCL if it["test"] == ALL_REDUCE else CHIPS for it in host["chips"]
    }
    for test in tests:
        reasons = [
            it["reason"] for it in host["left_out"] if it["test"] in (test, "all") and it["reason"] not in NOT_MEANT
        ]
        if reasons or test not in ran:
            yield {"test": test, "reason": "; ".join(reasons or host["errors"]) or "it gave no result"}


def is_proven(host: HostRecord) -> bool:
    """Returns whether a host was loaded to the end, with each required test and with nothing slow or unknown."""
    events = host["soak"]["events"] if "soak" in host else ()
    if host.get("unmet") or soak_shortfalls(host) or any(event["severity"] in BLOCKING for event in events):
        return False
    verdicts = {*(port["verdict"] for port in host["ports"]), *(chip["verdict"] for chip in host["chips"])}
    is_cut_short = any(entry["test"] == "all" or entry["reason"] == NO_PARTNER for entry in host["left_out"])
    is_sound = verdicts <= {"good", "doubtful", "uncompared"} and not host["errors"]
    return host["is_subject"] and bool(verdicts) and is_sound and not is_cut_short
