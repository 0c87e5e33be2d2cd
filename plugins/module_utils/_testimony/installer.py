"""What the driver's installer and its boot script have logged."""

from __future__ import annotations

import re
from typing import Iterable, Iterator

from .._facts.testimony import Statement
from .._host.files import HostFiles
from .statements import FAULT, HINT, pattern_of, statement

_FOLDER = "/var/log/ascend_seclog"
_INSTALL, _REBUILD, _BOOT = "ascend_install.log", "ascend_rebuild.log", "ascend_run_servers.log"
_TIME = r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)"
_SUCCESS = re.compile(r"(?i)driver package (?:installed|upgraded) successfully")
# The user has mistyped an option.
_USAGE = "ERR_NO:0x0004"
_MAX_KEPT = 3


def read(files: HostFiles) -> Iterator[Statement]:
    errors = _install_errors(files)
    yield from _last(_INSTALL, errors)
    if errors:
        yield from _last(_REBUILD, re.findall(r"(?im)^.*\berror:.*", files.tail(f"{_FOLDER}/{_REBUILD}")))
    # The script empties this file at each boot. Its own lines are followed by dmesg and by every process's arguments.
    boot = files.tail(f"{_FOLDER}/{_BOOT}", 4 << 20)
    if "start background proc change mode" in boot and "change mode complete" not in boot:
        yield statement(
            "npu", FAULT, _BOOT, "the boot script has not found all device nodes, and has not set their owner"
        )
    yield from _last(
        _BOOT, re.findall(r"(?m)(?<=\] )\[ascend\].*\[ERROR\].*|upgrade-tool get device count failed$", boot)
    )


def _install_errors(files: HostFiles) -> list[str]:
    """Returns the errors since the driver was last installed with success. The log spans all attempts and boots."""
    operations = files.tail(f"{_FOLDER}/operation.log")
    successes = re.findall(rf"(?im)^(?:install|upgrade) .*?{_TIME}.*driver.* success\b", operations)
    text = _SUCCESS.split(files.tail(f"{_FOLDER}/{_INSTALL}"))[-1]
    errors = re.findall(rf"(?m)^(\[\w+\] \[{_TIME}\].*\[ERROR\].*)", text)
    return [line for line, time in errors if time >= max(successes, default="") and _USAGE not in line]


def _last(source: str, lines: Iterable[str]) -> list[Statement]:
    latest = list({pattern_of(line): line for line in lines}.values())
    return [statement("npu", HINT, source, line) for line in latest[-_MAX_KEPT:]]
