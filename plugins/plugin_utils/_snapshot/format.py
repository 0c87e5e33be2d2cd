"""Snapshots: a fleet's facts as a file, or compressed into a Tower artifact."""

from __future__ import annotations

import base64
import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from typing import cast

from ...module_utils._facts.typed import NotRequired, TypedDict
from ...module_utils._hccn.ping import Ping
from ...module_utils._host.errors import Refusal
from .._fleet.host import Host, SavedHost

FORMAT, SCHEMA = "npufleet-snapshot", 1
ARTIFACT_PREFIX = "npufleet_snapshot_"
MAX_BYTES = 256 * 1024 * 1024
_HOSTS_KEY = ',"hosts":'
_CLOCK_SKEW = timedelta(minutes=1)


class SnapshotHost(SavedHost, total=False):
    """Only a host with gate_ping has these: the pings that it sent, if it could, and its npufleet_expect.fabric."""

    pings: list[Ping] | None
    fabric: str | None


class Snapshot(TypedDict):
    format: str
    schema: int
    created: str
    digest: str
    # Ties the time to the facts. It is a key of its own, so that `digest` means what it does in 0.1.0's files.
    seal: NotRequired[str]
    # Of the seal and the text of `hosts`. It spares a reader the slow `digest`, unless the file was reformatted.
    checksum: NotRequired[str]
    hosts: dict[str, SnapshotHost]


@dataclass(frozen=True)
class SnapshotEntry:
    created: datetime
    source: str
    record: SnapshotHost


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _digest_of_hosts(records: dict[str, SnapshotHost]) -> str:
    """Returns the same as `_digest`, without a second copy of the fleet in memory."""
    digest = hashlib.sha256(b"{")
    for index, name in enumerate(sorted(records)):
        entry = json.dumps({name: records[name]}, sort_keys=True)[1:-1]
        digest.update((f", {entry}" if index else entry).encode())
    digest.update(b"}")
    return digest.hexdigest()


def _checksum(seal: str, text: str) -> str:
    checksum = hashlib.sha256(seal.encode())
    for start in range(text.find(_HOSTS_KEY), len(text), 1 << 20):
        checksum.update(text[start : start + (1 << 20)].encode(errors="replace"))
    return checksum.hexdigest()


def part_name(hosts: Sequence[Host]) -> str:
    """Names a snapshot after its hosts. Tower tells a slice nothing about itself, and each needs its own key."""
    return _digest(sorted(host.name for host in hosts))[:12]


def _record(host: Host) -> SnapshotHost:
    record = cast(SnapshotHost, host.record())
    if host.settings.get("gate_ping") and not host.failure:
        record["pings"], record["fabric"] = host.pings, host.expected["fabric"]
    return record


def dump(hosts: Sequence[Host], now: datetime) -> str:
    records = {host.name: _record(host) for host in hosts}
    created, digest = now.isoformat(), _digest_of_hosts(records)
    seal = _digest([created, digest])
    body = f"{_HOSTS_KEY}{json.dumps(records, separators=(',', ':'))}}}\n"
    head = {"format": FORMAT, "schema": SCHEMA, "created": created, "digest": digest, "seal": seal}
    return json.dumps({**head, "checksum": _checksum(seal, body)}, separators=(",", ":"))[:-1] + body


def parts(hosts: Sequence[Host], now: datetime) -> Iterator[tuple[str, str]]:
    """Yields the name and text of one snapshot, or of several where one would be too large to be read again."""
    text = dump(hosts, now)
    if len(text) <= MAX_BYTES or len(hosts) == 1:
        yield part_name(hosts), text
        return
    del text
    yield from parts(hosts[: len(hosts) // 2], now)
    yield from parts(hosts[len(hosts) // 2 :], now)


def pack(text: str) -> str:
    return base64.b64encode(zlib.compress(text.encode())).decode()


def unpack(source: str, packed: object) -> str:
    try:
        content = zlib.decompressobj().decompress(base64.b64decode(str(packed)), MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise Refusal(f"it unpacks to more than the limit of {MAX_BYTES >> 20} MiB")
        return content.decode()
    except (Refusal, ValueError, zlib.error) as error:
        raise Refusal(f"{source} is not a packed snapshot: {error}") from None


def load(source: str, text: str) -> dict[str, SnapshotEntry]:
    if "\0" in text:
        raise Refusal(f"{source} holds NUL bytes, as a UTF-16 file does; save it as UTF-8")
    try:
        snapshot: Snapshot = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{source} is truncated, or is not JSON: {error}") from None
    if not isinstance(snapshot, dict) or snapshot.get("format") != FORMAT:
        raise Refusal(f"{source} is not a snapshot of the playbook collect")
    if snapshot.get("schema") != SCHEMA:
        raise Refusal(f"{source} has schema {snapshot.get('schema')!r}, and this release reads {SCHEMA}; upgrade it")
    try:
        created = datetime.fromisoformat(snapshot["created"])
        seal = _digest([snapshot["created"], snapshot["digest"]])
        is_untouched = snapshot.get("checksum") == _checksum(seal, text)
        has_its_facts = is_untouched or snapshot["digest"] == _digest_of_hosts(snapshot["hosts"])
        is_whole = created.tzinfo and has_its_facts and snapshot.get("seal", seal) == seal
    except (KeyError, TypeError, ValueError, RecursionError):
        is_whole = False
    if not is_whole:
        raise Refusal(f"{source} was damaged or edited after it was collected")
    return {name: SnapshotEntry(created, source, record) for name, record in snapshot["hosts"].items()}


def newest(texts: Iterable[tuple[str, str]]) -> dict[str, SnapshotEntry]:
    """Returns each host's latest entry, even if that is a failure."""
    entries: dict[str, SnapshotEntry] = {}
    for source, text in texts:
        for name, entry in load(source, text).items():
            if name not in entries or entry.created > entries[name].created:
                entries[name] = entry
    return entries


def restore(host: Host, entry: SnapshotEntry | None, now: datetime, max_age_hours: float) -> Host:
    """Returns the host with the snapshot's facts and today's settings, or with the reason why it has no facts."""
    if host.failure:
        return host
    if entry is None:
        return Host(host.name, host.settings, failure="no snapshot holds it")
    cause = f"its facts in {entry.source} are from {entry.created.astimezone(timezone.utc):%Y-%m-%d %H:%M} UTC"
    if entry.created > now + _CLOCK_SKEW:
        return Host(
            host.name, host.settings, failure=f"{cause}, which is in the future; check the clocks, and remove it"
        )
    # Not `>`, which no age would be of a limit that is not a number.
    if max_age_hours and not (now - entry.created) / timedelta(hours=1) <= max_age_hours:
        return Host(
            host.name, host.settings, failure=f"{cause}, older than gate_snapshot_max_age ({max_age_hours:g} h)"
        )
    if host.settings["gate_tasks"] and "facts" in entry.record and entry.record["checks"] is None:
        return Host(host.name, host.settings, failure=f"{entry.source} was collected without gate_tasks")
    restored = replace(Host.from_record(host.name, entry.record, host.settings), read_at=entry.created)
    if host.settings["gate_ping"] and not restored.failure and restored.ports and "pings" not in entry.record:
        return Host(host.name, host.settings, failure=f"{entry.source} was collected without gate_ping")
    restored.pings = entry.record.get("pings") if host.settings["gate_ping"] else None
    return restored
