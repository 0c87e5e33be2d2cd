"""meter.py RESULT MARK COMMAND...: runs a command, and saves what it and its children cost, from each MARK to the next.

The end counts as one, and without a MARK so does the start. The meter is a small process of its own, because Linux
starts a child's peak memory at its parent's.
"""

import itertools
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path


def _cpu(pid):
    """Its own, and that of the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def _kib(pid):
    """Forks share most of their pages, and the proportional set size counts each page once."""
    return int(Path(f"/proc/{pid}/smaps_rollup").read_text().partition("\nPss:")[2].split()[0])


def _of_family(reading, pid):
    total = 0
    with suppress(OSError, IndexError):
        total += reading(pid)
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(_of_family(reading, child) for child in children.read_text().split())
    return total


def _sample(pid, samples):
    while True:
        time.sleep(1)
        samples.append(_of_family(_kib, pid))


def main(result, mark, *command):
    readings, samples = [] if mark else [(time.monotonic(), 0)], []
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    threading.Thread(target=_sample, args=(process.pid, samples), daemon=True).start()
    for line in process.stdout:
        if mark and mark in line:
            readings.append((time.monotonic(), _of_family(_cpu, process.pid)))
        sys.stdout.write(line)
    _, status, usage = os.wait4(process.pid, 0)
    readings.append((time.monotonic(), usage.ru_utime + usage.ru_stime))
    mib = max([usage.ru_maxrss, *samples]) / 1024
    laps = [(end[0] - start[0], end[1] - start[1], mib) for start, end in itertools.pairwise(readings)]
    Path(result).write_text(json.dumps(laps))
    sys.exit(os.waitstatus_to_exitcode(status) if laps else f"the command never printed {mark!r}")


if __name__ == "__main__":
    main(*sys.argv[1:])
