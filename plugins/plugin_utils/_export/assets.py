"""assets.csv: a row for each host, NPU, optical module and HCA."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...module_utils._facts.npu import Chip
from .._fleet.host import Host
from .sheet import Sheet

# Of all that can fail on a chip or its port, this is what the file holds.
_IS_ASSET = re.compile(r"(?:(?!: ).)*(?:serial|slot|version|name|bus_id|optics|later)")
_NO_SERIALS = "serials were not read, which needs probe_health and a snapshot of this release"


class Asset(NamedTuple):
    kind: str
    id: str | int | None = None
    slot: int | None = None
    card: int | None = None
    chip: int | None = None
    bus_id: str | None = None
    model: str | None = None
    serial: str | None = None
    guid: str | None = None
    firmware: str | None = None
    driver: str | None = None
    cann: str | None = None
    note: str | None = None


def assets(hosts: Sequence[Host]) -> Sheet:
    sheet = Sheet(("host", *Asset._fields))
    for host in hosts:
        if host.failure:
            sheet.add((host.name, *Asset("host", note=f"not read: {host.failure}")))
            continue
        errors = [
            *host.errors("listing", "pci", "install", "hca"),
            *filter(_IS_ASSET.match, host.errors("chip", "port")),
        ]
        rows = [_host(host, errors), *_npus(host), *_hcas(host)]
        for row in rows:
            sheet.add((host.name, *row))
        for note in dict.fromkeys(row.note for row in rows[1:] if row.note):
            sheet.remarks[note].append(host.name)
        sheet.unasked.update(host.name for row in rows if row.note == _NO_SERIALS)
        if errors:
            sheet.remarks["some values could not be read; the host's row says which"].append(host.name)
            sheet.unread.add(host.name)
    return sheet


def _host(host: Host, errors: list[str]) -> Asset:
    return Asset(
        "host",
        host.system["hostname"],
        model=host.npu["generation"] if host.has_npus else None,
        firmware=host.npu["firmware_version"],
        driver=host.npu["driver_version"],
        cann=host.npu["cann_version"],
        note="; ".join(f"not read: {error}" for error in errors),
    )


def _npus(host: Host) -> Iterator[Asset]:
    for chip in host.npu["devices"]:
        place = Asset("npu", chip["physical_id"], chip.get("slot"), chip["card_id"], chip["chip_id"], chip["bus_id"])
        yield place._replace(
            model=chip["name"],
            serial=chip.get("serial"),
            firmware=chip["firmware_version"],
            driver=host.npu["driver_version"],
            note=_why_no_serial(chip),
        )
        optics = chip["port"].get("optics") if chip["port"] else None
        if optics and optics["present"]:
            note = None if optics["serial"] else "an optical module gives no serial"
            yield place._replace(kind="optics", serial=optics["serial"], note=note)
    listed = {chip["bus_id"] for chip in host.npu["devices"]}
    # A chip whose address is unknown may be any of them.
    if None in listed:
        return
    for function in host.npu["pci"]:
        if function["bus_id"] not in listed:
            yield Asset("npu", bus_id=function["bus_id"], note="an NPU is on the bus, but the driver does not list it")


def _why_no_serial(chip: Chip) -> str | None:
    return None if chip.get("serial") else "an NPU gives no serial" if "serial" in chip else _NO_SERIALS


def _hcas(host: Host) -> Iterator[Asset]:
    for hca in host.hcas.values():
        if not hca["virtual_function"]:
            place = Asset("hca", hca["name"], bus_id=hca["bus_id"], model=hca["board_id"], guid=hca["node_guid"])
            yield place._replace(firmware=hca["firmware_version"], driver=hca["driver"])
