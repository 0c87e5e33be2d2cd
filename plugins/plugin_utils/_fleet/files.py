"""Reads and writes files on the controller."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from ...module_utils._host.errors import Refusal


def check_on_controller(path: Path, limit_mib: int) -> Path:
    try:
        if not path.exists():
            raise Refusal(f"there is no file {path} on the controller")
        if not path.is_file() or path.stat().st_size > limit_mib << 20:
            raise Refusal(f"{path} on the controller is not a file of at most {limit_mib} MiB")
    except OSError as error:
        raise Refusal(f"cannot read {path} on the controller: {error.strerror}") from error
    return path


def read_on_controller(path: Path, limit_mib: int = 256, encoding: str = "utf-8-sig") -> str:
    """Returns a file's text without a byte order mark. To keep the mark for a comparison, read it as `utf-8`."""
    try:
        return check_on_controller(path, limit_mib).read_text(encoding=encoding, errors="replace")
    except OSError as error:
        raise Refusal(f"cannot read {path} on the controller: {error.strerror}") from error


def write_on_controller(path: Path, text: str | bytes, mode: int | None = None) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".npufleet-", dir=path.parent) as folder:
            staged = Path(folder, path.name)
            staged.write_bytes(text.encode() if isinstance(text, str) else text)
            if mode is not None:
                staged.chmod(mode)
            elif path.exists():
                # With its ACL and label, but not its times.
                shutil.copystat(path, staged)
                os.utime(staged)
            os.replace(staged, path)
    except OSError as error:
        raise Refusal(f"cannot write {path} on the controller: {error.strerror}") from error


def remove_on_controller(path: Path) -> None:
    """Also removes the file's folder, if nothing else is in it."""
    try:
        path.unlink()
        if not any(path.parent.iterdir()):
            path.parent.rmdir()
    except OSError as error:
        raise Refusal(f"cannot remove {path} on the controller: {error.strerror}") from error
