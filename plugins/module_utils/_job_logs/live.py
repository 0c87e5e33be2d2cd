"""Finds the ranks that still run. It only reads /proc, so the job notices nothing."""

from __future__ import annotations

import hashlib
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Iterator, Sequence

from .._driver.boot_kernel import MODULE_NAME
from .._facts.npu import Chip
from .._host.errors import Refusal
from .account import BLOCKED, IN_DRIVER, RUNNING, STOPPED, ZOMBIE
from .apart import each_apart

# The variables of the rank and of the size. A launcher's own come before the scheduler's, which its ranks inherit.
_NUMBERS = (
    ("RANK", "WORLD_SIZE"),
    ("RANK_ID", "RANK_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
_JOB_NAMES = (("SLURM_JOB_ID",), ("MINDX_TASK_ID",), ("MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RUN_ID"))
_HELPER = re.compile(r"(?:ba|da|z)?sh|sleep|tee|tail|cat|time(?:out)?|srun|torchrun|pt_elastic|pt_data_worker")
# The kernel's stack names the module, and its wchan only the function.
_DRIVER = re.compile(rf"(?m)\[(?:{MODULE_NAME})\]|^(?:devdrv|devmm|hdcdrv|svm|trs|dms|uda)_")
_FORKED_WITHOUT_EXEC = 0x40
_SAMPLES, _PAUSE, _PATIENCE, _SECONDS = 3, 0.3, 2, 30


def _text(path: str) -> str:
    try:
        with open(path, "rb") as stream:
            return os.fsdecode(stream.read())
    except OSError:
        return ""


def _names(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if name.isdecimal()]
    except OSError:
        return []


def _status(folder: str) -> dict[str, str]:
    return dict(re.findall(r"(?m)^(\w+):\t(.*)", _text(f"{folder}/status")))


@dataclass
class Process:
    pid: int
    folder: str
    status: dict[str, str]
    # What it has open, by descriptor.
    files: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    # The fields of `stat` that follow its name.
    stat: Sequence[str] = ()
    cgroup: str = ""
    # Its variables could not be read.
    is_mute: bool = False
    chips: Sequence[int] = ()

    @property
    def parent(self) -> int:
        return int(self.status["PPid"])

    @property
    def numbers(self) -> tuple[int, int] | None:
        pairs = ((self.variables.get(rank, ""), self.variables.get(size, "")) for rank, size in _NUMBERS)
        return next(((int(a), int(b)) for a, b in pairs if re.fullmatch("[0-9]{1,9} [0-9]{1,9}", f"{a} {b}")), None)

    @property
    def job(self) -> str | None:
        values = next(filter(any, ([self.variables.get(name) for name in names] for names in _JOB_NAMES)), None)
        return hashlib.sha256(ascii(values).encode()).hexdigest()[:12] if values else None

    @property
    def pods(self) -> list[str]:
        return re.findall("pod([0-9a-f-]{32,36})", self.cgroup.replace("_", "-"))[:1]

    @property
    def is_fork(self) -> bool:
        return bool(self.stat and int(self.stat[6]) & _FORKED_WITHOUT_EXEC)

    @property
    def age(self) -> float:
        uptime = time.clock_gettime(time.CLOCK_BOOTTIME)
        return uptime - int(self.stat[19]) / os.sysconf("SC_CLK_TCK") if self.stat else uptime

    def belongs_to(self, job: Sequence[str]) -> bool:
        slurm = [self.variables.get(f"SLURM_{name}") for name in ("JOB_ID", "ARRAY_JOB_ID", "ARRAY_TASK_ID")]
        known = {*slurm[:2], f"{slurm[1]}_{slurm[2]}", *re.findall(r"/job_(\d+)", self.cgroup), *self.pods}
        return not job or bool(known.intersection(job))


def _guarded(path: str) -> str:
    with suppress(FileNotFoundError, ProcessLookupError), open(path, "rb") as stream:
        return os.fsdecode(stream.read())
    return ""


def read_processes(proc: str, chips: Sequence[Chip], unread: list[tuple[str, str]]) -> dict[int, Process]:
    listed = (Process(int(pid), f"{proc}/{pid}", _status(f"{proc}/{pid}")) for pid in _names(proc))
    processes = {one.pid: one for one in listed if "PPid" in one.status}
    # These two wait for locks that a stuck process may hold.
    paths, texts = [f"/{pid}/{name}" for name in ("stat", "environ") for pid in processes], {}
    for path, text in each_apart(lambda path: _guarded(proc + path), paths, _PATIENCE, time.monotonic() + _SECONDS):
        if isinstance(text, Refusal):
            unread.append((f"/proc{path}", str(text)))
        else:
            texts[path] = text
    for one in processes.values():
        one.stat = texts.get(f"/{one.pid}/stat", "").rpartition(")")[2].split()
        one.variables = dict(entry.partition("=")[::2] for entry in texts.get(f"/{one.pid}/environ", "").split("\0"))
        one.is_mute = f"/{one.pid}/environ" not in texts
        one.cgroup = _text(f"{one.folder}/cgroup")
        for number in _names(f"{one.folder}/fd"):
            with suppress(OSError):
                one.files[number] = os.readlink(f"{one.folder}/fd/{number}")
        held = [chip for chip in chips if one.pid in (chip["pids"] or ())]
        if not held and not one.is_fork:
            held = [chip for chip in chips if chip["node"] in one.files.values()]
        one.chips = sorted(chip["physical_id"] for chip in held if chip["physical_id"] is not None)
    return processes


def find_ranks(processes: dict[int, Process], job: Sequence[str]) -> Iterator[tuple[Process, tuple[int, int] | None]]:
    """Yields each rank with its number and the job's size. Its shells and workers have the same variables."""
    families: dict[object, list[Process]] = {}
    for one in processes.values():
        is_stuck_on_npu = one.is_mute and "/dev/davinci_manager" in one.files.values()
        if (one.numbers or one.chips or is_stuck_on_npu) and one.belongs_to(job):
            key: object = (one.job, one.numbers, one.variables.get("LOCAL_RANK")) if one.numbers else one.pid
            families.setdefault(key, []).append(one)
    family_of = {one.pid: key for key, family in families.items() for one in family}
    parents = ((family_of.get(one.parent), key) for key, family in families.items() for one in family if one.numbers)
    launchers = {parent for parent, child in parents if parent != child}
    for key, family in families.items():
        holders = [one for one in family if one.chips]
        programs = [one for one in family if not one.is_fork and not _HELPER.fullmatch(one.status["Name"])]
        # Several holders have inherited their launcher's number.
        yield from ((one, one.numbers if len(holders) == 1 else None) for one in holders)
        if programs and not holders and key not in launchers:
            yield max(programs, key=lambda one: (int(one.status["Threads"]), one.age, -one.pid)), family[0].numbers


def dead_ranks(processes: dict[int, Process], ranks: Sequence[Process]) -> list[Process]:
    """Returns the zombies beside the ranks. A zombie has neither variables nor files."""
    kin, known = {(one.parent, one.status["Name"]) for one in ranks if one.parent > 1}, {one.pid for one in ranks}
    zombies = (one for one in processes.values() if one.status["State"][0] == "Z" and one.pid not in known)
    return [one for one in zombies if (one.parent, one.status["Name"]) in kin]


def _waits(process: Process) -> set[tuple[str, str | None, bool]]:
    """Returns each thread in state D, how often it has slept, and whether it is in the driver."""
    found = set()
    for number in _names(f"{process.folder}/task"):
        thread = f"{process.folder}/task/{number}"
        status = _status(thread)
        if status.get("State", "").startswith("D"):
            is_in_driver = bool(_DRIVER.search(_text(f"{thread}/wchan") + _text(f"{thread}/stack")))
            found.add((number, status.get("voluntary_ctxt_switches"), is_in_driver))
    return found


def read_states(ranks: Sequence[Process]) -> Iterator[str]:
    """A thread is stuck if no sample finds that it has run."""
    stuck = list(map(_waits, ranks))
    for __ in range(_SAMPLES - 1 if any(stuck) else 0):
        time.sleep(_PAUSE)
        stuck = [earlier & _waits(one) for one, earlier in zip(ranks, stuck)]
    for one, threads in zip(ranks, stuck):
        state = {"T": STOPPED, "t": STOPPED, "Z": ZOMBIE}.get(one.status["State"][0], BLOCKED if threads else RUNNING)
        yield IN_DRIVER if any(thread[2] for thread in threads) else state
