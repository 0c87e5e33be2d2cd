"""meter.py RESULT MARK COMMAND...: runs a command, and saves what it and its children cost after it printed MARK.

It is a small process of its own, because Linux starts a child's peak memory at its parent's.
"""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path


def _cpu_so_far(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def _family_kib(pid):
    """Forks share most of their pages, and the proportional set size counts each page once."""
    total = 0
    with suppress(OSError, IndexError):
        total += int(Path(f"/proc/{pid}/smaps_rollup").read_text().partition("\nPss:")[2].split()[0])
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(map(_family_kib, children.read_text().split()))
    return total


def _sample(pid, samples):
    while True:
        time.sleep(1)
        samples.append(_family_kib(pid))


def main(result, mark, *command):
    start, cpu_before, samples = time.monotonic(), 0, []
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    threading.Thread(target=_sample, args=(process.pid, samples), daemon=True).start()
    for line in process.stdout:
        if mark and mark in line:
            start, cpu_before, mark = time.monotonic(), _cpu_so_far(process.pid), None
        sys.stdout.write(line)
    _, status, usage = os.wait4(process.pid, 0)
    cost = {
        "wall": time.monotonic() - start,
        "cpu": usage.ru_utime + usage.ru_stime - cpu_before,
        "mib": max([usage.ru_maxrss, *samples]) / 1024,
    }
    Path(result).write_text(json.dumps(cost))
    sys.exit(f"the command never printed {mark!r}" if mark else os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main(*sys.argv[1:])
