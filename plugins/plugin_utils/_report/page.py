"""gate.html. The data travels as JSON, and the page's script only ever sets it as text."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Collection, Sequence
from pathlib import Path
from string import Template
from typing import TypedDict

from .._fleet.host import Host
from .._incidents.sight import kinds_of
from .._ranktable.live import super_pod_of
from .._rules.catalogue import RULES
from .._rules.engine import CHIP_LOST, NETWORK
from .._rules.judgement import Finding
from .console import explained, headline, notes
from .document import Report
from .markup import page_part
from .page_devices import PageDevice, devices_of, lost_chips
from .page_figures import LoadFigures, Trend, days_of, loads_of, trends_by_cause, trends_of

# Joined in this order, they are one script.
_SCRIPTS = ("elements", "address", "fleet", "query", "search", "copy", "causes", "holds", "map", "figures", "host")


class Tile(TypedDict):
    name: str
    group: str
    about: str
    devices: list[PageDevice]
    trends: list[Trend]
    loads: list[LoadFigures]


class PageFigures(TypedDict):
    """What the page shows beside the report."""

    tiles: list[Tile]
    days: list[str]
    # By host, the physical ids of the chips that are gone.
    lost: dict[str, list[int]]
    cause_trends: list[tuple[str, str, list[Trend]]]
    # The hosts that were probed, by the time of their facts.
    read: dict[str, list[str]]
    unprobed: list[str]
    outside: list[str]


def _group(host: Host) -> str:
    if host.failure:
        return "Not probed"
    pod = super_pod_of(host)
    return host.npu["generation"] + ("" if pod is None else f", super pod {pod}") if host.has_npus else "No NPUs"


def _about(host: Host) -> str:
    if host.failure or not host.has_npus:
        return ""
    names = {chip["name"] for chip in host.npu["devices"] if chip["name"]}
    firmware = {f"firmware {chip['firmware_version']}" for chip in host.npu["devices"] if chip["firmware_version"]}
    return " · ".join([*sorted(names), f"driver {host.npu['driver_version'] or 'not loaded'}", *sorted(firmware)])


def _tile(host: Host, lost: Sequence[int], days: Sequence[str]) -> Tile:
    return {
        "name": host.name,
        "group": _group(host),
        "about": _about(host),
        "devices": [] if host.failure else devices_of(host, lost),
        "trends": trends_of(host.events, days),
        "loads": list(loads_of(host)),
    }


def _with_lost(finding: Finding, lost: dict[str, list[int]]) -> Finding:
    """Names the lost chips in a finding of a rule that can only count them."""
    if finding["rule"] not in CHIP_LOST:
        return finding
    return {**finding, "devices": {name: [*lost[name]] for name in finding["hosts"]}}


def figures_of(report: Report, hosts: Sequence[Host], inventory: Collection[str], history: Path | None) -> PageFigures:
    short = {name for finding in report["findings"] if finding["rule"] in CHIP_LOST for name in finding["hosts"]}
    lost = {host.name: lost_chips(host) for host in hosts if host.name in short}
    days, read = days_of(hosts), dict[str, list[str]]()
    for host in (host for host in hosts if not host.failure):
        read.setdefault(host.read_at.isoformat(timespec="seconds"), []).append(host.name)
    return {
        "tiles": [_tile(host, lost.get(host.name, ()), days) for host in hosts],
        "days": days,
        "lost": lost,
        "cause_trends": list(trends_by_cause(report["findings"], hosts, days, history)),
        "read": read,
        "unprobed": [host.name for host in hosts if host.failure],
        "outside": [name for name in inventory if name not in report["hosts"]],
    }


def scripted(*names: str) -> dict[str, str]:
    """Returns a page's script, and the hash by which its policy allows no other."""
    script = "\n".join(('"use strict";', *(page_part(f"{name}.js") for name in names)))
    return {"script": script, "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}


def text_of(report: Report, figures: PageFigures, topology: str) -> str:
    data = {
        **report,
        **figures,
        "headline": headline(report),
        "explanations": [*explained(report), *notes(report)],
        "findings": [_with_lost(finding, figures["lost"]) for finding in report["findings"]],
        "changes": [*(report["changes"] or ()), *report["since_last_pass"]] or report["changes"],
        "since_last_pass": None,
        "port_rules": [rule.id for rule in RULES if rule.finds == NETWORK or "port" in kinds_of(rule, 0)],
    }
    return Template(page_part("page.html")).substitute(
        scripted(*_SCRIPTS, "main"),
        style=page_part("page.css"),
        other_page=topology,
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )
