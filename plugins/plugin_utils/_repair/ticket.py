"""What a technician is told of a host that stays out."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._facts.repair import Attempt, Quarantine
from .._faults.codes import faults_of
from .._fleet.commands import command
from .._fleet.text import listed, printable
from .._rules.catalogue import NEEDING_LOAD
from .subject import Subject, chips_of, rules_of
from .whereabouts import cables, server

NO_BUNDLE = "None has been saved."


def _chip(one: Subject, key: int) -> Iterator[str]:
    chip = None if one.host.failure else one.host.chips.get(key)
    if chip is None:
        last = next((it.serials[0] for it in one.last_parts if it.name == f"NPU {key}"), None)
        state = "it cannot be read now" if one.host.failure else "the driver does not list it"
        yield f"NPU {key}: {state}" + (f". Its serial was {last}" if last else "")
        return
    slot, serial = chip.get("slot"), chip.get("serial") or "not read"
    yield f"NPU {key}: {chip['name']}, serial {serial}, slot {'not read' if slot is None else slot}"
    yield f"  card {chip['card_id']} chip {chip['chip_id']}, PCI {chip['bus_id']}, health {chip['health']}"
    yield from (f"  code {fault.code}: {fault.meaning}" for fault in faults_of(chip))


def _hcas(one: Subject, record: Quarantine) -> list[str]:
    """Returns those that an incident names. A rule that only counts them means those that are down or gone."""
    named = {
        part.partition(":")[0] for it in record.get("incidents", ()) if isinstance(part := it["basis"]["part"], str)
    }
    if "rdma-missing" in rules_of(record["causes"]) and not one.host.failure:
        up = {name for name, hca in one.host.hcas.items() if any(it["state"] == "ACTIVE" for it in hca["ports"])}
        cabled = (label.split()[0] for label in (one.whereabouts["cables"] if one.whereabouts else ()))
        named |= {*one.host.hcas, *cabled} - up
    return sorted(named)


def _parts(one: Subject, record: Quarantine) -> Iterator[str]:
    for key in chips_of(record["causes"]):
        yield from _chip(one, key)
        yield from (f"  {line}" for line in cables(one, key))
    for name in _hcas(one, record):
        yield name
        yield from (f"  {line}" for line in cables(one, name))


def _findings(record: Quarantine) -> Iterator[str]:
    for cause in record["causes"]:
        yield f"{cause['rule']}: {cause['message']}"
        yield from (f"  {line}" for line in cause["evidence"])
        if cause["fix"]:
            yield f"  Fix: {cause['fix']}"


def _tried(attempt: Attempt) -> str:
    chips = f" (NPU {listed(attempt['chips'])})" if attempt["chips"] else ""
    return f"{attempt['time']} {attempt['remedy']}{chips}: {attempt['outcome'] or 'it was cut short'}"


def _last_steps(one: Subject, record: Quarantine) -> Iterator[str]:
    """A gate alone cannot prove that some faults are gone."""
    loaded = (it for it in record.get("incidents", ()) if it["rule"] in NEEDING_LOAD and not it["closed"])
    if rules := listed(dict.fromkeys(it["rule"] for it in loaded)):
        yield f"After the repair, only a burn-in can clear {rules}. The gate prints its command."
    yield f"When it is repaired, run: {command('release', repair_hosts=one.host.name)}"


def ticket_text(one: Subject, record: Quarantine) -> str:
    npu = one.host.npu
    sections = {
        "Server": list(server(one)),
        "Findings": list(_findings(record)),
        "Parts": list(_parts(one, record)) or ["The findings name no NPU or HCA."],
        "What was tried": list(map(_tried, record["journal"])) or ["Nothing, since no remedy of ours fits."],
        "History": [*record["earlier"], *one.charges["events"]] or ["No earlier fault is on record."],
        "Support bundle for the vendor": [
            record.get("bundle") or ("None can be saved until the host answers." if one.host.failure else NO_BUNDLE),
            f"To save one now, run: {command('support_bundle', npufleet_hosts=one.host.name)}",
        ],
    }
    lines = [
        f"{one.host.name} needs a person. It has been out of service since {record['since']}.",
        "It does not answer, so this is what the history and the inventory know."
        if one.host.failure
        else f"Generation {npu['generation']}, driver {npu['driver_version']}, firmware {npu['firmware_version']}.",
        *(line for title, own in sections.items() for line in ("", title, *(f"  {line}" for line in own))),
        "",
        *_last_steps(one, record),
    ]
    return "".join(f"{printable(line)}\n" for line in lines)
