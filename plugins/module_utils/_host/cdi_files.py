"""The CDI specs that concern us. Hosts have no YAML parser, so the controller gets their text."""

from __future__ import annotations

import json
import posixpath
import re
from contextlib import suppress
from functools import partial
from itertools import filterfalse

from .._facts.host import CdiFile
from .errors import Gaps
from .files import HostFiles

SPEC_FOLDER = "/etc/cdi"
# A later folder wins, device by device.
FOLDERS = (SPEC_FOLDER, "/var/run/cdi")
# Whether the role cdi has been applied. It is not in SPEC_FOLDER, so that it outlasts the loss of that.
MARK = "/etc/npufleet/cdi-state.json"
_BACKUPS = (
    f"{SPEC_FOLDER}/huawei.com-npu.yaml.quarantined*",
    "/etc/docker/daemon.json.npufleet-*",
    "/etc/containerd/config.toml.npufleet-*",
)

VENDORS = ("huawei.com", "ascend.com", "npufleet.io")
_SUFFIXES = (".json", ".yaml")
_PATH = re.compile(r"""\b(?:hostPath|path)["']?\s*:\s*(?:("(?:[^"\\\n]|\\.)*")|'([^'\n]*)'|(/[^\s,}]*))""")


def is_reported(path: str) -> bool:
    """Returns whether the facts have the file, if it exists, whatever it holds."""
    return posixpath.dirname(path) in FOLDERS and path.endswith(_SUFFIXES) and any(name in path for name in VENDORS)


def read_specs(files: HostFiles, gaps: Gaps) -> list[CdiFile]:
    paths = [
        f"{folder}/{name}"
        for folder in FOLDERS
        for name in gaps.attempt("cdi", folder, partial(files.names, folder), [])
        if name.endswith(_SUFFIXES)
    ]
    specs = (gaps.attempt("cdi", path, partial(_read_spec, files, path), None) for path in paths)
    return list(filter(None, specs))


def has_backups(files: HostFiles) -> bool:
    return any(map(files.matching, _BACKUPS))


def _read_spec(files: HostFiles, path: str) -> CdiFile | None:
    text = None if files.is_dir(path) else files.read(path)
    if text is None or not any(vendor in text or vendor in path for vendor in VENDORS):
        return None
    return {"path": path, "text": text, "missing_paths": sorted(filterfalse(files.exists, _paths(text)))}


def _paths(text: str) -> set[str]:
    paths = set()
    for double_quoted, single_quoted, plain in _PATH.findall(text):
        with suppress(ValueError):
            paths.add(json.loads(double_quoted) if double_quoted else single_quoted or plain)
    return {path for path in paths if path.isprintable()}
