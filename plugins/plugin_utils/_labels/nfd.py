"""Labels as files for Node Feature Discovery. One file for each subject, so that a run can leave a subject alone."""

from __future__ import annotations

import re

from ...module_utils._host.errors import Facts
from .values import Wanted

FOLDER = "/etc/kubernetes/node-feature-discovery/features.d"
_REFUSED = re.compile(r"[^/]*|(.*\.)?kubernetes\.io/.*")
_ALLOWED = re.compile(r"(.*\.)?(feature|profile)\.node\.kubernetes\.io/.*")


def files(host: str, wanted: Wanted) -> list[Facts]:
    for key in wanted.labels:
        if _REFUSED.fullmatch(key) and not _ALLOWED.fullmatch(key):
            raise ValueError(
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
