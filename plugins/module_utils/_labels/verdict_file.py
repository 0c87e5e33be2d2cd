"""The verdict as a file for Node Feature Discovery. A comment in it holds the reasons."""

from __future__ import annotations

import re

from .._facts.typed import TypedDict, Untyped
from .._host import file_set
from .._host.files import HostFiles
from .standing import FAIL, PASS, Coverage, remark, settled, stored

FOLDER = "/etc/kubernetes/node-feature-discovery/features.d"
PATH = f"{FOLDER}/npufleet-gate"
_RECORD, _SINCE = "# blocked by: ", "# blocked at: "


class FileVerdict(TypedDict):
    host: str
    key: str | None  # The label's key. Without one, only the reasons are kept
    passes: bool
    coverage: Untyped  # The fields of Coverage
    expires: str | None  # The time at which a pass ends


def converge(
    files: HostFiles, others: list[file_set.FileEntry], verdict: FileVerdict | None, check_mode: bool
) -> Untyped:
    """Writes the verdict's file together with the other files."""
    entries, warnings = list(others), []
    if verdict:
        text = files.read(PATH) or ""
        patterns = (f"^{_RECORD}(.*)", rf"^{_SINCE}(\S*)", r"^[^#\n]*=(\w+)")
        record, since, label = (next(iter(re.findall(pattern, text, re.MULTILINE)), None) for pattern in patterns)
        before = stored(record, since, label)
        after = settled(before, verdict["passes"], Coverage(**verdict["coverage"]))
        note = remark(before, verdict["passes"], after)
        warnings += [f"{verdict['host']}: {note}"] if note else []
        if after:
            lines = [_RECORD + ",".join(after.reasons)] if after.reasons else []
            lines += [_SINCE + after.since] if after.since else []
            if verdict["key"]:
                lines += [f"# +expiry-time={verdict['expires']}"] if after.passes and verdict["expires"] else []
                lines.append(f"{verdict['key']}={PASS if after.passes else FAIL}")
            content = "".join(f"{line}\n" for line in lines)
            entries.append({"path": PATH, "state": "present" if content else "absent", "content": content})
    return {**file_set.converge(files, entries, check_mode), "warnings": warnings}
