"""What a technician is told of a host that stays out."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._facts.repair import Attempt, Quarantine
from .._faults.codes import faults_of
from .._fleet.commands import command
from .._fleet.text import listed, printable
from .subject import Subject, chips_of

NO_BUNDLE = "None has been saved."


def _parts(one: Subject, record: Quarantine) -> Iterator[str]:
    for key in chips_of(record["causes"]):
        chip = one.host.chips.get(key)
        if chip is None:
            yield f"NPU {key}: the driver does not list it"
            continue
        slot, serial = chip.get("slot"), chip.get("serial") or "not read"
        yield f"NPU {key}: {chip['name']}, serial {serial}, slot {'not read' if slot is None else slot}"
        yield f"  card {chip['card_id']} chip {chip['chip_id']}, PCI {chip['bus_id']}, health {chip['health']}"
        yield from (f"  code {fault.code}: {fault.meaning}" for fault in faults_of(chip))


def _findings(record: Quarantine) -> Iterator[str]:
    for cause in record["causes"]:
        yield f"{cause['rule']}: {cause['message']}"
        yield from (f"  {line}" for line in cause["evidence"])
        if cause["fix"]:
            yield f"  Fix: {cause['fix']}"


def _tried(attempt: Attempt) -> str:
    chips = f" (NPU {listed(attempt['chips'])})" if attempt["chips"] else ""
    return f"{attempt['time']} {attempt['remedy']}{chips}: {attempt['outcome'] or 'it was cut short'}"


def ticket_text(one: Subject, record: Quarantine) -> str:
    npu = one.host.npu
    sections = {
        "Findings": list(_findings(record)),
        "Parts": list(_parts(one, record)) or ["The findings name no NPU."],
        "What was tried": list(map(_tried, record["journal"])) or ["Nothing, since no remedy of ours fits."],
        "History": [*record["earlier"], *one.charges["events"]] or ["No earlier fault is on record."],
        "Support bundle for the vendor": [
            record.get("bundle") or NO_BUNDLE,
            f"To save one now, run: {command('support_bundle', npufleet_hosts=one.host.name)}",
        ],
    }
    lines = [
        f"{one.host.name} needs a person. It has been out of service since {record['since']}.",
        f"Generation {npu['generation']}, driver {npu['driver_version']}, firmware {npu['firmware_version']}.",
        *(line for title, own in sections.items() for line in ("", title, *(f"  {line}" for line in own))),
        "",
        f"When it is repaired, run: {command('release', repair_hosts=one.host.name)}",
    ]
    return "".join(f"{printable(line)}\n" for line in lines)
