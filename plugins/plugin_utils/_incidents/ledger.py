"""incidents.json in gate_history: what the fleet remembers of each host."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from ...module_utils._facts.host import Whereabouts
from ...module_utils._facts.repair import Breaker, Fence, Incident, Quarantine
from ...module_utils._hccn.settings import FAMILIES
from ...module_utils._host.errors import Refusal
from ...module_utils._repair.records import is_open
from .._fabric.link_signs import links_of
from .._fleet.host import Host
from .._fleet.sealed import SealedFile, locked
from .._fleet.settings import Folders
from .._history.blame import BlameRecord, followed
from .._history.sightings import TakenEpisode
from .._rules.engine import BLOCKING
from .archive import with_ended
from .episodes import taken_by
from .onsets import Onset
from .opening import key_of
from .spells import Rows, Spell, extend, under

FILE = SealedFile("incidents.json", "npufleet-incidents", 1, "hosts")
_LOCK_SECONDS = 300


class LastVerdict(TypedDict):
    time: str
    # Each rule with its severity.
    findings: Sequence[Sequence[str]]


class LedgerEntry(TypedDict, total=False):
    # With those that have closed within gate_history_days.
    incidents: list[Incident]
    # Its record of quarantine, and whether the host still lacks that.
    hold: Quarantine
    is_pending: bool
    # As the host had them when it last answered.
    fences: list[Fence]
    breaker: Breaker
    # With the last cable of each interface that shows none now.
    whereabouts: Whereabouts
    verdict: LastVerdict
    # Of its findings, by `RULE/PART`.
    onsets: dict[str, Onset]
    # Of its NPUs' ports.
    addresses: list[str]
    # The serial of each NPU.
    npus: list[str | None]
    # Its product, once a link of it has been up.
    linked: str
    # Those of its node check that a gate has taken, by their ids.
    episodes: dict[str, TakenEpisode]
    # What diagnoses have blamed on it, and by `RULE/PART` when a burn-in and its gate last passed that part.
    culprits: list[BlameRecord]
    proofs: dict[str, str]
    # The long memory, oldest first: rows of `Spell`, `PastIncident` and `Worsening`.
    spells: Rows
    ended: Rows
    worsening: Rows


@dataclass
class Ledger:
    hosts: dict[str, LedgerEntry] = field(default_factory=dict)
    # What could not be read or written. The gate still gives its verdict.
    troubles: list[str] = field(default_factory=list)
    # This run holds the folder's lock, and will write.
    is_kept: bool = False

    def hold_of(self, host: Host) -> Quarantine | None:
        """Returns the host's record of quarantine. Its own comes first, as another controller may have changed it."""
        entry, own = self.hosts.get(host.name, {}), host.system.get("quarantine")
        if own and is_open(own) and entry.get("is_pending"):
            return {
                **own,
                "causes": [*own["causes"], *(it for it in entry["hold"]["causes"] if it not in own["causes"])],
            }
        return entry["hold"] if "hold" in entry and (own is None or entry.get("is_pending")) else own

    def keep_hold(self, name: str, hold: Quarantine, is_pending: bool) -> None:
        self.hosts.setdefault(name, {}).update({"hold": hold, "is_pending": is_pending})

    def keep_fences(self, name: str, fences: Iterable[Fence]) -> None:
        entry, own = self.hosts.setdefault(name, {}), list(fences)
        if own or "fences" in entry:
            entry["fences"] = own

    def keep_breaker(self, keepers: Iterable[str], breaker: Breaker | None) -> None:
        for entry in self.hosts.values():
            entry.pop("breaker", None)
        for name in keepers:
            self.hosts.setdefault(name, {}).update({"breaker": breaker} if breaker else {})

    def put(self, name: str, incidents: Iterable[Incident]) -> None:
        entry = self.hosts.setdefault(name, {})
        _replace_incidents(entry, [*{key_of(it): it for it in (*entry.get("incidents", ()), *incidents)}.values()])

    def mark(self, name: str, now: int, state: str, causes: Collection[str] = (), facts: Host | None = None) -> None:
        """Notes a change between two gates, of a host that a gate has seen. Its hold and its fences come first."""
        entry = self.hosts.get(name, {})
        if rows := entry.get("spells"):
            spell = Spell(*rows[-1]).at(now, state, causes)
            extend(rows, under(spell.of(facts) if facts else spell, entry.get("hold"), entry.get("fences", ())), now)

    def recall(self, hosts: Sequence[Host], inventory: Iterable[str]) -> None:
        probed = {host.name for host in hosts if not host.failure}
        linked = {self.hosts.get(name, {}).get("linked") for name in inventory if name not in probed}
        kept = [(name, it) for name, entry in self.hosts.items() for it in entry.get("culprits", ())]
        culprits = followed(kept, {host.name: host.parts for host in hosts if kept and not host.failure})
        for host in hosts:
            host.culprits = culprits.get(host.name, ())
            host.hold, host.incidents = self.hold_of(host), self.hosts.get(host.name, {}).get("incidents", ())
            if not host.failure:
                host.had_npus = self.hosts.get(host.name, {}).get("npus", ())
                host.had_link = self.hosts.get(host.name, {}).get("linked") == repr(host.product)
                host.peers_had_link = repr(host.product) in linked
                taken = self.hosts.get(host.name, {}).get("episodes", {})
                host.sightings = [it._replace(taken=taken.get(it.episode["id"])) for it in host.sightings]

    def note(self, host: Host, incidents: Iterable[Incident], oldest: str = "") -> None:
        entry = self.hosts.setdefault(host.name, {})
        is_held = bool(host.fences or is_open(host.hold))
        _replace_incidents(entry, [it for it in incidents if is_held or not _has_lapsed(it, oldest)])
        if host.sightings:
            entry["episodes"] = taken_by(host, entry.get("episodes", {}), oldest)
        if host.hold:
            self.keep_hold(
                host.name, host.hold, bool(entry.get("is_pending")) and host.hold != host.system.get("quarantine")
            )
        if not (host.failure or host.errors("fence")):
            self.keep_fences(host.name, host.fences.values())
        if not host.failure:
            _note_for_people(host, entry)
            found = (port.get(family.address) for port in host.ports.values() for family in FAMILIES)
            kept = entry.get("addresses", []) if host.errors("listing", "port") else []
            entry["addresses"] = sorted({*kept, *map(str, filter(None, found))})
            serials = [chip.get("serial") for chip in host.npu["devices"]]
            if any(serials) and not host.errors("listing", "pci"):
                entry["npus"] = serials
            if any(link.is_up for link in links_of(host)):
                entry["linked"] = repr(host.product)


