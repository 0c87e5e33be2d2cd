"""Writes cables.csv and assets.csv."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import TypedDict

from ...module_utils._host.errors import Refusal
from ...module_utils._host.writing import file_diff
from ...module_utils._rdma.probe import natural_order
from .._export.assets import assets
from .._export.cables import cables
from .._export.summary import lost, summary, unread
from .._fleet.files import read_on_controller, write_on_controller
from .._fleet.folding import folded
from .._fleet.host import Host
from .._fleet.play import Play
from .._fleet.probes import load_hosts
from .._fleet.settings import FleetSize, agreed
from .._report.tower import partial_view
from .._snapshot.format import restore
from .._snapshot.sources import read_snapshots
from .ending import VERDICT
from .gate import declared_host
from .step import Result, fleet_step


class ExportSettings(TypedDict):
    npufleet_report_dir: str
    gate_snapshots: list[str]


@fleet_step
def check(play: Play) -> Result:
    settings = agreed(play.preflight(ExportSettings, ("probe", "gate")), ExportSettings)
    return {"is_offline": bool(settings["gate_snapshots"])}


@fleet_step
def write(play: Play) -> Result:
    settings = play.read(ExportSettings)
    hosts, folder = hosts_to_export(play, settings), Path(settings["npufleet_report_dir"]).absolute()
    sheets = {"cables.csv": cables(hosts), "assets.csv": assets(hosts)}
    inventory = None if partial_view(play.variables, play.read(FleetSize)["gate_fleet_size"]) else play.inventory
    if spared := lost(hosts, sheets, {name: old_text(folder / name) for name in sheets}, inventory):
        folder /= "partial"
    texts = {folder / name: sheet.text() for name, sheet in sheets.items()}
    old = {path: old_text(path) for path in texts}
    changed = [path for path in texts if old[path] != texts[path]]
    _spare_cabling_plans(hosts, [path for path in changed if old[path] is not None])
    if not play.is_check:
        for path in changed:
            write_on_controller(path, texts[path])
    lacking = unread(hosts, sheets)
    headline = f"The files lack what could not be read on {folded(lacking)}"
    VERDICT.put({"fails": bool(lacking), "headline": headline, "hosts": dict.fromkeys(lacking, headline)})
    return {
        "changed": bool(changed),
        "changed_paths": list(map(str, changed)),
        "diff": [file_diff(str(path), old[path], texts[path]) for path in changed],
        "summary": summary(hosts, sheets, str(folder), play.outside, spared),
    }


def hosts_to_export(play: Play, settings: ExportSettings) -> list[Host]:
    names, sources = sorted(play.hosts, key=natural_order), settings["gate_snapshots"]
    return _restored(play, names, sources) if sources else load_hosts(play, names)


def _spare_cabling_plans(hosts: list[Host], replaced: list[Path]) -> None:
    declared = {host.settings.get("gate_cabling_plan") for host in hosts}
    plans = {Path(plan).expanduser().resolve() for plan in declared if plan}
    for path in replaced:
        if path.resolve() in plans:
            raise Refusal(
                f"{path} is the gate_cabling_plan, and today's cables differ from it. Nothing was written."
                " Keep the plan in another folder, or give another npufleet_report_dir"
            )


def _restored(play: Play, names: list[str], sources: list[str]) -> list[Host]:
    entries, now, hosts = read_snapshots(sources, play.variables), datetime.now(timezone.utc), []
    for host in play.each(names, lambda: declared_host(play)).values():
        # An export needs none of the site's checks, and no pings.
        bare = replace(host, settings={**host.settings, "gate_tasks": "", "gate_ping": False})
        hosts.append(restore(bare, entries.get(host.name), now, host.settings.get("gate_snapshot_max_age", 0)))
    return hosts


def old_text(path: Path) -> str | None:
    return read_on_controller(path, encoding="utf-8") if path.exists() else None
