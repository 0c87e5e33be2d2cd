"""Writes the gate's four reports, and writes them again after quarantine, release or repair has acted."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import TypedDict

from ...module_utils._host.edits import json_text
from ...module_utils._host.errors import Refusal
from .._fleet.files import read_on_controller, write_on_controller
from .._fleet.host import Host
from .._fleet.play import Play
from .._fleet.settings import Folders
from .._fleet.store import Slot
from .._incidents.ledger import FILE, Ledger, LedgerEntry, folder_of
from .._report import page, page_links
from .._report.document import GateRun, Report
from .._report.junit import junit_text
from .._report.metrics import metrics_text
from .._report.restating import restate


class Content(TypedDict):
    folder: str
    report: Report
    figures: page.PageFigures
    # The hosts whose last verdict counts, and gate_max_failed.
    known: list[str]
    max_failed: object
    # The gate's ledger, where the history could not keep it.
    unkept: dict[str, LedgerEntry] | None


# The content is large, so only a run that will act keeps it.
WILL_ACT = Slot[bool]("intent to act")
LATEST = Slot[Content]("content of the reports")
HAD_INCIDENTS = Slot[bool]("incidents of the last report")


def note_lost_history(play: Play) -> None:
    """A volume that is not mounted looks like a first run. Only the last report can tell, until it is replaced."""
    HAD_INCIDENTS.put(False)
    with suppress(OSError, Refusal, ValueError, LookupError, TypeError):
        settings = play.read(Folders)
        if not (folder_of(settings) / FILE.name).exists():
            last = json.loads(read_on_controller(Path(settings["npufleet_report_dir"], "gate.json")))
            HAD_INCIDENTS.put(any(it["state"] == "open" for it in last["incidents"]))


def write(
    folder: str, report: Report, hosts: Sequence[Host], run: GateRun, known: Collection[str], history: Path | None
) -> None:
    content: Content = {
        "folder": str(Path(folder).absolute()),
        "report": report,
        "figures": page.figures_of(report, hosts, run.inventory, history),
        "known": list(known),
        "max_failed": run.max_failed,
        "unkept": run.ledger.hosts if run.ledger.troubles else None,
    }
    write_content(content, run.ledger)
    if WILL_ACT.find():
        LATEST.put(content)


def write_content(content: Content, ledger: Ledger) -> None:
    folder, report = Path(content["folder"]), content["report"]
    texts = {
        "json": json_text(report),
        "xml": junit_text(report),
        "html": page.text_of(report, content["figures"], page_links.topology_in(folder)),
        "prom": metrics_text(report, ledger, content["known"], content["max_failed"]),
    }
    for suffix, text in texts.items():
        write_on_controller(folder / f"gate.{suffix}", text)
    page_links.connect(folder)


def restated(ledger: Ledger, acted_on: Sequence[Host], inventory: Collection[str]) -> tuple[Content, Ledger]:
    """Returns what `write_content` needs. Call it while the ledger is being changed."""
    content = LATEST.get()
    if (unkept := content["unkept"]) is not None:
        for host in acted_on:
            entry, own = ledger.hosts.get(host.name, {}), unkept.setdefault(host.name, {})
            own.update({"hold": entry["hold"]} if "hold" in entry else {})
            own.update({"fences": entry["fences"]} if "fences" in entry else {})
        keepers = {name: entry["breaker"] for name, entry in ledger.hosts.items() if "breaker" in entry}
        ledger = Ledger(unkept, ledger.troubles)
        ledger.keep_breaker(keepers, next(iter(keepers.values()), None))
    restate(content["report"], ledger, acted_on, inventory)
    content["report"]["updated"] = datetime.now(timezone.utc).isoformat(timespec="seconds")
    return content, ledger
