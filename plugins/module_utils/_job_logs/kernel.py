"""The kernel's log, of this boot and of those before it, with the host's wall times."""

from __future__ import annotations

import io
import os
import re
import time
from contextlib import suppress
from dataclasses import replace

from .._host.errors import Refusal
from .._host.sysfs import SysfsFolder
from .._host.tools import Runner
from .._testimony.kernel_log import from_ring

PATH = "the kernel log"
SYSTEM_LOGS = ("/var/log/kern.log", "/var/log/messages", "/var/log/syslog")
_JOURNAL_LINE = re.compile(r"(?m)^(\d{1,11}\.\d+) \S+ kernel: (.*)")
_MAX_JOURNAL_LINES = 20_000


def read_kernel(runner: Runner, since: float) -> tuple[io.BytesIO | None, list[str]]:
    """Returns the log, if this login may read one, and the patterns of files that go further back."""
    files, now = runner.files, time.time()
    ring: list[tuple[float, str]] = []
    older: list[tuple[float, str]] = []
    with suppress(Refusal):
        boot = now - (SysfsFolder(files, "/proc").leading_number("uptime") or time.monotonic())
        ring = [(boot + line.second, line.text) for line in from_ring(files)[0]]
    start = ring[0][0] if ring else now
    with suppress(Refusal):
        older = _from_journal(runner, start) if since < start else []
    lines = (
        time.strftime("[%Y-%m-%d %H:%M:%S] ", time.localtime(second)) + f"{text}\n"
        for second, text in older + ring
        if second >= since
    )
    kept = [f"{path}*" for path in SYSTEM_LOGS if not older and since < start and os.path.exists(files.local(path))]
    return io.BytesIO("".join(lines).encode()) if ring or older else None, kept[:1]


def _from_journal(runner: Runner, until: float) -> list[tuple[float, str]]:
    program = runner.files.find_program("journalctl")
    # Unlike -k, this match is not bound to one boot. With -r, the newest lines are the ones that -n keeps.
    arguments = ("-q", "-r", "-o", "short-unix", "-n", _MAX_JOURNAL_LINES, f"--until=@{until:.0f}", "_TRANSPORT=kernel")
    output = replace(runner, max_output=32 << 20).run(program, arguments).stdout if program else ""
    return [(float(second), text) for second, text in reversed(_JOURNAL_LINE.findall(output)) if float(second) < until]
