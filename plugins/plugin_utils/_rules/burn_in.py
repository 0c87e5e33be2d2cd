"""Rules about what a burn-in has measured. Only the gate at its end has these figures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .._fleet.burn_in_record import ChipRecord, HostRecord, PortRecord, rate_text, soak_shortfalls
from .._fleet.host import Host
from .engine import (
    FAIL,
    HARDWARE,
    NETWORK,
    OTHER_HOSTS,
    UNKNOWN,
    WARN,
    Awaited,
    Examined,
    FleetOutcome,
    Hit,
    LeftOut,
    Outcome,
    RuleSet,
    examined,
    runs_jobs,
)
from .history import NO_HISTORY

RULES = RuleSet(reads=("npu.devices", "rdma.devices"))

_TRAFFIC = f"the traffic with {OTHER_HOSTS}"
# A recheck asks for more tests than the host may have tools for. The incident itself says what must have run.
NONE_REQUIRED = ("burn_in_required_tests", "none")
_PORTS = {
    "slow": ("A port is slow under load", FAIL, None),
    "floor": (
        "Every port of a kind is below burn_in_floor, so no single one is to blame",
        FAIL,
        "Check what the ports share: the MTU, the traffic class and its flow control, and the switches' rate limits.",
    ),
    "undecided": (
        "A port was slow, but the pairs cannot tell it from its partner or its switch",
        UNKNOWN,
        "Run the burn-in with more idle hosts of the same rail and leaf.",
    ),
    "untested": ("No test of a port gave a result", UNKNOWN, "Run the named command by hand."),
}
_SOAK_AGAIN = "Fix what the evidence names, keep jobs off the host, and soak it again."
_UNSTEADY = ("A port was slow in one pair and fast in another", WARN, "Run the burn-in again, with a longer time.")
_CHIPS = {
    "slow": ("A chip is slow under load", FAIL, None),
    "doubtful": (
        "A chip or its link to the host is slower than its peers",
        WARN,
        "Check the cooling, swap, the page cache and the BIOS's power policy, and run the burn-in again.",
    ),
    "wrong": ("An all-reduce within the host gives wrong sums", FAIL, "Find the chip with ascend-dmi's stress tests."),
    "unknown": ("A test of the chips gave no result", UNKNOWN, "Run the named command by hand."),
}


def _records(hosts: Sequence[Host]) -> Iterator[tuple[Host, HostRecord]]:
    return ((host, host.burn_in) for host in hosts if host.burn_in)


def _left_out(record: HostRecord, tests: tuple[str, ...], in_part: bool) -> Iterator[LeftOut]:
    for entry in record["left_out"]:
        if entry["test"] in (*tests, "all") and record["is_subject"]:
            yield LeftOut(entry["reason"], in_part)


def _loaded_ports(host: Host) -> Examined:
    return ((port["device"], _TRAFFIC) for port in (host.burn_in["ports"] if host.burn_in else ()))


def _thoroughness(chip: ChipRecord) -> Iterator[str]:
    """Lists the test and its comparisons. A host whose chips are all slow looks sound beside itself."""
    yield f"the {chip['test']} test"
    if chip["verdict"] in ("good", "doubtful", "slow"):
        yield f"a comparison of the {chip['test']}"
        if chip.get("peer_hosts"):
            yield f"a comparison of the {chip['test']} with {OTHER_HOSTS}"


def _loaded_chips(host: Host) -> Examined:
    return (
        (it["device"], what) for it in (host.burn_in["chips"] if host.burn_in else ()) for what in _thoroughness(it)
    )


def speeds(record: HostRecord) -> Iterator[tuple[str, float]]:
    yield from ((_speed(it, "traffic"), it["gbps"] or 0) for it in record["ports"])
    yield from ((_speed(it, it["test"]), it["value"] or 0) for it in record["chips"])


def _speed(part: PortRecord | ChipRecord, test: str) -> str:
    return examined(part["device"], f"speed of {test}")


def _usual(part: PortRecord | ChipRecord, test: str, of_peers: float | None) -> list[tuple[str, float]]:
    """Returns the speed that a slow part must reach: that of today's peers, since its next ones may be slow too."""
    return [(_speed(part, test), of_peers)] if of_peers and part["verdict"] == "slow" else []


def part_name(test: str, device: object) -> str:
    if test == "traffic":
        return f"port {device}" if isinstance(device, int) else str(device)
    return test if device is None else f"NPU {device} {test}"


