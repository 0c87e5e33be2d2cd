"""Rules about a chip's own hardware: its fault codes, memory, links and clock."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from statistics import median
from typing import NamedTuple

from ...module_utils._facts.chip_health import Clock, Hccs
from ...module_utils._facts.npu import Chip
from ...module_utils._npu.chips import chip_label
from .._faults.codes import HARMLESS, UNLISTED, Fault, faults_of
from .._faults.remedies import Remedy, fix_for, gravest, gravity
from .._fleet.host import Host
from .._fleet.text import counted, listed
from .._history.parts import ub_ports
from .engine import CHIP_LOST, FAIL, HARDWARE, WARN, Examined, Hit, LeftOut, Outcome, RuleSet, health_signals, npus

RULES = RuleSet(about=npus, finds=HARDWARE)

_STRESS_TEST = "Run the HBM stress test of ascend-dmi, and replace the board if more pages fail."
# What follows a remedy's own sentence in a fix.
_FURTHER: dict[Remedy, str] = {
    None: "The chip may stay in use. Look at what the code names, such as its cooling, power or cable.",
    "rerun": "If the code stays, reset the chip.",
    "reset": "If the code returns, replace the board.",
    "replace": "For a temperature or voltage alarm, check the cooling and the power first.",
}
_FOR_MEMORY: dict[Remedy, str] = {
    **_FURTHER,
    None: _STRESS_TEST,
    "reset": _STRESS_TEST,
    "replace": "A reset does not help.",
}
# The vendor's class lets some of these pass, although they tell of uncorrectable errors.
_MEMORY_CODES = (
    *("80E01801", "80E01809", "80E18400", "80E18401", "80E18402", "80E18404"),
    *("80DE1801", "80DE1803", "80DF8400", "80DF8401", "80DF8402"),
)
LINK_CODES = _LINK_DOWN, _UB_DOWN, _UBOE_DOWN = "81078603", "81B18603", "81078607"
_BONDED_TYPE, _BONDED_PORTS = "ETH", 2
_CABLE = "Check the cable, the optics and the switch port. A reset does not help."
_MANY_PAGES, _TOO_MANY_PAGES = 16, 64
_FULL_LANES, _FULL_MESH = 4, 8
_BUSY_PERCENT = 50
# A sound chip at its power limit has been seen at 78% of its rated clock, and at 88% of its neighbours'.
_OF_RATED, _OF_NEIGHBOURS = 0.7, 0.85
_THROTTLES = {
    "heat": ("An NPU is slowed by heat", "Check the fans, the air inlet and the heat sink. A reset does not help."),
    "power brake": ("An NPU is slowed by the board's power brake", "Check the power supplies and their feeds."),
    "supply noise": ("An NPU is slowed by an unstable supply", "Check the power supplies, then the board."),
    "power cap": ("An NPU is slowed by a power cap", "Raise the cap in the BMC, unless it is meant."),
}
_LINKS = {"hccs": "An HCCS link", "sio": "The link between an NPU's dies", "pcie": "An NPU's PCIe link"}
# The links repeat a damaged packet, and a stray one costs nothing.
_STRAY_ERRORS, _STRAY_PER_HOUR = 10, 1


def part_of(chip: Chip) -> str:
    """Describes the chip with what a technician needs to find its board."""
    slot = "" if chip.get("slot") is None else f", slot {chip['slot']}"
    serial = f", serial {chip['serial']}" if chip.get("serial") else ""
    return f"{chip['node'] or 'no node'} ({chip_label(chip)}{slot}{serial})"


def ids_of(*chips: Chip) -> tuple[int, ...]:
    return tuple(chip["physical_id"] for chip in chips if chip["physical_id"] is not None)


def lacking(what: str, chips: Iterable[Chip]) -> Iterator[LeftOut]:
    """Lists the rule as left out in part if there are such chips, since its silence does not clear them."""
    if any(chips):
        yield LeftOut(f"an NPU was judged without {what}", in_part=True)


def _hit(
    chip: Chip,
    message: str,
    found: str,
    severity: str,
    fix: str | None = None,
    remedy: Remedy = None,
    symptom_of: tuple[str, ...] = (),
) -> Hit:
    evidence = f"{part_of(chip)}: {found}"
    return Hit(message, evidence, severity, fix, devices=ids_of(chip), symptom_of=symptom_of, remedy=remedy)


def _is_of_memory(fault: Fault) -> bool:
    return fault.code in _MEMORY_CODES


def _codes_read(host: Host) -> Examined:
    signals = list(health_signals(host))
    codes = [(key, "the error codes") for key, chip in host.chips.items() if chip["error_codes"] is not None]
    return signals + codes if signals else []


@RULES.for_host(
    "npu-health",
    "Look up the codes with `npu-smi info -t health`, then reset the chip or replace its board.",
    reads=("npu.devices.health",),
    codes=("507011", "507015", "507053", "507054"),
    remedy="reset",
    cites=("npu",),
    examines=_codes_read,
    asks_for=(("probe_health", "true"),),
    warns_of_lesser=True,
)
def _health(host: Host) -> Outcome:
    """A chip has a fault code for which the vendor takes it out of scheduling. Other codes warn, as does the standing
    alarm of a 310B board. Without codes or `probe_health`, Alarm and Critical fail, and Warning warns."""
    standing, chips = host.generation.standing_alarms if host.generation else (), host.npu["devices"]
    yield from lacking("the vendor's classes, which need probe_health", (it for it in chips if "counters" not in it))
    yield from lacking("its error codes", (chip for chip in chips if chip["error_codes"] is None))
    for chip in chips:
        health, faults = chip["health"], faults_of(chip)
        codes = listed((f"{fault.code} ({fault.kind}: {fault.meaning})" for fault in faults), separator="; ")
        if faults and health != "Critical" and not chip["bus_id"] and all(one.code in standing for one in faults):
            fix = "Many such boards always show this alarm, and work. If jobs fail or hang, reboot the board."
            yield _hit(chip, "A development board cannot read its current sensor", codes, WARN, fix)
        # Some faults that the classes let pass have rules of their own, which need the other signs.
        elif "counters" in chip and faults and (health != "Critical" or faults[0].remedy):
            found = f"health {health}, error codes {codes}"
            yield from _by_class(chip, [one for one in faults if one.code not in (_UB_DOWN, _UBOE_DOWN)], found)
            yield from _by_ports(chip, chips, faults, found)
        elif health not in ("OK", None):
            severity = WARN if health == "Warning" else FAIL
            yield _hit(chip, f"An NPU's health is {health}", f"error codes {codes}", severity)


def _by_class(chip: Chip, faults: list[Fault], found: str) -> Iterator[Hit]:
    memory = _memory_verdict(chip)

    def is_news(fault: Fault) -> bool:
        if fault.remedy or _is_of_memory(fault):
            return bool(fault.remedy) or not memory
        return chip["health"] != "OK" or fault.kind not in (HARMLESS, UNLISTED)

    news = list(filter(is_news, faults))
    if news:
        worst, is_of_memory = news[0], any(map(_is_of_memory, news))
        remedy = gravest([worst.remedy, memory.remedy if memory and is_of_memory else None])
        yield _hit(
            chip,
            f"An NPU reports {worst.code}: {worst.meaning}",
            f"{found}; {memory.found}" if memory and is_of_memory else found,
            FAIL if worst.remedy else WARN,
            fix_for(remedy, (_FOR_MEMORY if _is_of_memory(worst) else _FURTHER)[remedy]),
            remedy,
            ("link-down",) if all(fault.code == _LINK_DOWN for fault in news) else (),
        )


def _by_ports(chip: Chip, chips: list[Chip], faults: list[Fault], found: str) -> Outcome:
    """Judges the codes of ports that are down. The device plugin takes the chip out by what else is down."""
    for fault in faults:
        if fault.code == _UB_DOWN:
            is_withdrawn = not all(_UB_DOWN in (other["error_codes"] or ()) for other in chips)
        elif fault.code == _UBOE_DOWN:
            ports = ub_ports(chip)
            yield from lacking("the state of its bonded ports", [] if ports else [chip])
            is_withdrawn = sum((it["type"], it["link"]) == (_BONDED_TYPE, "DOWN") for it in ports) >= _BONDED_PORTS
        else:
            continue
        message = f"An NPU reports {fault.code}: {fault.meaning}"
        yield _hit(chip, message, found, FAIL if is_withdrawn else WARN, _CABLE, symptom_of=("link-down",))


class _Verdict(NamedTuple):
    message: str
    found: str
    remedy: Remedy


def _memory_verdict(chip: Chip) -> _Verdict | None:
    verdicts = []
    for name, ecc in (chip.get("ecc") or {}).items():
        isolated, pending = ecc["isolated_pages"] or 0, ecc["pending_pages"] or 0
        found = f"{name} has had {counted(ecc['uncorrected'], 'uncorrectable error')} since the boot"
        if ecc["isolated_pages"] is not None:
            found += f", and has {counted(isolated, 'isolated page')}" + (
                f" and {pending} to isolate" if pending else ""
            )
        if isolated + pending >= _TOO_MANY_PAGES:
            verdicts.append(_Verdict(f"An NPU has no room to isolate more of its {name}", found, "replace"))
        elif ecc["uncorrected"] or pending:
            verdicts.append(_Verdict(f"An NPU's {name} has had uncorrectable errors", found, "reset"))
        elif isolated >= _MANY_PAGES:
            verdicts.append(_Verdict(f"An NPU has isolated many pages of its {name}", found, None))
    return max(verdicts, key=lambda verdict: gravity(verdict.remedy), default=None)


def _lacks_counts(host: Host, chip: Chip) -> bool:
    memories, generation = chip["ecc"], host.generation
    if not (memories and generation and generation.isolates_pages):
        return False
    return len(memories) < len(generation.ecc_memories) or any(
        # No page waits on a chip that has never had such an error.
        None in (ecc["enabled"], ecc["isolated_pages"]) or (ecc["pending_pages"] is None and ecc["uncorrected_total"])
        for ecc in memories.values()
    )


def _pages_read(host: Host) -> Examined:
    for key, chip in host.chips.items():
        for name, ecc in (chip.get("ecc") or {}).items():
            yield key, f"the {name} errors"
            if ecc["isolated_pages"] is not None:
                yield key, f"the isolated {name} pages"
            if ecc["pending_pages"] is not None:
                yield key, f"the pending {name} pages"


@RULES.for_host(
    "npu-memory",
    "The chip may stay in use. Order a board, because at 64 pages it must be replaced.",
    reads=("npu.devices.ecc",),
    codes=("507053", "507054"),
    examines=_pages_read,
    warns_of_lesser=True,
)
def _memory(host: Host) -> Outcome:
    """A chip's HBM or DDR has 64 isolated pages. Warns from 16 pages, of uncorrectable errors since the boot, and of
    ECC that is off. Corrected errors and a few old pages are normal."""
    generation = host.generation
    yield from lacking("some of its memory's counts", (it for it in host.npu["devices"] if _lacks_counts(host, it)))
    for chip in host.npu["devices"]:
        verdict = _memory_verdict(chip)
        if verdict:
            fix = verdict.remedy and fix_for(verdict.remedy, _FOR_MEMORY[verdict.remedy])
            has_code = any(fault.remedy and _is_of_memory(fault) for fault in faults_of(chip))
            severity = FAIL if verdict.remedy == "replace" else WARN
            causes = ("npu-health",) if has_code else ()
            yield _hit(chip, verdict.message, verdict.found, severity, fix, verdict.remedy, causes)
        off = [name for name, ecc in (chip["ecc"] or {}).items() if ecc["enabled"] is False]
        if off:
            fix = "npu-smi cannot switch it on for this chip, so ask the vendor. Without it, errors go unnoticed."
            if generation and generation.switchable_ecc:
                fix = "Switch it on with `npu-smi set -t ecc-enable`, and reboot. Without it, errors go unnoticed."
            yield _hit(chip, "An NPU's ECC is off", listed(off), WARN, fix)


@RULES.for_host(
    "npu-memory-growth",
    _STRESS_TEST,
    reads=("npu.devices.counters", "npu.devices.ecc"),
    codes=("507053", "507054"),
    needs_earlier=True,
)
def _memory_growth(host: Host) -> Outcome:
    """With `gate_history` or `gate_baseline`: warns of new uncorrectable errors or isolated pages, which a reset has
    hidden from `npu-memory`."""
    for part, more, hours in host.rises("chip"):
        chip = host.chips[int(part.device)]
        grown = [f"{name} +{count}" for name, count in more.items() if count and name.startswith(("hbm_", "ddr_"))]
        verdict = _memory_verdict(chip) if grown else None
        if grown and not (verdict and verdict.remedy):
            yield _hit(chip, "An NPU's memory is getting worse", f"{listed(grown)} in {hours:.1f} h", WARN)


def _has_hccs(host: Host) -> bool:
    generation = host.generation
    return any(generation and generation.has_hccs(chip["board_id"]) for chip in host.npu["devices"])


class _Trouble(NamedTuple):
    chip: Chip
    # The links that have fewer than four lanes.
    weak: dict[str, int]
    is_dead: bool


def _trouble(chip: Chip, hccs: Hccs, empty_slots: int) -> _Trouble | None:
    """Returns what is wrong with the chip's links. NOK may only mean fewer lanes, or a link to an empty slot."""
    narrow = {link: count for link, count in (hccs["lanes"] or {}).items() if count < _FULL_LANES}
    unlinked = list(narrow.values()).count(0)
    weak = {link: count for link, count in narrow.items() if count or unlinked != empty_slots}
    is_explained = bool(narrow) and 0 not in weak.values() and bool(unlinked or not hccs.get("untrained"))
    return _Trouble(chip, weak, not (hccs["healthy"] or is_explained)) if weak or not hccs["healthy"] else None


