"""Assembles the key `fingerprint` of `npufleet_host`. Each section is one text, so that equal ones compare at once."""

from __future__ import annotations

import json
import posixpath
import re
from collections import defaultdict
from functools import partial
from typing import Callable, Iterable, Mapping

from .._host.errors import Gaps
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder
from .._host.tools import Runner
from .._transport.paths import ENV_FILE
from . import sources
from .items import ITEMS, Entries, Lines, Values
from .text import packed, text_of

MAX_BYTES = 8000
_VERSIONS = ("package", "Python package", "machine")


def read_fingerprint(runner: Runner, libraries: Mapping[str, str] | None, gaps: Gaps) -> dict[str, str | None]:
    files = runner.files
    readers: dict[str, list[Callable[[], Iterable[tuple[str, str]]]]] = defaultdict(list)
    for row in ITEMS:
        readers[row.section].append(partial(_of_row, files, row))
    readers["loaded module"].append(partial(sources.modules, files))
    readers["PCIe payload"].append(partial(sources.payload_sizes, files))
    readers["mount"].append(partial(sources.mounts, files))
    readers["package"].append(partial(sources.packages, runner))
    readers["Docker"].append(partial(sources.daemon_json, files, "/etc/docker/daemon.json"))
    readers["iSula"].append(partial(sources.daemon_json, files, "/etc/isulad/daemon.json"))

    def text(section: str) -> str:
        return text_of((item for read in readers[section] for item in read()), section in _VERSIONS)

    texts = {section: gaps.optional("fingerprint", "fingerprint", partial(text, section)) for section in readers}
    texts["library"] = None if libraries is None else text_of(libraries.items())
    return _within_limit({section: text for section, text in texts.items() if text != ""}, gaps)


def _paths(files: HostFiles, patterns: str, folder: str = "") -> list[str]:
    return [path for pattern in patterns.split() for path in files.matching(posixpath.join(folder, pattern))]


def _of_row(files: HostFiles, row: Values | Lines | Entries) -> sources.Found:
    if isinstance(row, Values):
        folder = SysfsFolder(files, row.folder)
        for name in (path[len(row.folder) + 1 :] for path in _paths(files, row.paths, row.folder)):
            # Of several choices, the kernel marks the one in force.
            value = re.sub(r".*\[(\S+)\].*", r"\1", folder.text(name) or "")
            if value:
                yield name.replace("/parameters", "").replace("/", "."), value
    elif isinstance(row, Entries):
        matches = (re.fullmatch(row.pattern, path.rpartition("/")[2]) for path in _paths(files, row.paths))
        yield from ((match[1], match[2]) for match in matches if match)
    else:
        # Our own file is each host's own, and transport-drift judges it.
        for path in _paths(files, row.paths):
            if not (files.is_dir(path) or files.same(path, ENV_FILE)):
                yield from re.findall(row.pattern, files.read(path) or "", re.MULTILINE)


def _within_limit(texts: dict[str, str | None], gaps: Gaps) -> dict[str, str | None]:
    """Packs the largest sections, and at need leaves them out. A cut would make differences where there are none."""

    def by_size() -> list[str]:
        return sorted(texts, key=lambda name: len(json.dumps(texts[name])), reverse=True)

    for name in by_size():
        text = texts[name]
        if text and len(json.dumps(texts)) > MAX_BYTES:
            texts[name] = packed(text)
    while len(json.dumps(texts)) > MAX_BYTES:
        largest = by_size()[0]
        texts[largest] = None
        gaps.skip("fingerprint", "fingerprint", f"its section `{largest}` is too large to compare")
    return texts