def _port_evidence(port: PortRecord) -> str:
    name = part_name("traffic", port["device"])
    cable = f", cabled to {port['cable']}" if port["cable"] else ""
    peers = f"its peers reach {rate_text(port['peers_gbps'])} of" if port["peers_gbps"] else "the line rate is"
    pairs = ", ".join(f"{rate_text(pair['gbps'])} with {pair['partner']}" for pair in port["pairs"])
    note = next((f". {pair['note']}" for pair in reversed(port["pairs"]) if pair["note"]), "")
    return f"{name}{cable}: {pairs}; {peers} {port['line_gbps']:g} Gb/s{note}"


@RULES.for_fleet(
    "burn-in-port",
    "Clean or replace its cable and optics, or move it to another switch port. Then run the burn-in again.",
    about=lambda host: host.burn_in and host.burn_in["ports"],
    needs_load=True,
    finds=NETWORK,
    examines=_loaded_ports,
    asks_for=(("burn_in_tests", "ports,hcas"), NONE_REQUIRED),
)
def _port(hosts: Sequence[Host]) -> FleetOutcome:
    """After `burn_in`: a port is slow with two good partners, or all are below the floor. Unknown where the pairs
    cannot tell or gave no result. A port that was slow only once, or that was only a partner, warns."""
    for host, record in _records(hosts):
        yield from ((host, entry) for entry in _left_out(record, ("ports", "hcas"), bool(record["ports"])))
        for port in record["ports"]:
            found = _PORTS.get(port["verdict"], _UNSTEADY if port["unsteady"] else None)
            if port["verdict"] == "fabric":
                yield host, LeftOut("a port is on a switch that burn-in-fabric names")
            elif found:
                awaits = [(examined(port["device"], _TRAFFIC), 1.0), *_usual(port, "traffic", port["peers_gbps"])]
                hit = Hit(found[0], _port_evidence(port), *found[1:], devices=(port["device"],), awaits=tuple(awaits))
                yield host, hit if record["is_subject"] else replace(hit, severity=WARN)


def _chip_evidence(chip: ChipRecord) -> str:
    name = part_name(chip["test"], chip["device"])
    unit = "TFLOPS" if chip["test"] == "compute" else "GB/s"
    return f"{name}: " + (chip["note"] or f"{chip['value']} {unit}, and its peers reach {chip['peers_value']}")


@RULES.for_fleet(
    "burn-in-chip",
    "Check its cooling, reset it, and run the burn-in again. Replace the board if it stays slow.",
    remedy="reset",
    about=lambda host: host.burn_in and host.burn_in["chips"],
    needs_load=True,
    finds=HARDWARE,
    examines=_loaded_chips,
    asks_for=(("burn_in_tests", "chips,hccl"), NONE_REQUIRED),
    warns_of_lesser=True,
)
def _chip(hosts: Sequence[Host]) -> FleetOutcome:
    """After `burn_in`: a chip computes or reads its memory far slower than its peers, or an all-reduce gives wrong
    sums. A smaller gap, a slow link to the host, or a slow chip of a partner warns. Output that is not understood is
    unknown."""
    for host, record in _records(hosts):
        yield from ((host, entry) for entry in _left_out(record, ("chips", "hccl"), bool(record["chips"])))
        for chip in record["chips"]:
            found = _CHIPS.get(chip["verdict"])
            if chip["verdict"] == "uncompared":
                yield host, LeftOut(f"{chip['test']} has too few peers to be compared with", in_part=True)
            elif found:
                devices = () if chip["device"] is None else (chip["device"],)
                awaits = [(examined(chip["device"], what), 1.0) for what in _thoroughness(chip)]
                awaits += _usual(chip, chip["test"], chip["peers_value"])
                hit = Hit(found[0], _chip_evidence(chip), *found[1:], devices=devices, awaits=tuple(awaits))
                if chip["verdict"] == "wrong":
                    yield host, replace(hit, remedy="reset")
                else:
                    yield host, hit if record["is_subject"] else replace(hit, severity=WARN)


def _is_soaked(host: Host) -> bool:
    return bool(host.burn_in and "soak" in host.burn_in and not soak_shortfalls(host.burn_in))


def _size_of_soak(record: HostRecord) -> Awaited:
    tests = {*(port["test"] for port in record["ports"]), *(chip["test"] for chip in record["chips"])}
    return (("burn_in_duration", record["soak"]["duration"]), *((f"a soak with {it}", 1) for it in sorted(tests)))


