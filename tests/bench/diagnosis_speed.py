"""What it costs to read logs and to judge a large job. Each is measured in a process of its own, which is this file."""

import gc
import gzip
import json
import random
import sys
import time
from math import inf
from pathlib import Path

from plugins.module_utils._job_logs.reader import read_log
from plugins.plugin_utils._diagnosis.finder import find_cause
from plugins.plugin_utils._diagnosis.inquiry import Inquiry
from tests.dead_jobs import accounts, judge
from tests.lab.jobs import noise
from tests.lab.jobs.case import Case
from tests.lab.jobs.job import CONSOLE, RUN, TIDY

from . import table
from .running import least, measure

_PROJECT = Path(__file__).parents[2]
_DISTINCT_LINES = 50_000
_SHAPE = TIDY | {"year": 2026, "launcher": "torchrun", "ends_at_once": False, "has_short_watchdog": False}
_SHAPE |= {"has_heartbeat": True}


def noisy_log(is_console):
    """Some megabytes, in which each thousandth line is from the failure of a simulated job."""
    attempt, chance = Case(0, "link flap", **_SHAPE).attempt, random.Random(0)
    process = attempt[attempt.origin]
    failure = [line for line in attempt.lines_of(process.rank) if line.at > attempt.stall]
    marks = ("ERR00100", "EI0002", "Cluster Exception") if is_console else ("] HCCL(",)
    known = [it.text for it in failure if (it.stream == CONSOLE) == is_console and any(map(it.text.count, marks))]
    lines = []
    for number in range(_DISTINCT_LINES):
        at = attempt.start + number / 50
        if number % 1000 == 999:
            lines.append(chance.choice(known))
        elif is_console:
            lines.append(noise.console(chance, process.clock(at, "%Y-%m-%d %H:%M:%S")))
        else:
            lines.append(process.plog(at, *noise.plog(chance), RUN).text)
    return "".join(f"{line}\n" for line in lines).encode()


def _measured(folder, *arguments):
    cost, output = measure(folder, sys.executable, "-m", __name__, *arguments, PYTHONPATH=_PROJECT)
    return cost, json.loads(output)


def _reading(folder, scaled):
    table.heading("Reading one log", "Log", "Size", "Speed by CPU time", "Memory")
    plog = "plog-4242_20260501120000000.log"
    for title, name in (("plog", plog), ("Console", "stdout.log"), ("plog, gzip", f"{plog}.gz")):
        block = noisy_log(name == "stdout.log")
        stored = gzip.compress(block, 6) if name.endswith(".gz") else block
        for megabytes in (scaled(50), scaled(1000)):
            blocks, path = max(round(megabytes * 1e6 / len(block)), 1), folder / name
            with path.open("wb") as file:
                file.writelines(stored for _ in range(blocks))
            costs, seconds = zip(*(_measured(folder, "read", path) for _ in range(2)), strict=True)
            size = blocks * len(block) / 1e6
            table.row(title, f"{size:,.0f} MB", f"{size / min(seconds):.0f} MB/s", f"{least(costs).mib:.0f} MiB")
            path.unlink()


def _judging(folder, scaled):
    table.heading("Judging one job", "Fault", "Ranks", "Events", "CPU", "Memory", "Answer")
    for fault in ("stuck rank", "HBM ECC error"):
        case = Case(2, fault, **_SHAPE | {"hosts": scaled(4096), "per_host": 16, "timeout": 1836})
        path, events = folder / "accounts.jsonl", 0
        with path.open("w") as file:
            for name, account in accounts(case):
                events += sum(len(log["events"]) for log in account["files"])
                print(json.dumps([name, account]), file=file)
        cost, diagnosis = _measured(folder, "judge", path)
        figures = f"{case.job.size:,}", f"{events:,}", f"{cost.cpu:.1f} s", f"{cost.mib:.0f} MiB"
        table.row(fault, *figures, judge(case, diagnosis)[0])


def run(folder, scaled):
    _reading(folder, scaled)
    _judging(folder, scaled)


def _work(task, path):
    with Path(path).open("rb") as file:
        if task == "judge":
            # As the playbook's step does.
            gc.disable()
            return find_cause(Inquiry(json.loads(line) for line in file))
        start = time.process_time()
        log = read_log(file, path, time.time(), inf)
        seconds = time.process_time() - start
        assert log["events"], "the reader found nothing"
        assert not file.read(1), "the reader stopped early"
        return seconds


if __name__ == "__main__":
    print(json.dumps(_work(*sys.argv[1:])))
