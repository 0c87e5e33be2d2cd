"""What the controller does for all hosts of a wave at once.

Ansible fails every host with a task that runs once. So a step here only notes a failure in the host's turn, and the
host stops at its own next step.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypedDict

from ansible.errors import AnsibleError

from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.journal import RUNNING, Step
from .._fleet.play import Play
from .._fleet.probes import load_hosts, probed_hosts
from .._incidents import ledger
from .._labels.plan import Verdicts
from .._report.document import GateRun
from .._rollout.report import write_report
from .._rollout.roll import ROLL
from .._rollout.running_wave import RunningWave, work_left
from . import labels, lock
from .probe import targets_of
from .scheduling import scheduler_of
from .step import SKIPPED, Result, fleet_step

# Why, by host.
Failures = Mapping[str, str]


def running_wave(play: Play) -> RunningWave:
    roll = ROLL.get()
    return RunningWave(roll, play.host_name, scheduler_of(play, roll.settings))


class TaskFile(TypedDict):
    path: str
    # For each of its tasks. Zero is no limit.
    timeout: int


def _task_files(*paths: str | None, timeout: int = 0) -> list[TaskFile]:
    return [{"path": path, "timeout": timeout} for path in paths if path]


def _take(play: Play, wave: RunningWave, at: Step, work: Callable[[list[str]], tuple[bool, Failures]]) -> Result:
    """`work` gets the hosts that are at a step, and returns whether anything has changed, and why hosts have failed."""
    live = set(play.live_hosts)
    names = [name for name in wave.going(at) if name in live]
    try:
        changed, failures = work(names)
    except (Refusal, AnsibleError) as error:
        changed, failures = False, dict.fromkeys(names, str(error))
    wave.fail(failures)
    return {"changed": changed, "passed": [name for name in names if name not in failures]}


def _keep_books(wave: RunningWave, work: Callable[[], Result], otherwise: Result) -> Result:
    """An error in `work` stops the roll. The report is written each time, for a run that is cut short."""
    try:
        result = work()
    except (Refusal, AnsibleError) as error:
        result, wave.roll.stopped = otherwise, "; ".join(filter(None, (wave.roll.stopped, str(error))))
    ROLL.put(wave.roll)
    write_report(wave.roll, is_over=False)
    return {**result, "stopped": bool(wave.roll.stopped)}


@fleet_step
def admit(play: Play) -> Result:
    """Returns the hosts that go now, and those that must wait for room."""
    wave, answers = running_wave(play), lock.take_answers()

    def work() -> Result:
        admitted, deferred = wave.admit(answers)
        return {"admitted": admitted, "deferred": deferred}

    return _keep_books(wave, work, {"admitted": [], "deferred": []})


@fleet_step
def take_out(play: Play) -> Result:
    wave = running_wave(play)
    settings, own_drain = wave.roll.settings, wave.scheduler.task_files()[0]

    def work(names: list[str]) -> tuple[bool, Failures]:
        return wave.hold(names), {} if own_drain else wave.maintenance.drain(names)

    files = _task_files(own_drain, timeout=settings["rollout_drain_timeout"])
    return {**_take(play, wave, Step.DRAIN, work), "task_files": files + _task_files(settings["rollout_before_tasks"])}


@fleet_step
def gate_change(play: Play) -> Result:
    wave = running_wave(play)

    def work(names: list[str]) -> tuple[bool, Failures]:
        hosts, targets = probed_hosts(names), play.each(names, lambda: targets_of(play)[wave.wave["generation"]])
        return False, {**work_left(hosts, targets), **wave.gate(hosts, probed_hosts, set(play.inventory), False)}

    files = _task_files(wave.roll.settings["rollout_after_tasks"])
    return {**_take(play, wave, Step.CONVERGE, work), "task_files": files}


@fleet_step
def label(play: Play) -> Result:
    wave, written = running_wave(play), dict[str, object]()

    def work(names: list[str]) -> tuple[bool, Failures]:
        labels.FILES.clear()
        if not (names and wave.roll.settings["rollout_labels"]):
            return False, {}
        # First, since topology_node_selector may name a label that the drain has changed.
        wave.maintenance.restart(names)
        remembered = ledger.read(ledger.folder_of(wave.roll.settings))
        run = GateRun(inventory=play.inventory, extra_variables=play.extra_variables, ledger=remembered)
        try:
            written.update(labels.label(play, probed_hosts(names), Verdicts(names, run=run), None))
        except Refusal as error:
            written["msg"] = str(error)
        if "msg" not in written:
            return bool(written.get("changed")), {}
        return bool(written.get("changed")), dict.fromkeys(names, f"the labels were not published: {written['msg']}")

    taken = _take(play, wave, Step.RELEASE, work)
    shown = {key: value for key, value in written.items() if key in ("changed_nodes", "diff")}
    return {**taken, **shown, "task_files": _task_files(wave.scheduler.task_files()[1])}


@fleet_step
def release(play: Play) -> Result:
    wave = running_wave(play)
    return _take(play, wave, Step.RELEASE, wave.release)


@fleet_step
def gate_soak(play: Play) -> Result:
    wave = running_wave(play)

    def work(names: list[str]) -> tuple[bool, Failures]:
        return False, wave.gate(probed_hosts(names), probed_hosts, set(play.inventory), soaked=True)

    return _take(play, wave, Step.SOAK, work) if wave.roll.settings["rollout_soak"] else SKIPPED


@fleet_step
def settle(play: Play) -> Result:
    """Notes how each host's turn has ended, and puts the reason on each node that has failed."""
    wave = running_wave(play)
    return _keep_books(wave, lambda: {"changed": wave.settle(load_hosts(play, wave.roll.in_state(RUNNING)))}, {})
