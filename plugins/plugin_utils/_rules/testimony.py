"""Rules about what a host itself says is wrong. A log tells of the past, so they only warn."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from ...module_utils._facts.testimony import Statement
from ...module_utils._testimony.statements import ERROR, FAULT, LOG_START, pattern_of
from .._fleet.host import Host
from .citations import quoted
from .engine import CHIP_LOST, WARN, FleetOutcome, Hit, LeftOut, Outcome, RuleSet, probed, runs_jobs

RULES = RuleSet(about=runs_jobs)


class HostPart(NamedTuple):
    name: str
    fix: str
    # These rules have already quoted its errors.
    causes: tuple[str, ...] = ()
    # Its faults do not heal, and are not logged again. So they count until the next boot.
    is_lasting: bool = False


_PARTS = {
    "npu": HostPart(
        "the NPU driver",
        "Reset the chip or reboot, and then test it with burn_in.",
        (*CHIP_LOST, "npu-health", "npu-modules", "npu-device-node"),
    ),
    "hca": HostPart(
        "a network card", "Check the card, its cooling, its cable and its firmware.", ("rdma-port-down", "rdma-missing")
    ),
    "pcie": HostPart("PCIe", "Read the BMC's log, and reseat the card and its riser.", CHIP_LOST),
    "memory": HostPart("the host's memory", "Read the BMC's log, and replace the memory module.", is_lasting=True),
    "storage": HostPart("a file system or disk", "Check the disk or the server, and the file system."),
    "kernel": HostPart(
        "the kernel", "Read the lines around this one in `journalctl -k`, and reboot when the host is idle."
    ),
    "network": HostPart("the kernel's network tables", "Raise nf_conntrack_max, or gc_thresh3 for the neighbours."),
    "engine": HostPart("the container engine", "", ("container-daemon",)),
    "kubelet": HostPart("Kubernetes", "", ("container-daemon",)),
    "slurm": HostPart("Slurm", ""),
}
_RECENT = timedelta(days=7).total_seconds()
_BOOT_SECONDS = 300


def _recent(host: Host) -> Iterator[Statement]:
    testimony, uptime = host.system["testimony"], host.system["machine"].get("uptime_seconds") or 0
    for one in (*(testimony["kernel"] or ()), *(testimony["counters"] or ()), *(testimony["installer"] or ())):
        if one["second"] is None or uptime - one["second"] <= _RECENT or _PARTS[one["part"]].is_lasting:
            yield one


def _lost_start(host: Host) -> str | None:
    return next((gap["why"] for gap in host.system["skipped"] if gap["what"] == LOG_START), None)


def _hit(one: Statement) -> Hit:
    part = _PARTS[one["part"]]
    what = "a fault" if one["kind"] == FAULT else "an error"
    unusual = "" if one["kind"] == FAULT else " that like hosts do not"
    return Hit(f"The host reports {what} of {part.name}{unusual}", quoted(one), WARN, part.fix, symptom_of=part.causes)


@RULES.for_fleet("host-log", "Follow the finding's own fix.", reads=("system.testimony.kernel",), needs_peers=True)
def _log(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns where the kernel's log or counters, or the driver's boot script, report a fault of a part that jobs need.
    An error that we do not know warns only where few like hosts log it."""
    groups: dict[Hashable, list[Host]] = defaultdict(list)
    for host in filter(runs_jobs, probed(hosts)):
        groups[host.build].append(host)
        yield from ((host, _hit(one)) for one in _recent(host) if one["kind"] == FAULT)
        why = _lost_start(host)
        if why:
            yield host, LeftOut(why, in_part=True)
    for peers in groups.values():
        yield from _unusual([host for host in peers if host.system["testimony"]["kernel"] is not None])


def _unusual(peers: Sequence[Host]) -> FleetOutcome:
    errors = [(host, one, pattern_of(one["text"])) for host in peers for one in _recent(host) if one["kind"] == ERROR]
    if not errors:
        return
    # However long ago, since hosts are booted at different times.
    logged = Counter(
        pattern
        for host in peers
        for pattern in {pattern_of(one["text"]) for one in host.system["testimony"]["kernel"] or ()}
    )
    with_boot = sum(not _lost_start(host) for host in peers)
    for host, one, pattern in errors:
        # Healthy hosts log many errors while they boot. Only a peer that still has those lines can show one to be odd.
        is_from_boot = (one["second"] or 0) < _BOOT_SECONDS
        witnesses = with_boot if is_from_boot else len(peers)
        if logged[pattern] <= max(witnesses // 4, 1) and (witnesses > 1 or not is_from_boot):
            yield host, _hit(one)


@RULES.for_host(
    "host-unit",
    "Read `journalctl -u` of the unit, remove the cause, and start the unit.",
    reads=("system.testimony.units",),
)
def _unit(host: Host) -> Outcome:
    """Warns of a failed systemd unit that jobs need: an engine, kubelet, slurmd, a mount, or a service of the cards.
    Also warns of an enabled slurmd or munge that is stopped or keeps crashing."""
    for one in host.system["testimony"]["units"] or ():
        if one["kind"] == FAULT and runs_jobs(host):
            part = _PARTS[one["part"]]
            yield Hit(f"A unit of {part.name} is down", quoted(one), WARN, symptom_of=part.causes)
