"""The CDI specs that concern us. Hosts have no YAML parser, so the controller gets their text."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from .errors import Facts, Gaps
from .files import HostFiles

SPEC_FOLDER = "/etc/cdi"
# A later folder wins, device by device.
FOLDERS = (SPEC_FOLDER, "/var/run/cdi")

_VENDORS = ("huawei.com", "ascend.com", "npufleet.io")
_PATH = re.compile(r"""\b(?:hostPath|path)["']?\s*:\s*(?:("(?:[^"\\\n]|\\.)*")|'([^'\n]*)'|(/[^\s,}]*))""")


def read_specs(files: HostFiles, gaps: Gaps) -> list[Facts]:
    specs = []
    for folder in FOLDERS:
        for name in files.names(folder):
            path = f"{folder}/{name}"
            if not name.endswith((".json", ".yaml")) or files.is_dir(path):
                continue
            text = files.read_or_report(path, gaps, "cdi")
            if text is not None and any(vendor in text or vendor in name for vendor in _VENDORS):
                missing = sorted(found for found in _paths(text) if not files.exists(found))
                specs.append({"path": path, "text": text, "missing_paths": missing})
    return specs


def _paths(text: str) -> set[str]:
    paths = set()
    for double_quoted, single_quoted, plain in _PATH.findall(text):
        with suppress(ValueError):
            paths.add(json.loads(double_quoted) if double_quoted else single_quoted or plain)
    return {path for path in paths if path.isprintable()}