def whole_soak(host: Host) -> Awaited:
    """Returns the duration and the tests of the host's soak. One that was cut short proves nothing."""
    return _size_of_soak(host.burn_in) if host.burn_in and _is_soaked(host) else ()


@RULES.for_fleet(
    "burn-in-soak",
    "Repair the part, and soak the host again.",
    about=_is_soaked,
    finds=HARDWARE,
    needs_load=True,
    asks_for=(("burn_in_tests", "ports,hcas,chips,hccl"), NONE_REQUIRED, ("burn_in_duration", "3600")),
    warns_of_lesser=True,
)
def _soak(hosts: Sequence[Host]) -> FleetOutcome:
    """After `burn_in` with `burn_in_duration`: under load, a chip overheated, was throttled or had new memory errors,
    a link dropped, or a part went away or became slow. Other faults of that time keep their own rule's severity."""
    for host, record in _records(hosts):
        for it in record["soak"]["events"] if "soak" in record else ():
            hit = Hit(f"{it['message']}, during the soak", f"{it['time']}: {it['evidence']}", it["severity"], it["fix"])
            yield host, replace(hit, devices=tuple(it["devices"]), awaits=_size_of_soak(record))


@RULES.for_fleet(
    "burn-in-incomplete",
    "Install the tool, or fix what else the evidence names. Then run the burn-in again.",
    about=lambda host: host.burn_in and ("unmet" in host.burn_in or "soak" in host.burn_in),
    needs_load=True,
    is_momentary=True,
)
def _incomplete(hosts: Sequence[Host]) -> FleetOutcome:
    """After `burn_in`, unknown: a required test did not run on all of the host's parts, or its soak was cut short or
    could not be watched."""
    for host, record in _records(hosts):
        for entry in record.get("unmet", ()):
            yield host, Hit("A required test did not run in full", f"{entry['test']}: {entry['reason']}", UNKNOWN)
        for shortfall in soak_shortfalls(record):
            yield host, Hit("The soak was cut short, or not watched in full", shortfall, UNKNOWN, _SOAK_AGAIN)


@RULES.for_fleet(
    "burn-in-error",
    "Fix what the evidence names, and run the burn-in again. It resets each port before it loads it.",
    about=lambda host: host.burn_in,
    needs_load=True,
    is_momentary=True,
)
def _error(hosts: Sequence[Host]) -> FleetOutcome:
    """After `burn_in`, unknown: the host was lost on the way, could not tell whether it is idle, or has a port whose
    test could not be reset."""
    for host, record in _records(hosts):
        for error in record["errors"]:
            yield host, Hit("The burn-in did not finish", error, UNKNOWN, symptom_of=("host-unprobed",))


@RULES.for_fleet(
    "burn-in-untested",
    "Drain the host, or fix what else the evidence names. Then run the burn-in again.",
    about=lambda host: host.burn_in and host.burn_in.get("is_named"),
    needs_load=True,
    is_momentary=True,
)
def _untested(hosts: Sequence[Host]) -> FleetOutcome:
    """After `burn_in`, unknown: a host that was named for it was busy or had no consent, or none of its tests ran."""
    for host, record in _records(hosts):
        has_result = record["ports"] or record["chips"] or record["errors"]
        reasons = [entry["reason"] for entry in record["left_out"] if entry["test"] == "all" or not has_result]
        if record.get("is_named") and runs_jobs(host) and (reasons or not has_result):
            evidence = "; ".join(dict.fromkeys(reasons)) or "it has no part for burn_in_tests"
            yield host, Hit("A host that was named for the burn-in was not tested", evidence, UNKNOWN)


@RULES.for_host("burn-in-earlier", "Repair the part, and run the burn-in on its host again.", about=runs_jobs)
def _earlier(host: Host) -> Outcome:
    """With `gate_history`: warns of a part that an earlier burn-in found slow, until one finds it fast."""
    if runs_jobs(host) and host.past is None:
        yield NO_HISTORY
    latest = {(event.part.name, event.what): event for event in host.events if event.kind in ("slow", "fast")}
    for event in latest.values():
        if event.kind == "slow" and event.time < host.read_at:
            evidence = f"{event.part.name}: {event.what} was slow on {event.time:%Y-%m-%d}"
            yield Hit("A part was slow in its last burn-in", evidence, WARN, devices=(event.part.device,))
