"""Hands the hosts' settings from one task to a later one. Ansible takes a millisecond to work out each host's."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .._ansible.actions import run_folder
from .host import Host


def save(hosts: Sequence[Host]) -> str:
    """Hosts with the same values share one map of settings, also in the file."""
    kinds = {str(id(host.settings)): host.settings for host in hosts}
    rows = [(host.name, str(id(host.settings)), host.failure) for host in hosts]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=run_folder(), delete=False) as file:
        file.write(json.dumps([kinds, rows]))
    return file.name


def load(path: str) -> list[Host]:
    kinds, rows = json.loads(Path(path).read_text(encoding="utf-8"))
    return [Host(name, kinds[kind], failure=failure) for name, kind, failure in rows]
