"""Runs the vendor's ascend-faultdiag beside our reader and finder, on the same files."""

import json
import re
import shutil
import time
from collections import Counter, defaultdict
from functools import partial

from tests.dead_jobs import diagnose_folders
from tests.lab.jobs.case import Case
from tests.lab.jobs.job import TIDY
from tests.lab.jobs.truth import RIGHT, SILENT, VAGUE, VICTIM, score

from . import table
from .diagnosis_speed import noisy_log
from .running import measure

_SIMULATED = 87
_AMONG = "among victims"
# The vendor's own verdicts on its fixtures, as hosts and devices. Its test leaves worker-3 out.
_FIXTURES = {
    "fd-link-chain": [("worker-1", 1)],
    "fd-link-cycle": [("worker-0", 0), ("worker-1", 0)],
    "fd-transport-init": [("worker-0", 0)],
    "fd-aicpu-notify": [("worker-0", 11)],
    "fd-notify-index": [("w_1", 1)],
    "fd-notify-tag": [("w_1", 1)],
    "fd-notify-local": [("worker-0", 2)],
    "fd-init-timeout": [],
}


def _theirs(program, scratch, hosts):
    """Its culprits and CPU seconds. Each host is parsed with its console and kernel log, as its guide says."""
    shutil.rmtree(scratch, ignore_errors=True)
    for name in ("home", "report", "parsed"):
        (scratch / name).mkdir(parents=True)
    call, seconds = partial(measure, scratch, program, ASCEND_FD_HOME_PATH=scratch / "home"), 0
    for host in hosts:
        logs, parsed = shutil.copytree(host, scratch / "logs" / host.name), scratch / "parsed" / host.name
        # Some fixtures are extracts by an older release. It reads them only under a plog's name.
        for log in list(logs.glob("plog-parser-*")):
            log.rename(logs / f"plog-{log.name.split('-')[2]}_20240401000000000.log")
        parsed.mkdir()
        (kernel := scratch / "kernel" / host.name).mkdir(parents=True)
        for log in (*logs.glob("dmesg.txt"), *logs.glob("messages")):
            log.rename(kernel / log.stem)
        consoles = [*logs.glob("stdout.log"), *logs.glob("output/*")]
        more = ["--train_log", *consoles] * bool(consoles) + ["--host_log", kernel] * any(kernel.iterdir())
        seconds += call("parse", "--process_log", logs, *more, "-o", parsed)[0].cpu
    seconds += call("diag", "-i", scratch / "parsed", "-o", scratch / "report")[0].cpu
    report = json.loads((scratch / "report/fault_diag_result/diag_report.json").read_text())
    return list(_parties(report["Root_Cluster"].get("root_cause_device", ()))), seconds


def _parties(names):
    for name in names:
        if found := re.fullmatch(r"(\S+) (device|rank)-(\w+)", name):
            owner, kind, number = found.groups()
            party = {"host": owner if kind == "device" else None, "device": None, "rank": None, "hca": None}
            yield party | {kind: int(number) if number.isdigit() else None}


def _ours(hosts):
    start = time.process_time()
    return diagnose_folders(hosts)["culprits"], time.process_time() - start


def _against(expected, culprits):
    if not culprits:
        return SILENT if expected else RIGHT
    fit = (any(it["host"] == host and device in (None, it["device"]) for host, device in expected) for it in culprits)
    return RIGHT if all(fit) else VICTIM


def _jobs(folder, cases, samples):
    """Each job's set, its hosts' folders, and the function that marks an answer."""
    for name, case in json.loads((cases / "expected.json").read_text()).items() if cases else ():
        expected = [(it["host"], it["device"]) for it in case["culprits"]]
        yield "Cases after public reports", sorted((cases / name).iterdir()), partial(_against, expected)
    for name, expected in _FIXTURES.items() if samples else ():
        hosts = [host for host in sorted((samples / name).iterdir()) if host.name != "worker-3"]
        yield "The vendor's fixtures", hosts, partial(_against, expected)
    for seed in range(_SIMULATED):
        case = Case(seed, **TIDY, year=2024 + seed % 3, has_short_watchdog=False)
        if case.truth.is_decided:
            case.write(logs := folder / f"job-{seed}")
            title = f"Simulated, formats of {case.job.year}"
            yield title, sorted(logs.iterdir()), partial(score, case.attempt, case.truth)


def compare(folder, program, cases, samples):
    tools = {"`diagnose`": _ours, "ascend-faultdiag": partial(_theirs, program, folder / "faultdiag")}
    totals = defaultdict(Counter)
    for title, hosts, marked in _jobs(folder, cases, samples):
        for name, tool in tools.items():
            culprits, seconds = tool(hosts)
            mark = marked(culprits)
            if mark == VICTIM and any(marked([party]) == RIGHT for party in culprits):
                mark = _AMONG
            totals[title, name].update({"jobs": 1, mark: 1, "seconds": seconds})
    marks = {"Right": RIGHT, "Unknown": SILENT, "Too wide": VAGUE, "Among victims": _AMONG, "Only victims": VICTIM}
    table.heading("Beside ascend-faultdiag", "Logs", "Tool", "Jobs", *marks, "CPU")
    for key, total in totals.items():
        table.row(*key, total["jobs"], *(total[mark] for mark in marks.values()), f"{total['seconds']:.1f} s")

    table.heading("One host with large plogs", "Tool", "Size", "CPU", "Speed")
    Case(0, "link flap", **TIDY, hosts=2).write(folder / "large")
    host, block = folder / "large/n1", noisy_log(is_console=False)
    for path in host.glob("run/plog/*"):
        path.write_bytes(path.read_bytes() + block)
    size = sum(path.stat().st_size for path in host.rglob("*") if path.is_file()) / 1e6
    for name, tool in tools.items():
        seconds = tool([host])[1]
        table.row(name, f"{size:.0f} MB", f"{seconds:.1f} s", f"{size / seconds:.1f} MB/s")
