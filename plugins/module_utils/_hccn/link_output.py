"""Parsers for hccn_tool's answers about a link's health. Each raises ValueError for text that it does not know."""

from __future__ import annotations

import calendar
import re
import time
from itertools import groupby
from typing import Collection, Iterator

from .._facts.link import Gauge, Lanes, LinkHistory, Optics, Outage
from .._npu.smi_output import table_rows
from .output import DATE, time_fields, value_of

# What a module's smallest step of 0.1 microwatts is, where the tool prints the logarithm of zero.
_DARK_DBM = -40.0
_NUMBER = r"-?\d{1,12}(?:\.\d+)?"
_MAX_LANES = 16


def _alternating(records: list[tuple[int, bool]]) -> list[tuple[int, bool]]:
    """Orders A5's link changes, oldest first. The tool lists those of one second in any order."""
    seconds = [(when, [is_up for __, is_up in own]) for when, own in groupby(records[::-1], lambda one: one[0])]
    # A second with as many ups as downs leaves the link as it was. Only a link that is up is asked.
    is_up = next((sum(ups) * 2 > len(ups) for __, ups in seconds if sum(ups) * 2 != len(ups)), True)
    found: list[tuple[int, bool]] = []
    for when, ups in seconds:
        while ups:
            state = ups.pop(ups.index(is_up) if is_up in ups else 0)
            found.insert(0, (when, state))
            is_up = not state
    # The end of the list can cut the oldest second in two, and keep its DOWN without its UP.
    return found[1:] if [state for __, state in found[:2]] == [False, False] else found


def parse_link_history(text: str) -> LinkHistory:
    up_count = int(value_of(r"link up count\s*:\s*(\d+)", text))
    now = re.search(rf"current time\s*:\s*({DATE})", text)
    # A5 prints no current time, and its records in UTC. The others print both in the host's zone.
    seconds = time.mktime if now else calendar.timegm
    records = []
    for line in reversed(text.splitlines()):
        if re.search(r"LINK[ _](UP|DOWN)\b", line):
            records.append((int(seconds(time_fields(line))), "DOWN" not in line))
    records = records if now else _alternating(records)
    outages: list[Outage] = []
    for when, is_up in records:
        is_down = bool(outages) and outages[-1]["up_at"] is None
        if is_up and is_down:
            outages[-1]["up_at"] = when
        elif not is_up and not is_down:
            outages.append({"down_at": when, "up_at": None})
    if up_count and not records:
        value_of(r"(records\s*:\s*NA|Time_Stamp)", text)
    is_whole = bool(records) and records[0][1] and sum(is_up for __, is_up in records) >= up_count
    return {
        "now": int(seconds(time_fields(now.group(1)))) if now else None,
        "up_count": up_count,
        "first_up_at": records[0][0] if is_whole else None,
        "outages": outages,
    }


def parse_counters(text: str, names: Collection[str]) -> dict[str, int]:
    """Returns those of the named counters that this release prints."""
    pairs = re.findall(r"^[ \t]*(\w+)[ \t]*:[ \t]*(\d{1,20})[ \t\r]*$", text, re.MULTILINE)
    counters = {name: int(count) for name, count in pairs if name in names}
    if not counters:
        raise ValueError("there is no known counter")
    return counters


def parse_fec(text: str) -> str:
    return value_of(r"fec mode\s*:\s*(\w+) FEC mode", text)


def _number(text: str) -> float | None:
    return _DARK_DBM if text == "-inf" else float(text) if re.fullmatch(_NUMBER, text) else None


def _add(gauges: list[Gauge], reading: Gauge, lane: int) -> None:
    """Adds a lane's reading to the gauge with the same name and limits. Two modules may have different limits."""
    if lane >= _MAX_LANES:
        raise ValueError(f"no module has a lane {lane}")
    (value,) = reading["values"]
    if value is None:
        return
    key = reading["name"], reading["low"], reading["high"]
    gauge = next((known for known in gauges if (known["name"], known["low"], known["high"]) == key), None)
    if gauge is None:
        gauge, reading["values"] = reading, []
        gauges.append(gauge)
    gauge["values"] += [None] * (lane + 1 - len(gauge["values"]))
    gauge["values"][lane] = value


def parse_optics(text: str) -> Optics:
    """Parses the `name : value` lines that chips up to A3 print."""
    pairs = (line.partition(":") for line in text.splitlines())
    fields = {name.replace(" ", ""): value.strip() for name, __, value in pairs}
    if fields.get("present") not in ("present", "not present"):
        raise ValueError("it does not say whether a module is present")
    gauges: list[Gauge] = []
    for label, field in fields.items():
        match = re.fullmatch(r"(temperature|Vcc|[RT]xPower|(?:Host|Media)SNR)(?:Lane)?(\d*)", label)
        if match:
            name, (value, __, unit) = match.group(1).replace("temperature", "Temp"), field.partition(" ")
            low, high = (_number(fields.get(f"{name}{end}Thres", "").partition(" ")[0]) for end in ("Low", "High"))
            reading: Gauge = {"name": name, "unit": unit, "values": [_number(value)], "low": low, "high": high}
            _add(gauges, reading, int(match.group(2) or 0))
    serial = fields.get("vendorserialnumber")
    return {
        "present": fields["present"] == "present",
        "serial": serial if serial not in ("", "NA") else None,
        "high_power": {"enabled": True, "not enabled": False}.get(fields.get("highpowerenablereg", "")),
        "flags": [
            label[:-4] for label in fields if re.fullmatch(r"[RT]x\w+Flag 0x0*[1-9a-f]\w*", f"{label} {fields[label]}")
        ],
        "gauges": gauges,
    }


def _rows(text: str) -> Iterator[dict[str, str]]:
    """Yields the rows of A5's tables about one port, each keyed by its own table's header."""
    header: list[str] = []
    for cells in filter(None, table_rows(text)):
        if cells[0] == "NPU":
            header = cells
        elif len(cells) == len(header):
            yield dict(zip(header, cells))
        else:
            raise ValueError("a row does not fit its header")


def parse_ub_optics(text: str) -> Optics:
    flags, names = [], set()
    gauges: list[Gauge] = []
    for row in _rows(text):
        item = row.get("Items", "")
        match = re.fullmatch(r"(\w+) Lane(\d+)\((\w+)\)", item)
        if item.endswith(" Flag") and "Abnormal" in row.values():
            flags.append(item[:-5])
        elif match:
            names.add(match.group(1))
            value, low, high = (_number(row.get(column, "")) for column in ("Value", "LowWarn", "HighWarn"))
            reading: Gauge = {"name": match[1], "unit": match[3], "values": [value], "low": low, "high": high}
            if low is not None or match[1].endswith("SNR"):
                _add(gauges, reading, int(match[2]))
    if not names:
        raise ValueError("there is no table of lanes")
    return {
        # An active copper cable has rows for the bias alone, and no values in them.
        "present": bool(gauges) or names == {"Bias"},
        "serial": None,
        "cages": list(dict.fromkeys(re.findall(r"\b(optical_\d+)_lane_", text))),
        "high_power": None,
        "flags": flags,
        "gauges": gauges,
    }


def parse_lanes(text: str) -> Lanes:
    row = next(_rows(text), {})
    if row.get("Status") not in ("normal", "downgraded", "abnormal"):
        raise ValueError("there is no status of the lanes")
    used, most = (re.fullmatch(r"X(\d+)", row.get(column, "")) for column in ("Width", "Cap"))
    return {"state": row["Status"], "used": int(used[1]) if used else None, "most": int(most[1]) if most else None}
