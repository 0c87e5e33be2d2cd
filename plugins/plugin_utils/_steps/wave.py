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
from .._rollout.roll import ROLL, Roll
from .._rollout.running_wave import RunningWave, work_left
from .._rollout.turn import TURNS
from . import labels, lock
from .probe import targets_of
from .scheduling import scheduler_of
from .step import SKIPPED, Result, fleet_step

# Why, by host.
Failures = Mapping[str, str]


def running_wave(play: Play) -> RunningWave:
    roll = ROLL.get()
    return RunningWave(roll, scheduler_of(play, roll.settings))


class TaskFile(TypedDict):
    path: str
    # For each of its tasks. Zero is no limit.
    timeout: int


def _task_files(*paths: str | None, timeout: int = 0) -> list[TaskFile]:
    return [{"path": path, "timeout": timeout} for path in paths if path]


def _take(play: Play, wave: RunningWave, due: list[str], work: Callable[[list[str]], tuple[bool, Failures]]) -> Result:
    """`work` gets the hosts that are due, and returns whether anything has changed, and why hosts have failed."""
    live = set(play.live_hosts)
    names = [name for name in due if name in live]
    try:
        changed, failures = work(names)
    except (Refusal, AnsibleError) as error:
        changed, failures = False, dict.fromkeys(names, str(error))
    wave.fail(failures)
    return {"changed": changed}


def _keep_books(wave: RunningWave, work: Callable[[], Result], otherwise: Result) -> Result:
    """An error in `work` stops the roll. The report is written each time, for a run that is cut short."""
    try:
        result = work()
    except (Refusal, AnsibleError) as error:
        result, wave.roll.stopped = otherwise, "; ".join(filter(None, (wave.roll.stopped, str(error))))
    ROLL.put(wave.roll)
    write_report(wave.roll, is_over=False)
    return {**result, "stopped": bool(wave.roll.stopped)}


def _sequel(play: Play, roll: Roll) -> Result:
    """Returns the hosts that may be in a later wave, and for how many waves to loop before asking again."""
    waiting = roll.waiting(play.batch) if roll.has_more else []
    # The loops double in length, since Ansible cannot nest one include for each wave of a large roll.
    return {"waiting": waiting, "rounds": min(len(waiting), len(roll.waves) + 1)}


@fleet_step
def allow_waiting(play: Play) -> Result:
    """From now on, a wave may take busy hosts."""
    with ROLL.changing() as roll:
        roll.lineup.may_wait = True
        roll.has_more = not roll.stopped
    return _sequel(play, roll)


@fleet_step
def admit(play: Play) -> Result:
    """Returns the hosts that go now."""
    wave, answers = running_wave(play), lock.take_answers()
    return _keep_books(wave, lambda: {"admitted": wave.admit(answers, play.batch)}, {"admitted": []})


@fleet_step
def take_out(play: Play) -> Result:
    wave = running_wave(play)
    own_drain = wave.scheduler.task_files()[0]

    def work(names: list[str]) -> tuple[bool, Failures]:
        changed, held = wave.hold(names)
        if not own_drain:
            wave.drain(held)
        return changed, {}

    taken, held = _take(play, wave, wave.going(Step.DRAIN), work), wave.going(Step.DRAIN)
    seconds = max((TURNS.get(name).drain_seconds for name in held), default=0)
    return {**taken, "passed": held, "task_files": _task_files(own_drain, timeout=seconds)}


@fleet_step
def prepare(play: Play) -> Result:
    """Returns the hosts that are drained, and so run rollout_before_tasks."""
    wave = running_wave(play)
    drained = wave.going(Step.DRAIN)
    for name in drained:
        with TURNS.changing(name) as turn:
            turn.is_prepared = True
    return {"passed": drained, "task_files": _task_files(wave.roll.settings["rollout_before_tasks"])}


@fleet_step
def gate_change(play: Play) -> Result:
    wave = running_wave(play)

    def work(names: list[str]) -> tuple[bool, Failures]:
        hosts, targets = probed_hosts(names), play.each(names, lambda: targets_of(play)[wave.wave["generation"]])
        return False, {**work_left(hosts, targets), **wave.gate(hosts, probed_hosts, set(play.inventory), False)}

    files = _task_files(wave.roll.settings["rollout_after_tasks"])
    taken = _take(play, wave, wave.going(Step.CONVERGE), work)
    # A resumed host may have run rollout_before_tasks in the earlier roll.
    prepared = [turn.name for turn in wave.returning() if turn.is_prepared or turn.is_resumed]
    return {**taken, "passed": [*wave.going(Step.CONVERGE), *prepared], "task_files": files}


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

    taken = _take(play, wave, wave.going(Step.RELEASE), work)
    shown = {key: value for key, value in written.items() if key in ("changed_nodes", "diff")}
    return {**taken, **shown, "passed": wave.releasing(), "task_files": _task_files(wave.scheduler.task_files()[1])}


@fleet_step
def release(play: Play) -> Result:
    wave = running_wave(play)
    return _take(play, wave, wave.releasing(), wave.release)


@fleet_step
def gate_soak(play: Play) -> Result:
    wave = running_wave(play)

    def work(names: list[str]) -> tuple[bool, Failures]:
        return False, wave.gate(probed_hosts(names), probed_hosts, set(play.inventory), soaked=True)

    return _take(play, wave, wave.going(Step.SOAK), work) if wave.roll.settings["rollout_soak"] else SKIPPED


@fleet_step
def settle(play: Play) -> Result:
    """Notes how each host's turn has ended, and puts the reason on each node that has failed."""
    wave = running_wave(play)
    hosts = load_hosts(play, wave.roll.in_state(RUNNING))
    return {**_keep_books(wave, lambda: {"changed": wave.settle(hosts)}, {}), **_sequel(play, wave.roll)}
