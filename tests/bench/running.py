"""Runs a command or a playbook under the meter."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.lab import programs
from tests.lab.fleet import PROJECT

FORKS = 8
CONTROLLERS = {"oldest": programs.OLDEST_CONTROLLER, "newest": programs.NEWEST_CONTROLLER}
# A play that has this task is timed from there, and each further one starts a new lap.
START = {"name": "Start the clock", "ansible.builtin.debug": {"msg": "now"}, "run_once": True}
# A Python that finds no bytecode compiles its library at each start, which would slow the baselines most.
_NOT_INHERITED = ("ANSIBLE_", "K8S_AUTH_", "PYTHON")


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    mib: float = 0

    def __mul__(self, factor):
        return Cost(self.wall * factor, self.cpu * factor, self.mib)

    def __truediv__(self, other):
        return Cost(self.wall / other.wall, self.cpu / other.cpu, other.mib and self.mib / other.mib)


def least(costs):
    """Other work on the machine only ever adds time."""
    costs = list(costs)
    return Cost(min(one.wall for one in costs), min(one.cpu for one in costs), max(one.mib for one in costs))


def measure(folder, *command, mark="", **variables):
    """Returns the cost of each lap, then the output."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    result = Path(folder, "cost.json")
    finished = subprocess.run(
        [sys.executable, Path(__file__).with_name("meter.py"), result, mark, *map(str, command)],
        cwd=folder,
        env={**inherited, "LC_ALL": "C.UTF-8", **{name: str(value) for name, value in variables.items()}},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    assert finished.returncode == 0, finished.stdout[-4000:]
    return *(Cost(*lap) for lap in json.loads(result.read_text())), finished.stdout


def packages(name, python, *arguments):
    """A folder of packages that only a benchmark needs. They go when the programs are installed anew."""
    folder = programs.FOLDER / "bench" / name
    if not folder.exists():
        command = [python, "-m", "pip", "install", "--quiet", "--root-user-action=ignore", "--target", folder]
        subprocess.run([*command, *arguments], check=True, timeout=900)
    return folder


@dataclass(frozen=True)
class Controller:
    name: str

    @property
    def python(self):
        return CONTROLLERS[self.name] / "python"

    def __str__(self):
        found = next(CONTROLLERS[self.name].parent.glob("lib/python*/site-packages/ansible_core-*.dist-info"))
        return found.stem.partition("-")[2]

    def libraries(self):
        """For PYTHONPATH: what `publish` needs beside ansible-core."""
        return packages(self.name, self.python, "-r", PROJECT / "meta/ee-requirements.txt")

    def play(self, fleet, playbook, *arguments, collections=(), **options):
        """A playbook of the collection by its name, any playbook by its path, or the tasks of one play."""
        name, mark = playbook if isinstance(playbook, Path) else f"npufleet.ascend.{playbook}", ""
        if isinstance(playbook, list):
            name, mark = fleet.folder / "play.yml", START["name"] if START in playbook else ""
            name.write_text(yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": playbook}]))
        return measure(
            fleet.folder,
            *(CONTROLLERS[self.name] / "ansible-playbook", "-i", fleet.inventory, name, *arguments),
            mark=mark,
            ANSIBLE_COLLECTIONS_PATH=":".join(map(str, (fleet.folder / "collections", *collections))),
            ANSIBLE_HOME=fleet.folder / "ansible",
            ANSIBLE_REMOTE_TMP=fleet.folder / "ansible/remote",
            PYTHONUNBUFFERED=1,
            ANSIBLE_FORKS=FORKS,
            ANSIBLE_PIPELINING=True,
            **options,
        )
