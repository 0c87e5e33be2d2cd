"""The Mooncake wheels in the host's own Pythons. One in a container or a virtual environment is not seen."""

from __future__ import annotations

import re

from .._facts.transport import Mooncake
from .._host.errors import Refusal
from .._host.files import HostFiles

_PREFIXES = ("/usr", "/usr/local", "/opt/conda")
_WHEEL = re.compile(r"mooncake_transfer_engine\w*-([0-9]{1,9}(?:\.[0-9]{1,9})+)[\w.+]*\.dist-info")


def read_mooncake(files: HostFiles) -> Mooncake:
    """Returns the wheels' versions by path. A closed folder is no probe error, since no verdict rests on it."""
    unread = []

    def below(folders: list[str], pattern: str) -> list[str]:
        found = []
        for folder in folders:
            try:
                found += [f"{folder}/{name}" for name in files.names(folder, pattern)]
            except Refusal:
                unread.append(folder)
        return found

    prefixes = [*_PREFIXES, *below(["/usr/local"], "python3*")]
    pythons = below([f"{prefix}/{name}" for prefix in prefixes for name in ("lib", "lib64")], "python3*")
    wheels = below(below(pythons, "*-packages"), "mooncake_transfer_engine*")
    matches = {path: _WHEEL.fullmatch(path.rpartition("/")[2]) for path in wheels}
    return {"versions": {path: match.group(1) for path, match in matches.items() if match}, "unread": unread}
