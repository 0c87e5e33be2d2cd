"""gate.html. The data travels as JSON, and the page's script only ever sets it as text."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from string import Template

from .._fabric.ports import cable_of
from .._fleet.host import Host
from .._ranktable.live import super_pod_of
from .burn_in import port_rows
from .console import explained, headline
from .document import Report


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _npus(host: Host) -> list[list[object]]:
    """Rows of physical id, logic id, health, link, address and cable. Lists, since there may be 65,536."""
    rows: list[list[object]] = []
    for key, chip in host.chips.items():
        port = chip["port"]
        links = [port["link"]] if port else [entry["link"] for entry in chip["ub"]["ports"]] if chip["ub"] else []
        cable = " ".join(cable_of(port) or ()) or None if port else None
        address = port and (port["address"] or port.get("ipv6_address"))
        rows.append(
            [
                key,
                chip["logic_id"],
                chip["health"],
                "DOWN" if "DOWN" in links else next(iter(links), None),
                address,
                cable,
            ]
        )
    return rows + [[None, None, "missing", None, None, error] for error in host.errors("pci")]


def _tile(host: Host) -> dict[str, object]:
    if host.failure:
        return {"name": host.name, "group": "Not probed", "about": "", "npus": []}
    pod = super_pod_of(host)
    group = host.npu["generation"] + ("" if pod is None else f", super pod {pod}") if host.has_npus else "No NPUs"
    about = [f"driver {host.npu['driver_version']}"] * host.has_npus + [f"HCAs {', '.join(host.hcas)}"] * bool(
        host.hcas
    )
    return {"name": host.name, "group": group, "about": "; ".join(about), "npus": _npus(host), "load": port_rows(host)}


def page_text(report: Report, hosts: Sequence[Host]) -> str:
    shown = {"headline": headline(report), "explanations": explained(report), "tiles": list(map(_tile, hosts))}
    data = json.dumps({**report, **shown}, separators=(",", ":"))
    script = _asset("page.js")
    return Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data.replace("<", "\\u003c"),
    )
