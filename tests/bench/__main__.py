"""python -m tests.bench [NAME ...] [--core oldest|newest] [--scale FRACTION]"""

import argparse
import tempfile
from pathlib import Path

from . import (
    blame,
    diagnosis,
    fleet_report,
    growth,
    history,
    labels,
    node_check,
    planning,
    playbooks,
    probe,
    snapshots,
    table,
)
from .running import CONTROLLERS, Controller

_MODULES = (playbooks, probe, node_check, growth, snapshots, history, fleet_report, planning, labels, blame, diagnosis)
_BENCHMARKS = {module.__name__.rpartition(".")[2]: module for module in _MODULES}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(_BENCHMARKS)}; all by default")
    parser.add_argument("--core", choices=CONTROLLERS, help="only this ansible-core")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of every fleet")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(_BENCHMARKS):
        parser.error(f"there is no benchmark {name}; choose from {', '.join(_BENCHMARKS)}")

    controllers = [Controller(name) for name in CONTROLLERS if arguments.core in (None, name)]
    for name in arguments.names or _BENCHMARKS:
        table.heading(f"{name}: {_BENCHMARKS[name].__doc__}", *getattr(_BENCHMARKS[name], "COLUMNS", ()))
        with tempfile.TemporaryDirectory(prefix="npufleet-bench-") as folder:
            _BENCHMARKS[name].run(Path(folder), controllers, lambda size: max(round(size * arguments.scale), 2))


if __name__ == "__main__":
    main()
