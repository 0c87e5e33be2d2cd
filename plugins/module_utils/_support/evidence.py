"""Collects what the vendor asks for, the most fleeting first: processes, counters and codes, the export, files."""

from __future__ import annotations

import os
import re
import time
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Sequence

from .._facts.typed import TypedDict
from .._host.errors import Gaps, Refusal
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder
from .._host.tools import Runner
from .._npu.install import locate
from .._testimony import kernel_log
from . import lines
from .export import export, exported, scratch
from .packing import SHARE_OF_AN_ENTRY, BundleEntry, BundleGap, Packer, Piece, at_hand
from .plogs import plogs

EXPORT = "msnpureport -f"
# In timeouts of one call, for all calls of one tool. The export is one call.
_PATIENCE = 20
# In rooms of a bundle.
_EXPORT_ROOM = 16
_BUSY = ("is busy", "Please try again", "because the device is used")
_LOGS = {"/var/log/ascend_seclog/*.log*": lines.INSTALLER, "/var/log/nputools_LOG_*": lines.TOOL_LOG}
_NEVER = {
    "npu-smi set -t collect-log": "it gives the MCU a command, and leaves files on the host",
    "the BMC's own export": "it needs the BMC's password",
    "traces, core dumps and flight recorders": "they may hold the job's data",
}


class HostEvidence(TypedDict):
    time: str
    zone: str
    entries: list[tuple[BundleEntry, str]]
    left_out: list[BundleGap]


def _process(files: HostFiles, pid: int) -> tuple[str, bool]:
    folder = SysfsFolder(files, f"/proc/{pid}")
    return "\n".join(filter(None, map(folder.text, ("status", "wchan", "stack")))), False


def _file(files: HostFiles, path: str, limit: int) -> tuple[str, bool]:
    text = files.tail(path, limit)
    return text, bool(text) and os.stat(files.local(path)).st_size > limit


def _kernel_log(runner: Runner) -> tuple[str, bool]:
    found, is_whole = kernel_log.this_boot(runner)
    return "".join(f"[{line.second:.6f}] {line.text}\n" for line in found), not is_whole


def _ask(runner: Runner, packer: Packer, tool: str, paths: Sequence[str], queries: Sequence[str]) -> list[Piece]:
    runner = replace(runner, until=time.monotonic() + _PATIENCE * runner.timeout)

    def ask(query: str) -> Piece | None:
        try:
            program = runner.files.program(*paths) or runner.files.find_program(tool)
            if not program:
                raise Refusal(f"the host has no {tool}")
            text = runner.run(program, query.split(), _BUSY).checked().stdout
        except Refusal as error:
            packer.omit(f"{tool} {query}", error)
            return None
        name = f"{tool}/{'_'.join(re.findall(r'[^ -]+', query))}.txt"
        return Piece(name, f"{tool} {query}", at_hand(text), lines.KERNEL if tool == "journalctl" else lines.ANY)

    return list(filter(None, runner.each(ask, queries)))


def _pack_export(packer: Packer, folder: str) -> None:
    files, black_box, logs = HostFiles(folder), [], []
    for path in sorted(exported(folder), key=lambda one: (one.name != "history.log", -one.stat().st_mtime, one)):
        own = str(path.relative_to(folder))
        read = partial(_file, files, f"/{own}", packer.entry_room)
        piece = Piece(f"msnpureport/{own}", f"{EXPORT}: {own}", read, lines.RECORD)
        # The firmware writes these in no fixed form. Its other files are dumps of memory.
        if "/hisi_logs/" in own and path.suffix in (".log", ".txt"):
            black_box.append(piece._replace(own_lines=lines.ANY))
        else:
            logs.append(piece)
    packer.pack(black_box)
    packer.pack(logs)


def collect(runner: Runner, pids: Sequence[int], queries: dict[str, list[str]], room: int) -> HostEvidence:
    files, now, packer = runner.files, datetime.now().astimezone(), Packer(room, room // SHARE_OF_AN_ENTRY)
    install = locate(files, Gaps())
    runner = runner.with_libraries(install.library_folders)
    packer.pack(Piece(f"processes/{pid}.txt", f"/proc/{pid}", partial(_process, files, pid)) for pid in pids)
    places = {"npu-smi": install.npu_smi_paths, "hccn_tool": install.hccn_tool_paths}
    for tool, own in queries.items():
        packer.pack(_ask(runner, packer, tool, places.get(tool, ()), own))
    packer.pack([Piece("kernel.log", "the kernel log of this boot", partial(_kernel_log, runner), lines.KERNEL)])
    try:
        with scratch(files) as folder:
            try:
                export(replace(runner, timeout=_PATIENCE * runner.timeout), install, folder, _EXPORT_ROOM * room)
            finally:
                _pack_export(packer, folder)
    except Refusal as error:
        packer.omit(EXPORT, error)
    packer.pack(plogs(runner, pids, packer))
    for pattern, own_lines in _LOGS.items():
        gaps = Gaps()
        paths = gaps.attempt("", pattern, partial(files.matching, pattern), [])
        packer.pack(Piece(path, path, partial(_file, files, path, packer.entry_room), own_lines) for path in paths)
        if not paths:
            packer.omit(pattern, gaps.errors[0]["why"] if gaps.errors else "there is no such file")
    for source, why in _NEVER.items():
        packer.omit(source, why)
    zone = files.resolve("/etc/localtime").partition("zoneinfo/")[2] or str(now.tzname())
    return {"time": now.isoformat(), "zone": zone, "entries": packer.entries, "left_out": packer.left_out}
