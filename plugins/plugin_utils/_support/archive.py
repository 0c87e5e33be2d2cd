"""Saves a host's support bundle on the controller."""

from __future__ import annotations

import base64
import io
import json
import re
import secrets
import tarfile
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypedDict

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.edits import json_text
from ...module_utils._host.errors import Refusal
from ...module_utils._support.evidence import EXPORT, HostEvidence
from ...module_utils._support.packing import BundleEntry
from .._fleet.files import write_on_controller
from .._fleet.host import Host
from .._fleet.waiting import say
from .queries import queries_for

SCHEMA = 1
_MAX_MIB = 1024
# The host's other facts hold the site's settings and variables.
_HOST_FACTS = ("hostname", "architecture", "machine", "processes", "software", "testimony")
_SITE_FILES = ("hccn_conf", "ranktable")


class BundleSettings(TypedDict):
    npufleet_report_dir: str
    npufleet_bundle_mib: int


def limit_of(mib: int) -> int:
    if not 0 < mib <= _MAX_MIB:
        raise Refusal(f"npufleet_bundle_mib must be from 1 to {_MAX_MIB}, not {mib}")
    return mib << 20


def folder_of(settings: BundleSettings) -> Path:
    return Path(settings["npufleet_report_dir"], "bundles").expanduser().absolute()


def _safe(name: str) -> str:
    """Returns a name that stays below its folder, and that no shell or program takes for anything else."""
    return "/".join(re.sub(r"^[.-]|[^\w.-]", "_", part, flags=re.ASCII)[:100] for part in name.split("/") if part)


def _facts(host: Host) -> tuple[BundleEntry, str]:
    npu = {key: value for key, value in host.npu.items() if key not in _SITE_FILES}
    system = {key: value for key, value in host.system.items() if key in _HOST_FACTS}
    text = json.dumps({"npufleet_npu": npu, "npufleet_rdma": host.rdma, "npufleet_host": system}, indent=1)
    return BundleEntry(name="facts.json", source="the probe", size=len(text), is_cut=False, withheld_lines=0), text


def _archive(top: str, host: Host, found: HostEvidence, limit: int) -> bytes:
    texts: dict[str, str] = {}
    entries = []
    for entry, text in found["entries"]:
        name = _safe(entry["name"])
        name += f".{len(texts)}" if name in (*texts, "contents.json") else ""
        texts[name] = text
        entries.append({**entry, "name": name})
    contents = {"schema": SCHEMA, "host": host.name, "limit": limit, **found, "entries": entries}
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz", compresslevel=6) as archive:
        for name, text in {"contents.json": json_text(contents), **texts}.items():
            member, data = tarfile.TarInfo(f"{top}/{name}"), text.encode()
            member.size, member.mode, member.mtime = len(data), 0o600, int(time.time())
            archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()


def save_bundle(host: Host, call: Callable[[str, Untyped], Untyped], settings: BundleSettings) -> Path:
    limit, facts = limit_of(settings["npufleet_bundle_mib"]), _facts(host)
    options = {
        "root": host.settings["npufleet_root"],
        "timeout": host.settings["probe_timeout"],
        "concurrency": host.settings["probe_concurrency"],
        "pids": list(map(int, host.system["processes"])),
        "queries": queries_for(host),
        "room": max(limit - facts[0]["size"], 0),
    }
    packed, unpacker = base64.b64decode(call("_support_evidence", options)["packed"]), zlib.decompressobj()
    # JSON may need two characters for one.
    text = unpacker.decompress(packed, 3 * limit)
    if not unpacker.eof:
        raise Refusal("the host has sent more than npufleet_bundle_mib allows")
    found: HostEvidence = json.loads(text)
    found["entries"].insert(0, facts)
    # With the random part, no run replaces another's bundle.
    stamp = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{secrets.token_hex(4)}"
    top = f"{_safe(host.name.replace('/', '_'))}-{stamp}"
    path, data = folder_of(settings) / f"{top}.tar.gz", _archive(top, host, found, limit)
    if len(data) > limit:
        raise Refusal("the archive would be larger than npufleet_bundle_mib")
    write_on_controller(path, data, mode=0o600)
    for omission in found["left_out"]:
        if omission["source"] == EXPORT and host.npu["pci"]:
            say(f"{host.name}: its support bundle lacks some or all of the chips' own logs: {omission['why']}")
    return path
