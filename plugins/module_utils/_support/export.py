"""Has msnpureport export the chips' logs and black boxes into a temporary folder."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Iterator

from .._host.errors import Refusal, excerpt, os_failure
from .._host.files import HostFiles
from .._host.tools import Runner
from .._npu.install import Install

_PREFIX, _STALE_SECONDS = "npufleet-bundle-", 86400


@contextmanager
def scratch(files: HostFiles) -> Iterator[str]:
    """Yields a folder that only this login can enter. It also removes those that killed runs have left."""
    parent = next((one for one in ("/var/tmp", "/tmp") if files.is_dir(one)), "/run")
    try:
        for name in files.names(parent, f"{_PREFIX}*"):
            old = files.local_entry(f"{parent}/{name}")
            if os.lstat(old).st_mtime < time.time() - _STALE_SECONDS:
                shutil.rmtree(old, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=files.local(parent)) as folder:
            yield folder
    except OSError as error:
        raise os_failure(f"a temporary folder in {parent}", error) from error


def exported(folder: str) -> list[Path]:
    return [path for path in Path(folder).rglob("*") if path.is_file() and not path.is_symlink()]


def export(runner: Runner, install: Install, folder: str, limit: int) -> None:
    """Raises Refusal if the export is not whole. What it has written until then stays."""
    limit = min(limit, shutil.disk_usage(folder).free // 2)

    def watch() -> None:
        # The tool renames files as it goes.
        with suppress(FileNotFoundError):
            if sum(path.stat().st_size for path in exported(folder)) > limit:
                raise Refusal(f"it was stopped, since it had written more than {limit >> 20} MiB")

    program = runner.files.required_program(f"{install.driver}/tools/msnpureport")
    # Every release has this form. Unlike `-t 2`, it reads no registers, after which a chip would need a reset.
    answer = replace(runner, folder=folder, watch=watch).run(program, ["-f"]).checked()
    errors = [line for line in answer.text.splitlines() if "ERROR" in line]
    if errors:
        raise Refusal(f"`msnpureport -f` said: {excerpt(errors[0])}")
