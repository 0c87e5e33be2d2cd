"""`diagnose` on simulated jobs. No log here is from a real machine."""

import argparse
import json
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from tests.dead_jobs import diagnose, judge
from tests.lab.jobs.case import Case
from tests.lab.jobs.faults import FAULTS
from tests.lab.jobs.truth import RIGHT, VICTIM, has_culprit

from . import diagnosis_speed, faultdiag, table

_FIGURES = ("Jobs", "Decided", "Named first", "Rightly nobody", "Class right", "Victim named", "Bug blamed on fleet")
COLUMNS = ("Hosts", *_FIGURES)
# The seeds of each size. Without a size, the seed chooses 2 to 16 hosts.
_SEEDS = {None: range(600), 64: range(1000, 1060), 256: range(1100, 1130), 1024: range(1200, 1228, 4)}
_SEEDS[4096] = range(1305, 1329, 6)


def _case(seed, hosts):
    return Case(seed, **({"hosts": hosts} if hosts else {}))


def _count(case):
    """Its part in each figure, and what was wrong with the answer."""
    mark, is_class_right, blames_fleet = judge(case, diagnosis := diagnose(case))
    figures = Counter(jobs=1, victims=mark == VICTIM, bugs=blames_fleet)
    if case.truth.is_decided:
        which = "culprit" if has_culprit(case.attempt, case.truth) else "nobody"
        figures.update({"decided": 1, which: 1, f"{which} right": mark == RIGHT, "class": is_class_right})
    if mark == VICTIM or (case.truth.is_decided and mark != RIGHT):
        return figures, mark
    is_misclassed = blames_fleet or (case.truth.is_decided and not is_class_right)
    return figures, f"classed as {diagnosis['class']}" if is_misclassed else None


def _row(title, total):
    def share(part, whole):
        return f"{total[part]} of {total[whole]}" if total[whole] else ""

    named = share("culprit right", "culprit")
    named += f" ({total['culprit right'] / total['culprit']:.1%})" if title == "All" else ""
    shares = named, share("nobody right", "nobody"), share("class", "decided")
    table.row(title, total["jobs"], total["decided"], *shares, total["victims"], total["bugs"])


def accuracy(sizes):
    """`sizes` has the seeds for each number of hosts."""
    by_fault, misses = defaultdict(Counter), []
    for hosts, seeds in sizes:
        total = Counter()
        for seed in seeds:
            case = _case(seed, hosts)
            figures, miss = _count(case)
            total.update(figures)
            by_fault[case.fault].update(figures)
            if miss:
                arguments = f"`replay {seed} --hosts {hosts}`" if hosts else f"`replay {seed}`"
                misses.append((miss, case.fault, "yes" if case.truth.is_decided else "no", arguments))
        _row(f"{hosts:,}" if hosts else "2 to 16", total)
    _row("All", sum(by_fault.values(), Counter()))
    table.heading("The same by fault", "Fault", *_FIGURES)
    for fault in FAULTS:
        _row(fault, by_fault[fault])
    table.heading("Misses", "Miss", "Fault", "Decided", "After `python -m tests.bench.diagnosis`")
    for miss in sorted(misses):
        table.row(*miss)


def replay(case, folder):
    job, truth, diagnosis = case.job, case.truth, diagnose(case)
    print(json.dumps(diagnosis, indent=1))
    print("Job:", *(f"{name}={value}" for name, value in job.traits.items() if value))
    print("Groups' steps and sizes:", job.shapes)
    print("Lost logs:", {job.name(host): loss for host, loss in list(job.losses.items())[:20]})
    print("Attempts begin, by the first host:", *(attempt[0].clock(attempt.start) for attempt in case.attempts))
    print(f"Fault: {case.fault}, at {case.attempt[0].clock(case.attempt.stall)}; {truth}")
    for process in (case.attempt[rank] for rank in truth.ranks[:16]):
        print(f"  rank {process.rank}: {process.hostname}, device {process.physical}, pid {process.pid}")
    print("Answer:", _count(case)[1] or "no miss")
    if folder:
        case.write(folder)


def run(folder, _controllers, scaled):
    accuracy([(hosts and scaled(hosts), seeds) for hosts, seeds in _SEEDS.items()])
    diagnosis_speed.run(folder, scaled)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.diagnosis", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    command = commands.add_parser("accuracy", help="only the tables of accuracy")
    command.add_argument("--most-hosts", type=int, default=4096, help="leaves larger jobs out")
    command.add_argument("--first-seed", type=int, default=0, help="is added to each seed, for jobs not seen before")
    commands.add_parser("speed", help="only the tables of speed")
    command = commands.add_parser("replay", help="one job, with its truth and its diagnosis")
    command.add_argument("seed", type=int)
    command.add_argument("--hosts", type=int)
    command.add_argument("--write", type=Path, metavar="FOLDER", help="a new folder for its logs, as a diagnose_dir")
    command = commands.add_parser("compare", help="beside ascend-faultdiag")
    command.add_argument("program", type=Path, help="the path of ascend-fd")
    command.add_argument("--cases", type=Path, help="a folder of cases, with their expected.json")
    command.add_argument("--samples", type=Path, help="a folder with the vendor's fixtures")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="npufleet-bench-") as folder:
        if given.command == "accuracy":
            table.heading(__doc__, *COLUMNS)
            sizes = [(hosts, seeds) for hosts, seeds in _SEEDS.items() if (hosts or 0) <= given.most_hosts]
            accuracy([(hosts, [seed + given.first_seed for seed in seeds]) for hosts, seeds in sizes])
        elif given.command == "speed":
            diagnosis_speed.run(Path(folder), int)
        elif given.command == "compare":
            faultdiag.compare(Path(folder), given.program.absolute(), given.cases, given.samples)
        elif given.write and given.write.exists():
            sys.exit(f"{given.write} exists already")
        else:
            replay(_case(given.seed, given.hosts), given.write)


if __name__ == "__main__":
    main()
