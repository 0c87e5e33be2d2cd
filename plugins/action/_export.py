# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from datetime import datetime, timezone
from pathlib import Path

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.errors import Refusal
from ..module_utils._host.writing import file_diff
from ..module_utils._rdma.probe import natural_order
from ..plugin_utils._export.assets import assets
from ..plugin_utils._export.cables import cables
from ..plugin_utils._export.summary import lost, summary, unread
from ..plugin_utils._fleet.action import ControllerAction, load_hosts, outside_run
from ..plugin_utils._fleet.files import read_on_controller, write_on_controller
from ..plugin_utils._fleet.host import Host, plain
from ..plugin_utils._report.tower import partial_view
from ..plugin_utils._snapshot.format import restore
from ..plugin_utils._snapshot.sources import read_snapshots


class ActionModule(ControllerAction):
    options = {
        "dest": {"type": "path", "required": True},
        "snapshots": {"type": "list", "elements": "str", "default": []},
    }

    def work(self, arguments: Untyped, task_vars: Untyped) -> Untyped:
        names = sorted(plain(task_vars["ansible_play_hosts_all"]), key=natural_order)
        sources, folder = arguments["snapshots"], Path(arguments["dest"]).absolute()
        hosts = self._restored(names, sources, task_vars) if sources else load_hosts(names, task_vars)
        sheets = {"cables.csv": cables(hosts), "assets.csv": assets(hosts)}
        size = self.some_settings(task_vars, ["gate_fleet_size"], ("gate",))["gate_fleet_size"]
        inventory = None if partial_view(task_vars, size) else plain(task_vars["groups"]["all"])
        if spared := lost(hosts, sheets, {name: _old_text(folder / name) for name in sheets}, inventory):
            folder /= "partial"
        texts = {folder / name: sheet.text() for name, sheet in sheets.items()}
        old = {path: _old_text(path) for path in texts}
        changed = [path for path in texts if old[path] != texts[path]]
        declared = {host.settings.get("gate_cabling_plan") for host in hosts}
        plans = {Path(plan).expanduser().resolve() for plan in declared if plan}
        for path in (path for path in changed if old[path] is not None and path.resolve() in plans):
            raise Refusal(
                f"{path} is the gate_cabling_plan, and today's cables differ from it. Nothing was written."
                " Keep the plan in another folder, or give another npufleet_report_dir"
            )
        for path in () if self.is_check else changed:
            write_on_controller(path, texts[path])
        return {
            "changed": bool(changed),
            "changed_paths": list(map(str, changed)),
            "diff": [file_diff(str(path), old[path], texts[path]) for path in changed],
            "summary": summary(hosts, sheets, str(folder), outside_run(task_vars), spared),
            "unread": unread(hosts, sheets),
        }

    def _restored(self, names: list[str], sources: list[str], task_vars: Untyped) -> list[Host]:
        entries, now = read_snapshots(sources, task_vars), datetime.now(timezone.utc)
        hosts = self.hosts_with_settings(names, task_vars)
        for host in hosts:
            # An export needs none of the site's checks.
            host.settings = {**host.settings, "gate_tasks": ""}
        return [
            restore(host, entries.get(host.name), now, host.settings.get("gate_snapshot_max_age", 0)) for host in hosts
        ]


def _old_text(path: Path) -> str | None:
    return read_on_controller(path, encoding="utf-8") if path.exists() else None
