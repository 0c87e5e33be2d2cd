"""Reads the installed node check: a shell script whose comments say what it was built from, and then a zip file."""

from __future__ import annotations

import hashlib
import re
import stat
import sys

from .._facts.node_check import InstalledCheck
from .._host.errors import Refusal, os_failure
from .._host.files import HostFiles, UnusableFileError

PATH = "/usr/local/sbin/npufleet-check"
# The seal is a digest of all that follows its line.
TOP = "#!/bin/sh\n# Written by npufleet.ascend. The next converge replaces any change.\n# schema 1, seal "
_STAMP = re.compile(re.escape(TOP.encode()) + rb"(\w+)\n(# code (\w+), settings (\w+), for (\S+)\n.*)", re.DOTALL)
_MAX_BYTES = 16 * 1024 * 1024


def seal_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def content_of(files: HostFiles) -> bytes | None:
    mode = files.mode(PATH)
    if mode is None:
        return None
    if not stat.S_ISREG(mode):
        raise UnusableFileError(f"{PATH} is not a regular file")
    try:
        with open(files.local(PATH), "rb") as stream:
            return stream.read(_MAX_BYTES)
    except OSError as error:
        raise os_failure(PATH, error) from error


def read_installed(files: HostFiles) -> InstalledCheck:
    try:
        content = content_of(files)
    except Refusal as error:
        return {"code": None, "settings": None, "defect": str(error)}
    stamp = _STAMP.match(content or b"")
    if not stamp:
        return {"code": None, "settings": None, "defect": None if content is None else f"{PATH} lacks our first lines"}
    defect = None
    if stamp[1].decode() != seal_of(stamp[2]):
        defect = f"{PATH} has been changed since it was written"
    elif (files.mode(PATH) or 0) & (stat.S_IXUSR | stat.S_IWGRP | stat.S_IWOTH) != stat.S_IXUSR:
        defect = f"{PATH} is not executable, or others may write to it"
    elif stamp[5].decode() != sys.implementation.cache_tag:
        defect = f"{PATH} has its bytecode for another Python, so it starts slowly"
    return {"code": stamp[3].decode(), "settings": stamp[4].decode(), "defect": defect}