def _note_for_people(host: Host, entry: LedgerEntry) -> None:
    """Keeps what messages, metrics and tickets need while the host is off, or outside a run."""
    if breaker := host.system.get("breaker"):
        entry["breaker"] = breaker
    elif "breaker" in host.system:
        entry.pop("breaker", None)
    if now := host.system.get("whereabouts"):
        before = entry.get("whereabouts", now)
        entry["whereabouts"] = {
            "serial": now["serial"] or before["serial"],
            "bmc_address": now["bmc_address"] or before["bmc_address"],
            "cables": {**before["cables"], **now["cables"]},
        }


def _replace_incidents(entry: LedgerEntry, incidents: list[Incident]) -> None:
    if ended := with_ended(entry.get("ended", []), entry.get("incidents", ()), incidents):
        entry["ended"] = ended
    entry["incidents"] = incidents


def _has_lapsed(incident: Incident, oldest: str) -> bool:
    """Returns whether the incident is old enough to forget. An open one that has blocked never is."""
    if incident["closed"]:
        return incident["closed"]["time"] < oldest
    return incident["severity"] not in BLOCKING and incident["basis"]["seen"] < oldest


def folder_of(settings: Folders) -> Path:
    return Path(settings["gate_history"] or f"{settings['npufleet_report_dir']}/history").expanduser().absolute()


def read(folder: Path) -> Ledger:
    try:
        return Ledger(FILE.read(folder) or {})
    except Refusal as error:
        return Ledger(troubles=[f"{error}, so no incident is remembered"])


@contextmanager
def changing(folder: Path, is_check: bool) -> Iterator[Ledger]:
    """Locks and reads the ledger, and writes it back at the end. A file that cannot be read is never replaced."""
    with ExitStack() as stack:
        troubles = []
        try:
            if not is_check:
                stack.enter_context(locked(folder / ".lock", _LOCK_SECONDS))
        except OSError as error:
            troubles.append(f"cannot write to {folder}: {error.strerror}")
        ledger = read(folder)
        ledger.troubles += troubles
        ledger.is_kept = not (is_check or ledger.troubles)
        yield ledger
        try:
            if ledger.is_kept:
                FILE.write(folder, ledger.hosts)
        except Refusal as error:
            ledger.troubles.append(str(error))