@RULES.for_host(
    "npu-hccs",
    fix_for("reset", "If the link stays so, reseat the boards at its ends, and then replace one."),
    remedy="reset",
    about=_has_hccs,
    reads=("npu.devices.hccs",),
    codes=("EI0002",),
)
def _hccs(host: Host) -> Outcome:
    """A chip has a dead HCCS link, or a status of NOK that its lanes do not explain. A link that works with fewer
    than four lanes warns."""
    chips = host.npu["devices"]
    read = [(chip, chip["hccs"]) for chip in chips if chip["hccs"]]
    yield from lacking("the lanes of its HCCS links", (chip for chip, hccs in read if hccs["lanes"] is None))
    either_kind = host.generation.boards_of_either_kind if host.generation else ()
    may_have_none = len(chips) < _FULL_MESH or chips[0]["board_id"] in either_kind
    linked = (hccs["healthy"] if hccs["lanes"] is None else any(hccs["lanes"].values()) for __, hccs in read)
    if may_have_none and not any(linked):
        if len(read) > 1:
            fix = "On a model that links its NPUs by PCIe alone, this is normal. On another, power-cycle the host."
            yield Hit("No NPU has an HCCS link", counted(len(read), "NPU"), WARN, fix, symptom_of=CHIP_LOST)
        return
    sick = list(filter(None, (_trouble(chip, hccs, _FULL_MESH - len(chips)) for chip, hccs in read)))
    # Each link has two ends, so one bad board shows once on each of its neighbours.
    hubs = [one for one in sick if len(one.weak) != 1]
    if len(hubs) == 1 and len(sick) - 1 <= len(hubs[0].weak) and hubs[0].is_dead >= any(one.is_dead for one in sick):
        sick = hubs
    for chip, weak, is_dead in sick:
        lanes = [f"link {link} has {count} of {_FULL_LANES} lanes" for link, count in weak.items()]
        message = "An HCCS link has lost lanes" if weak and not is_dead else "An NPU's HCCS links are unhealthy"
        yield _hit(chip, message, listed(lanes or ["status NOK"]), FAIL if is_dead else WARN, symptom_of=CHIP_LOST)


