"""The links between gate.html and topology.html. Either can be written first, or never."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

from ...module_utils._host.errors import Refusal
from .._fleet.files import read_on_controller, write_on_controller

GATE, TOPOLOGY, PARTIAL = "gate.html", "topology.html", "partial"
# A page's script links to the other page only if this has its address.
_OTHER = re.compile(r'(?<=<meta name="other-page" content=")[^"]*')


def topology_in(folder: Path) -> str:
    """Returns the address of the newest topology page, or nothing if there is none."""
    names = [name for name in (TOPOLOGY, f"{PARTIAL}/{TOPOLOGY}") if os.path.isfile(folder / name)]
    return max(names, key=lambda name: (folder / name).stat().st_mtime_ns, default="")


def _point(page: Path, address: str) -> None:
    # The page may be another login's. It then has no link, which must not cost a run its verdict.
    with suppress(Refusal):
        text = read_on_controller(page)
        if (found := _OTHER.search(text)) and found[0] != address:
            write_on_controller(page, _OTHER.sub(address, text, 1))


def connect(folder: Path) -> None:
    """Links the two pages to each other, if both are there."""
    if (topology := topology_in(folder)) and (folder / GATE).is_file():
        _point(folder / topology, "../" * topology.count("/") + GATE)
        _point(folder / GATE, topology)
