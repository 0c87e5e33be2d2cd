"""Labels as files for Node Feature Discovery. One file for each subject, so that a run can leave a subject alone."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from ...module_utils._facts.typed import TypedDict
from ...module_utils._host.errors import Refusal
from ...module_utils._host.file_set import FileEntry
from ...module_utils._labels.verdict_file import FOLDER, FileVerdict
from .settings import LabelSettings
from .values import Wanted

_REFUSED = re.compile(r"[^/]*|(.*\.)?kubernetes\.io/.*")
_ALLOWED = re.compile(r"(.*\.)?(feature|profile)\.node\.kubernetes\.io/.*")
_MAX_HOURS = 24 * 366


class Share(TypedDict):
    """The options of the module that writes a host's files."""

    root: str
    files: list[FileEntry]
    verdict: FileVerdict | None


def files(host: str, wanted: Wanted) -> list[FileEntry]:
    """Returns the label files but for the verdict's, which depends on what the host has stored."""
    for key in (*wanted.labels, *filter(None, [wanted.verdict_key])):
        if _REFUSED.fullmatch(key) and not _ALLOWED.fullmatch(key):
            raise Refusal(
                f"{host}: Node Feature Discovery would rename or refuse the key {key}; give it a prefix of your own"
            )
    return [
        {
            "path": f"{FOLDER}/npufleet-{subject}",
            "state": "present" if labels else "absent",
            "content": "".join(f"{key}={value}\n" for key, value in sorted(labels.items())),
        }
        for subject, labels in wanted.subjects.items()
        if labels is not None
    ]


def share(host: str, wanted: Wanted, settings: LabelSettings, now: datetime) -> Share:
    """Returns the module's options for one host. `now` is in UTC."""
    hours = settings["node_labels_pass_hours"]
    if settings["node_labels_taint"]:
        raise Refusal(f"{host}: node_labels_taint needs the API, and node_labels_target is nfd")
    if hours is not None and not 1 <= hours <= _MAX_HOURS:
        raise Refusal(f"{host}: node_labels_pass_hours is {hours}, not a number from 1 to {_MAX_HOURS}")
    verdict: FileVerdict = {
        "host": host,
        "key": wanted.verdict_key,
        "passes": bool(wanted.passes),
        "coverage": wanted.coverage._asdict(),
        "expires": f"{now + timedelta(hours=hours):%Y-%m-%dT%H:%M:%SZ}" if hours else None,
    }
    return {
        "root": settings["npufleet_root"],
        "files": files(host, wanted),
        "verdict": None if wanted.passes is None else verdict,
    }
