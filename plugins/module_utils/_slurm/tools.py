"""Slurm's client programs."""

from __future__ import annotations

import os

from .._host.errors import Refusal
from .._host.files import HostFiles
from .._host.tools import Runner

_FOLDERS = ("/usr/bin", "/usr/local/bin", "/opt/slurm/bin")


def find(files: HostFiles, name: str) -> str | None:
    return files.program(*(f"{folder}/{name}" for folder in (*_FOLDERS, *os.get_exec_path())))


def has_clients(files: HostFiles) -> bool:
    return bool(find(files, "sinfo") and find(files, "scontrol"))


def run(runner: Runner, name: str, *arguments: str) -> str:
    program = find(runner.files, name)
    if program is None:
        raise Refusal(f"{name} is neither in {', '.join(_FOLDERS)} nor on the PATH; check npufleet_slurm_host")
    return runner.run(program, arguments).checked().stdout
