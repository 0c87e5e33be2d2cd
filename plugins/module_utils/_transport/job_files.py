"""What the whitelist and the ranktable hold, where the site's variables name them."""

from __future__ import annotations

import hashlib
import json
from concurrent import futures
from threading import Thread

from .._facts.transport import JobFiles, SiteVariable
from .._host import edits
from .._host.errors import Gaps, Refusal
from .._host.files import HostFiles
from .._host.network import local_ipv4_addresses

_SECONDS = 5


def read_job_files(files: HostFiles, environment: dict[str, SiteVariable], gaps: Gaps) -> JobFiles:
    def document(name: str) -> dict[str, object] | None:
        path = environment[name]["value"] if name in environment else ""
        if not path.startswith("/"):
            return None
        return gaps.optional("job-file", name, lambda: edits.json_object(path, _read_in_time(files, path)))

    found: JobFiles = {}
    allowed = (document("HCCL_WHITELIST_FILE") or {}).get("host_ip")
    if isinstance(allowed, list) and not any(":" in str(address) for address in allowed):
        found["whitelisted"] = sorted(own for own in local_ipv4_addresses(files) if own in allowed)
    table = document("RANK_TABLE_FILE")
    if table:
        # HCCL compares the parsed table, so white space and the order of keys do not count.
        found["ranktable_digest"] = hashlib.sha256(json.dumps(table, sort_keys=True).encode()).hexdigest()[:12]
        servers = table.get("server_list")
        found["ranktable_servers"] = len(servers) if isinstance(servers, list) else None
    return found


def _read_in_time(files: HostFiles, path: str) -> str | None:
    """Such a file is often on a network file system, which may hang."""
    text: futures.Future[str | None] = futures.Future()

    def read() -> None:
        try:
            text.set_result(files.read(path))
        except Refusal as error:
            text.set_exception(error)

    Thread(target=read, daemon=True).start()
    try:
        return text.result(_SECONDS)
    except futures.TimeoutError:
        raise Refusal(f"{path} was not read within {_SECONDS} s") from None