@RULES.for_host(
    "npu-link-errors",
    "Test the link's bandwidth. If the errors go on, reseat the board, and then replace it.",
    reads=("npu.devices.counters",),
    needs_earlier=True,
)
def _link_errors(host: Host) -> Outcome:
    """With `gate_history` or `gate_baseline`: warns of errors or retries on HCCS, PCIe or the link between a chip's
    dies, from 10 new ones and one an hour."""
    gaps = (gap["what"].rpartition(" ")[2] for gap in (*host.npu["errors"], *host.npu["skipped"]))
    if any(name == "hccs" or name.endswith("_counters") for name in gaps):
        yield from lacking("some of its links' counters", host.npu["devices"])
    for part, more, hours in host.rises("chip"):
        floor = max(_STRAY_ERRORS, _STRAY_PER_HOUR * hours)
        for kind, link in _LINKS.items():
            grown = [f"{name} +{count}" for name, count in more.items() if name.startswith(kind) and count >= floor]
            if grown:
                chip, causes = host.chips[int(part.device)], ("npu-hccs",) if kind == "hccs" else ()
                yield _hit(chip, f"{link} has errors", f"{listed(grown)} in {hours:.1f} h", WARN, symptom_of=causes)


def _is_busy(clock: Clock) -> bool:
    return (clock["load_percent"] or 0) >= _BUSY_PERCENT and "idle" not in (clock["causes"] or ())


