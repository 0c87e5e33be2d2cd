"""Parsers for what npu-smi says of a chip's health."""

from __future__ import annotations

import re
from typing import Dict

from .._facts.chip_health import Clock, Ecc, Hccs
from .smi_output import parse_fields, whole_number

Fields = Dict[str, str]
_LAST_HCCS_LINK = 7


def parse_chips(text: str) -> dict[int, Fields]:
    """Returns each chip's fields. Chip ID may open a block, close it or be absent, so a repeated key starts one."""
    if "Failed to query" in text:
        raise ValueError("a chip did not answer")
    blocks: list[Fields] = [{}]
    for line in text.splitlines():
        key, colon, value = (part.strip() for part in line.partition(":"))
        if colon and key:
            if key in blocks[-1]:
                blocks.append({})
            blocks[-1][key] = value
    if "NPU ID" not in blocks[0]:
        raise ValueError("there is no NPU ID")
    chips: dict[int, Fields] = {}
    for index, block in enumerate(blocks):
        chips.setdefault(int(block.get("Chip ID", index)), block)
    return chips


def count_of(fields: Fields, *keys: str) -> int | None:
    """Returns the sum of those keys that are there, or None if none is."""
    return sum(int(fields[key]) for key in keys if key in fields) if fields.keys() & keys else None


def ecc_of(fields: Fields, memory: str) -> Ecc | None:
    corrected = count_of(fields, f"{memory} Single Bit Error Count", "Single-bit Error Count")
    uncorrected = count_of(fields, f"{memory} Double Bit Error Count", "Double-bit Error Count")
    if corrected is None or uncorrected is None:
        return None
    pending = count_of(fields, f"{memory} Double Bit Next-Isolated Pages Count")
    return {
        "enabled": None,
        "corrected": corrected,
        "uncorrected": uncorrected,
        "uncorrected_total": count_of(fields, f"{memory} Double Bit Aggregate Total Err Cnt"),
        "isolated_pages": count_of(fields, f"{memory} Double Bit Isolated Pages Count"),
        # The tool subtracts without a sign.
        "pending_pages": 0 if pending and pending >> 31 else pending,
    }


def parse_ecc_switches(text: str) -> dict[str, bool]:
    switches = re.findall(r"(DDR|HBM) ECC-Enable Status *: *(True|False)", text)
    if not switches:
        raise ValueError("there is no ECC-Enable Status")
    return {memory: state == "True" for memory, state in switches}


def clock_of(fields: Fields) -> Clock | None:
    mhz, rated = (whole_number(fields.get(f"Aicore {key}(MHZ)")) for key in ("curFreq", "Freq"))
    if mhz is None or rated is None:
        return None
    load, celsius = (whole_number(fields.get(key)) for key in ("Aicore Usage Rate(%)", "Temperature(C)"))
    return {"mhz": mhz, "rated_mhz": rated, "load_percent": load, "celsius": celsius, "causes": None}


def _cells(fields: Fields, key: str) -> list[int]:
    cells = re.fullmatch(r"\[ *([0-9][0-9 ]*)\]", fields.get(key, ""))
    if not cells:
        raise ValueError(f"there is no {key}")
    return [int(cell) for cell in cells[1].split()]


def _hccs_fields(text: str) -> Fields:
    return parse_fields(text.replace("xlink", "hccs"))


def parse_hccs(text: str) -> Hccs:
    fields = _hccs_fields(text)
    status, lanes = fields.get("hccs health status"), _cells(fields, "hccs lane mode")
    if status not in ("OK", "NOK") or len(lanes) > _LAST_HCCS_LINK:
        raise ValueError("there is no known hccs health status, or there are too many links")
    links = enumerate(lanes, _LAST_HCCS_LINK + 1 - len(lanes))
    return {"healthy": status == "OK", "lanes": {str(link): count for link, count in links}}


def parse_hccs_counters(text: str) -> dict[str, int]:
    """Returns the error and retry counts. An older tool prints fewer of them."""
    fields, keys = _hccs_fields(text), {"hccs_errors": "hccs error count", "hccs_retries": "hccs retry count"}
    return {name: sum(_cells(fields, key)) for name, key in keys.items() if key in fields}


def parse_sio_errors(text: str) -> int:
    errors = count_of(parse_fields(text), "TX Error Count", "RX Error Count")
    if errors is None:
        raise ValueError("there is no Error Count")
    return errors


def pcie_errors_of(fields: Fields) -> int | None:
    kinds = ("TX", "RX", "Lcrc", "Ecrc", "Pcs Rx", "Phy Lane", "Dl Lcrc", "Dl Dcrc")
    return count_of(fields, *(f"{kind} Error Count" for kind in kinds))


def parse_severities(text: str) -> dict[str, int]:
    if "Fault Event Count" not in text:
        raise ValueError("there is no Fault Event Count")
    events = re.findall(r"event id=0x([0-9A-Fa-f]{1,8}), severity=([0-9])", text)
    return {f"{int(code, 16):04X}": int(severity) for code, severity in events}
