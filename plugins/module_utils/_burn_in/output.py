"""Reads what perftest, ascend-dmi and hccl_test print. What is not understood is an error, and never a figure."""

from __future__ import annotations

import re
from statistics import median

from .._host.errors import excerpt
from .._host.tools import Answer
from .job import BROKEN, ERROR, SILENT, UNFIT, Outcome, measured, unmeasured

# Old releases of perftest write MB for MiB.
_TO_GBPS = {"MB": 8 * 2**20 / 1e9, "MiB": 8 * 2**20 / 1e9, "Gb": 1}
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]+)?"
# A heading may hold single spaces, and one report has nothing else between its columns.
_DMI_HEADING = re.compile(r"(?:Execute |Elapsed )?\S+")
# hccn_tool's polling, and perftest's banner. That is buffered, so it comes after the errors.
_NO_CAUSE = re.compile(r"Dsmi |BW Test|BW peak|Waiting for client|^ (?:.{16}|rdma_cm QPs\s+|GID|\w+ address): ")
_CLOCK_ERROR = re.compile(r"Correlation coefficient.*")
UNTIMED = "could not measure the CPU's clock"


def _column(rows: list[str], headings: list[str], wanted: int) -> list[float]:
    """Returns one column of the rows that have a number below each heading but the first, which may be `0/1`."""
    cells = (row.replace(",", "").split() for row in rows)
    whole = (row for row in cells if len(row) == len(headings) and all(re.fullmatch(_NUMBER, it) for it in row[1:]))
    return [float(row[wanted]) for row in whole]


def _failure(answer: Answer, state: str = ERROR) -> Outcome:
    """Returns a failed outcome with the last lines that can name a cause."""
    if not answer.status:
        return unmeasured(ERROR, answer.unknown())
    lines = [line for line in answer.text.splitlines() if re.search(r"[A-Za-z]", line) and not _NO_CAUSE.search(line)]
    return unmeasured(state, Answer(answer.command, answer.status, " ".join(lines[-3:]), "").failure())


def _untimed(answer: Answer) -> Outcome:
    cause = _CLOCK_ERROR.search(answer.text)
    return unmeasured(ERROR, f"`{answer.command}` {UNTIMED}: {excerpt(cause[0]) if cause else 'its bandwidth is zero'}")


def read_perftest(answer: Answer) -> Outcome:
    """Returns the bandwidth in Gb/s that ib_write_bw or hccn_tool -roce_test has printed."""
    if "enough memory to perform" in answer.text:
        # Without -tclass the test would miss the lossless queue, and a sound port would be called slow.
        return unmeasured(UNFIT, "an NPU has too little free memory for a test of its port in the jobs' traffic class")
    broken = re.search(r"Completion with error.*\s*.*", answer.text)
    if broken:
        return unmeasured(BROKEN, excerpt(broken.group()))
    if answer.status and _CLOCK_ERROR.search(answer.text):
        return _untimed(answer)
    if answer.status:
        # Status 3 says that the test has run on the device, where even its set-up goes through the port.
        has_run = "(status=3)" in answer.text and not re.search(r"IB device \S+ not found", answer.text)
        return _failure(answer, SILENT if has_run else ERROR)
    lines = answer.text.splitlines()
    for number, line in enumerate(lines):
        unit = re.search(r"BW average\[(MB|MiB|Gb)/sec\]", line)
        if unit:
            headings = re.findall(r"(?:BW )?\S+", line)
            rates = _column(lines[number + 1 :], headings, len(re.findall(r"(?:BW )?\S+", line[: unit.start()])))
            # Messages have arrived, at no rate. The receiver prints the sender's figures, so both ends see it.
            if rates and not rates[-1] and _column(lines[number + 1 :], headings, 1)[-1]:
                return _untimed(answer)
            if rates:
                return measured(rates[-1] * _TO_GBPS[unit.group(1)])
    return _failure(answer)


def read_dmi(answer: Answer) -> Outcome:
    """Returns the median of the samples that ascend-dmi has printed, in GB/s or TFLOPS."""
    lines = [] if answer.status else answer.text.splitlines()
    for number, line in enumerate(lines):
        headings = _DMI_HEADING.findall(line)
        for place, heading in enumerate(headings[1:], 1):
            values = heading in ("Bandwidth(GB/s)", "TFLOPS@FP16") and _column(lines[number + 1 :], headings, place)
            if values and median(values):
                return measured(median(values))
    return _failure(answer)


def read_all_reduce(answer: Answer) -> Outcome:
    """Returns the GB/s at the largest size. It uses the time, since releases differ in their gigabyte."""
    rows = re.findall(rf"(?m)^\s*([0-9]{{1,15}})\s*\|\s*({_NUMBER})\s*\|[^|\n]*\|\s*(\w+)\s*$", answer.text)
    checks = {check for __, __, check in rows}
    ranks = sorted(set(map(int, re.findall(r"rank_id ([0-9]{1,6}), check result failed", answer.text))))
    # The tool exits with 0 after wrong sums too.
    if ranks or "failed" in checks:
        return unmeasured(BROKEN, f"the check failed on rank {', '.join(map(str, ranks or [0]))}")
    if answer.status or checks != {"success"} or "failed" in answer.text or not float(rows[-1][1]):
        return _failure(answer)
    return measured(int(rows[-1][0]) / float(rows[-1][1]) / 1000)