@RULES.for_host(
    "npu-throttled",
    "Check the chip's cooling and power. A reset does not help.",
    reads=("npu.devices.clock",),
    examines=lambda host: (
        (key, "a job")
        for key, chip in host.chips.items()
        if "clock" in chip and chip["clock"] and _is_busy(chip["clock"])
    ),
)
def _throttled(host: Host) -> Outcome:
    """Warns of a chip that heat, its power supply or a power cap slows down, and of a busy chip whose clock is far
    below its rating or its neighbours'. An idle chip's low clock is normal."""
    read = [(chip, chip["clock"]) for chip in host.npu["devices"] if chip["clock"]]
    busy = [clock for __, clock in read if _is_busy(clock)]
    if any(clock["causes"] is None and not _is_busy(clock) for __, clock in read):
        yield LeftOut("the host does not say what lowers a clock, so only busy chips were judged", in_part=True)
    yield from lacking("its load", (chip for chip, clock in read if clock["load_percent"] is None))
    for chip, clock in read:
        found = f"{clock['mhz']} of {clock['rated_mhz']} MHz"
        found += f" at {clock['load_percent']}% load" if clock["load_percent"] is not None else ""
        found += f", {clock['celsius']} C" if clock["celsius"] is not None else ""
        others = [other["mhz"] for other in busy if other is not clock]
        usual = max(_OF_RATED * clock["rated_mhz"], _OF_NEIGHBOURS * median(others) if len(others) > 1 else 0)
        cause = next((cause for cause in _THROTTLES if cause in (clock["causes"] or ())), None)
        if cause:
            yield _hit(chip, _THROTTLES[cause][0], found, WARN, _THROTTLES[cause][1])
        elif _is_busy(clock) and clock["mhz"] < usual:
            because = f", limited by {listed(clock['causes'])}" if clock["causes"] else ""
            yield _hit(chip, "A busy NPU runs at a low clock", found + because, WARN)


@RULES.for_host(
    "npu-split",
    "Give the job a vNPU, or join the chip with `npu-smi set -t destroy-vnpu`. If the split is meant, skip this rule.",
    reads=("npu.vnpus",),
    codes=("507033",),
    finds="",
)
def _split(host: Host) -> Outcome:
    """Warns of vNPUs that no container is known to use. While they exist, no job can open all of their chip."""
    stack = host.system.get("container_stack")
    in_use = (stack and stack["vnpus_in_use"]) or {}
    groups: dict[tuple[int, bool | None], list[int]] = {}
    for vnpu in host.npu["vnpus"]:
        groups.setdefault((vnpu["physical_id"], in_use.get(str(vnpu["id"]))), []).append(vnpu["id"])
    for (key, is_used), own in groups.items():
        found = f"{part_of(host.chips[key]) if key in host.chips else f'NPU {key}'}: vNPU {listed(own)}"
        if is_used is None:
            yield Hit("An NPU is split into vNPUs", found, WARN, devices=(key,))
        elif not is_used:
            yield Hit("An NPU is split into unused vNPUs", f"{found}, in no container", WARN, devices=(key,))
