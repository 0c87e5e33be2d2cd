"""Rules about the run itself: whether there is anything to judge."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._fleet.host import Host
from .._fleet.text import listed
from .engine import (
    FAIL,
    OF_HCAS,
    OF_NPUS,
    UNKNOWN,
    WARN,
    FleetOutcome,
    Hit,
    LeftOut,
    Outcome,
    RuleSet,
    health_signals,
    probed,
)

RULES = RuleSet()

_UNREAD = {
    "listing": "The NPUs cannot be listed",
    "dcmi": "libdcmi hangs, crashes or fails",
    "chip": "A value of an NPU cannot be read",
    "port": "A value of an NPU's port cannot be read",
    "hca": "A value of an HCA cannot be read",
}
_CITES = {**dict.fromkeys(_UNREAD, OF_NPUS), "hca": OF_HCAS}


@RULES.for_fleet("host-unprobed", "Make the host reachable, or fix what the evidence names.", is_momentary=True)
def _unprobed(hosts: Sequence[Host]) -> FleetOutcome:
    """Unknown: the host is unreachable, has a wrong variable or a failed probe, or its snapshot is absent or old."""
    for host in hosts:
        if host.failure:
            yield host, Hit("The host could not be probed", host.failure, UNKNOWN)


@RULES.for_host(
    "converge-failed",
    "Fix what the evidence names, and run converge again.",
    about=lambda host: host.converge_failures,
    is_momentary=True,
)
def _converge_failed(host: Host) -> Outcome:
    """A role of the same `converge` run refused or failed."""
    for failure in host.converge_failures:
        yield Hit("Converge did not finish", failure)


@RULES.for_host(
    "probe-error",
    "Run the named tool by hand, and read dmesg.",
    codes=("-8020", "-8005"),
    examines=health_signals,
    asks_for=(("probe_health", "true"),),
    declared=("probe_source",),
)
def _probe_error(host: Host) -> Outcome:
    """Unknown: a tool, library or file that should have answered did not."""
    for facts in (host.npu, host.rdma, host.system):
        for error in facts["errors"]:
            # npu-not-in-driver reports these.
            if error["area"] != "pci":
                message = _UNREAD.get(error["area"], "A file or program of the host cannot be read")
                codes = tuple(code for code in ("-8020", "-8005") if code in error["why"])
                fix = "Probe as root, with --become." if re.search("(?i)permission|not root", error["why"]) else None
                # Without a driver, or with the wrong firmware, every tool fails.
                cause = (
                    ("npu-not-in-driver", "npu-firmware", "npu-modules", "npu-device-node")
                    if error["area"] == "listing"
                    else ()
                )
                evidence, cites = f"{error['what']}: {error['why']}", _CITES.get(error["area"], ())
                yield Hit(message, evidence, UNKNOWN, fix, codes, symptom_of=cause, cites=cites)
        for skipped in facts["skipped"]:
            what, why = skipped["what"].rpartition(" ")[2], skipped["why"].rpartition("`: ")[2]
            yield LeftOut(f"{what} was not read: {why}", in_part=True)


@RULES.for_fleet(
    "no-hardware",
    "Check npufleet_hosts and npufleet_root, and that the cards are seated.",
    is_momentary=True,
    cites=(*OF_NPUS, "hca"),
)
def _no_hardware(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns of a host with neither NPUs nor HCAs of its own, unless `npufleet_expect.generation` is `none`.
    It fails if no host has any, even for a VM."""
    bare = [host for host in probed(hosts) if not host.has_npus and not host.hcas]
    for host in bare:
        lent = host.npu.get("passed_through")
        if lent:
            fix = "Run the gate on the VMs, or bind the NPUs to their own driver again."
            yield host, Hit("All NPUs are set aside for VMs, so none was judged", listed(lent), WARN, fix)
        elif len(bare) == len(hosts) or host.expected["generation"] != "none":
            evidence = "nothing on the PCI bus or in /sys/class/infiniband"
            yield host, Hit("There are neither NPUs nor HCAs", evidence, FAIL if len(bare) == len(hosts) else WARN)
