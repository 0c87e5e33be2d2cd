"""Slurm's client programs."""

from __future__ import annotations

import os

from .._host.errors import Refusal
from .._host.tools import Runner

_FOLDERS = ("/usr/bin", "/usr/local/bin", "/opt/slurm/bin")


def run(runner: Runner, name: str, *arguments: str) -> str:
    folders = (*_FOLDERS, *os.get_exec_path())
    program = runner.files.program(*(f"{folder}/{name}" for folder in folders))
    if program is None:
        raise Refusal(f"{name} is neither in {', '.join(_FOLDERS)} nor on the PATH; check npufleet_slurm_host")
    return runner.run(program, arguments).checked().stdout
