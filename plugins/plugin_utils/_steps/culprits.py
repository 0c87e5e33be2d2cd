"""Joins a diagnosis with the gate's findings, the history and the incidents. The steps of `diagnose` call these."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path

from .._alerts import seen
from .._diagnosis.document import HARDWARE, NETWORK, Diagnosis
from .._diagnosis.inquiry import Sign
from .._diagnosis.record import Recorder
from .._diagnosis.signs import signs_of
from .._fleet.commands import command
from .._fleet.host import Host
from .._fleet.play import Play
from .._fleet.settings import Folders
from .._fleet.text import listed, printable
from .._history.blame import WINDOW, killed_jobs, recent
from .._incidents import ledger
from .._incidents.proof import View
from .._incidents.review import Review
from .._report import inputs
from .._rules.catalogue import RULES
from .._rules.judgement import Judgement
from .._rules.policy import Policy
from .gate import declared_host

# More hosts than these do not break at one moment, but their switch or their power does.
_MAX_HOSTS = 4


class HistorySettings(Folders):
    gate_history_days: int


@dataclass
class Recalled:
    # Those of the inventory.
    hosts: Mapping[str, Host]
    folder: Path
    troubles: Sequence[str]
    # As `Inquiry` takes them.
    signs: Mapping[str, Sequence[Sign]]
    named_before: Mapping[tuple[str, int | None], Mapping[str, str]]


def recall(play: Play, hosts: Sequence[Host]) -> Recalled:
    """Returns what the gate and the history know of the job's hosts. It writes nothing."""
    inventory, now = dict.fromkeys(play.inventory), datetime.now(timezone.utc)
    ours = [host for host in hosts if host.name in inventory]
    with play.as_host(ours[0].name) if ours else nullcontext():
        settings = play.read(HistorySettings)
    folder = ledger.folder_of(settings)
    history, remembered = inputs.add_history(ours, folder, now, settings["gate_history_days"]), ledger.read(folder)
    inputs.add_cabling(ours, inventory)
    remembered.recall(ours, inventory)
    review = Review(View(Judgement(ours, RULES, Policy(ours, now.date(), inventory)), inventory, now))
    named: dict[tuple[str, int | None], dict[str, str]] = defaultdict(dict)
    for host in ours:
        for it in recent(host.culprits, now):
            if not isinstance(it["part"], str):
                named[host.name, it["part"]][it["attempt"]] = it["cause"]
    signs = {host.name: signs_of(host, review) for host in ours}
    return Recalled({it.name: it for it in ours}, folder, [*remembered.troubles, *history.troubles], signs, dict(named))


def remember(play: Play, recalled: Recalled, diagnosis: Diagnosis, job: str | None) -> list[str]:
    """Keeps the culprits, and returns at most three lines. Call it in the same step as `recall`."""
    attempt, kind, now = diagnosis["attempt"], diagnosis["class"], datetime.now(timezone.utc)
    names = dict.fromkeys(it["host"] for it in diagnosis["culprits"] if it["host"])
    is_fault, opened, troubles = kind in (HARDWARE, NETWORK), list[str](), recalled.troubles
    if len(names) > _MAX_HOSTS:
        return [f"Opened no incident, since {len(names)} hosts failed at once. See what they share"] if is_fault else []
    hosts = {name: _with_settings(play, recalled.hosts[name]) for name in names if name in recalled.hosts}
    spared = [f"{name}: it is not in the inventory" for name in names if is_fault and name not in hosts]
    if attempt and hosts:
        with ledger.changing(recalled.folder, play.is_check) as remembered:
            recorder = Recorder(remembered, recalled.folder, attempt, kind, job, now)
            for culprit in diagnosis["culprits"]:
                if host := hosts.get(culprit["host"] or ""):
                    has_opened, words = recorder.keep(host, culprit)
                    (opened if has_opened else spared).extend(filter(None, [words]))
            remembered.recall(list(hosts.values()), ())
        seen.hand_over(play, remembered)
        if remembered.troubles:
            return [printable(f"Nothing was remembered, and no incident was opened: {remembered.troubles[0]}")]
    counts = {name: len(killed_jobs(host.culprits, now)) for name, host in hosts.items()}
    repeats = [f"{name} was the culprit of {n} jobs in {WINDOW.days} days" for name, n in counts.items() if n > 1]
    verb = "Would open" if play.is_check else "Opened"
    lines = (
        (opened, f"{verb} the incident {listed(opened, 2)}. To take the host out: {command('quarantine')}"),
        (spared, f"Opened no incident for {listed(spared, 2, '; ')}"),
        (repeats, listed(repeats, 2)),
        (troubles, f"A part of the history was not used: {listed(troubles, 1)}"),
    )
    return [printable(line) for items, line in lines if items][:3]


def _with_settings(play: Play, host: Host) -> Host:
    """A host without facts has no settings either, and its incident must keep what the inventory declares."""
    with play.as_host(host.name):
        return replace(host, settings=host.settings or declared_host(play).settings)
