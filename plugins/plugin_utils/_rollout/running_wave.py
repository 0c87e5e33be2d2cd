"""What the controller does for all hosts of a wave at once. Each step returns why hosts have failed in it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection, Mapping, Sequence

from ...module_utils._host.errors import excerpt
from ...module_utils._repair.records import OUT
from ...module_utils._rollout.journal import DONE, FAILED, RUNNING, Step
from .._driver import state as driver
from .._fleet.host import Host
from .._fleet.store import Slot
from .._fleet.waiting import say
from .._incidents import ledger
from .._incidents.spells import FAILED_ROLL, PLANNED, ROLL, SERVICE
from . import admission, gates, locks
from .admission import Admission
from .drains.scheduler import Scheduler
from .maintenance import Maintenance, drain_timeout
from .roll import Roll
from .survey import AT_TARGET, work_of
from .targets import Target
from .turn import TURNS, Turn
from .waves import Wave

# Enough to outvote a wave's odd host, without judging the fleet for each wave.
_MAX_PEERS = 32
_MAX_REASON = 400
# By roll and wave. With Kubernetes, each host is drained by a task of its own.
_FIRST_EMPTY = Slot[float]("time at which a wave's first host was empty")


class RunningWave:
    def __init__(self, roll: Roll, scheduler: Scheduler) -> None:
        self.roll, self.scheduler, self.label = roll, scheduler, roll.label
        self.maintenance = Maintenance(scheduler, roll.nodes, roll.settings, self.label)

    @property
    def wave(self) -> Wave:
        return self.roll.waves[-1]

    def going(self, step: Step) -> list[str]:
        """Returns the hosts that are at this step, and have neither failed nor been found busy.

        A host that has failed in a task of the site's own has no failure yet, but never reaches its next step.
        """
        turns = map(TURNS.get, self.roll.in_state(RUNNING))
        return [turn.name for turn in turns if not (turn.failure or turn.busy) and turn.step is step]

    def fail(self, failures: Mapping[str, str]) -> None:
        for turn in map(TURNS.get, failures):
            turn.failure = failures[turn.name]
            turn.save()

    def returning(self) -> list[Turn]:
        """Returns the turns of the deferred hosts that this wave must put back."""
        turns = map(TURNS.get, self.roll.in_state(RUNNING))
        return [turn for turn in turns if turn.is_deferred and turn.step and not turn.failure]

    def releasing(self) -> list[str]:
        return [*self.going(Step.RELEASE), *(turn.name for turn in self.returning())]

    def admit(self, answers: Mapping[str, locks.LockAnswer], among: Collection[str]) -> list[str]:
        """Returns the hosts that go now, of those that Ansible can run."""
        roll = self.roll
        roll.has_more = False
        if not (waiting := roll.waiting(among)):
            return []
        locks.require_own(roll.lock, answers)
        admitted = Admission(roll, self.maintenance).admit(waiting)
        roll.has_more = bool(admitted)
        return admitted

    def hold(self, names: Sequence[str]) -> tuple[bool, list[str]]:
        """Returns whether anything changed, and the hosts that are held. One that has got a job by now gives way."""
        quick = [turn.name for turn in map(TURNS.get, names) if turn.is_quick and turn.is_untouched]
        jobs = self.maintenance.occupations([name for name in quick if not TURNS.get(name).drain_ends])
        for name in jobs:
            TURNS.get(name).give_way(str(jobs[name]))
        held = [name for name in names if name not in jobs]
        changed = self.maintenance.hold(dict.fromkeys(held, f"{self.label}, roll {self.roll.lock['id']}"))
        self._mark(held, PLANNED, ROLL)
        return changed, held

    def _mark(self, names: Collection[str], state: str, *causes: str) -> None:
        """Tells the fleet's record, if gates keep one. The wave's gate reports a history that cannot be used."""
        folder = ledger.folder_of(self.roll.settings)
        if names and os.path.exists(folder / ledger.FILE.name):
            with ledger.changing(folder, is_check=False) as remembered:
                for name in names:
                    remembered.mark(name, int(time.time()), state, causes)

    def drain(self, names: Sequence[str]) -> None:
        """Waits until the hosts are empty, but not long after the wave's first. The turns of the others say why not."""
        started, turns = time.monotonic(), list(map(TURNS.get, names))
        key = f"{self.roll.lock['id']} {len(self.roll.waves)}"
        for turn in turns:
            turn.drain_ends = turn.drain_ends or started + turn.drain_seconds

        def is_enough(left: Mapping[str, str]) -> bool:
            if len(left) < len(names) and not _FIRST_EMPTY.find(key):
                _FIRST_EMPTY.put(time.monotonic(), key)
            first = _FIRST_EMPTY.find(key)
            return first is not None and time.monotonic() >= max(first, started) + admission.GRACE_SECONDS

        seconds = min((turn.drain_ends for turn in turns), default=started) - started
        left = self.maintenance.wait_for_drain(names, seconds, is_enough)
        for turn in (turn for turn in turns if turn.name in left):
            turn.busy = left[turn.name]
            if time.monotonic() >= turn.drain_ends:
                turn.give_way(drain_timeout(turn.drain_seconds, left[turn.name]), has_timed_out=True)
            turn.save()

    def gate(
        self, hosts: Sequence[Host], load: Callable[[list[str]], list[Host]], inventory: Collection[str], soaked: bool
    ) -> dict[str, str]:
        records = self.roll.plan["hosts"]
        sound = (name for name, record in records.items() if record["status"] == AT_TARGET and not record["reason"])
        finished = [*sound, *self.roll.in_state(DONE)]
        peers = [name for name in finished if records[name]["generation"] == self.wave["generation"]][-_MAX_PEERS:]
        probed = [peer for peer in load(peers) if not peer.failure]
        with ledger.changing(ledger.folder_of(self.roll.settings), is_check=False) as remembered:
            faults = gates.after(hosts, probed, soaked, remembered, inventory)
            # From here on, the hosts' time counts for their new versions.
            for host in (host for host in hosts if not (soaked or host.failure)):
                remembered.mark(host.name, int(time.time()), PLANNED, [ROLL], host)
        for trouble in remembered.troubles:
            say(f"{self.label}: gate_history: {trouble}")
        return {name: f"the gate after its {'soak' if soaked else 'change'}: {cause}" for name, cause in faults.items()}

    def release(self, names: Sequence[str]) -> tuple[bool, dict[str, str]]:
        changed, failures = self.maintenance.put_back(names)
        self._mark(set(names) - set(failures), SERVICE)
        seconds = self.roll.settings["rollout_soak"]
        for turn in map(TURNS.get, names):
            # So that the hosts soak together, however few of them Ansible runs at a time.
            turn.soak_ends = time.monotonic() + seconds
            turn.save()
        if seconds and set(self.going(Step.RELEASE)) - set(failures):
            say(f"{self.label}: waiting for the soak of {seconds} s")
        return changed, failures

    def settle(self, hosts: Sequence[Host]) -> bool:
        roll, reasons, deferred = self.roll, {}, []
        for host in hosts:
            turn, outcome = TURNS.get(host.name), roll.outcomes[host.name]
            if turn.busy and not turn.failure and not turn.is_deferred:
                say(f"{self.label}: {host.name} goes on draining, and waits for {turn.busy}")
                continue
            if turn.is_deferred and not (turn.failure or turn.step):
                roll.defer(host.name, turn.busy or "")
                say(f"{self.label}: {host.name} deferred: {turn.busy}")
                deferred.append(turn)
                continue
            journal = turn.journal if turn.step else None
            outcome.update({"state": DONE, "after": None if host.failure else driver.versions(host)})
            if journal:
                outcome["before"] = journal["before"]["versions"]
            if turn.failure or turn.step is not Step.DONE:
                reason = turn.failure or "it left the play, unreachable in a task of the site's own"
                outcome.update({"state": FAILED, "reason": reason, "rollback": turn.rollback})
                say(f"{self.label}: {host.name} failed: {reason}")
                if journal and Step(journal["step"]) > Step.STAGE:
                    reasons[host.name] = f"failed: {excerpt(reason, _MAX_REASON)}"
        if hosts:
            roll.judge_failures(self.wave)
            has_passed = any(roll.outcomes[host.name]["state"] == DONE for host in hosts)
            roll.lineup.note_end(self.wave, has_passed, [turn.name for turn in deferred if turn.has_timed_out])
        changed = bool(reasons) and self.maintenance.hold(reasons, is_failure=True)
        self._mark(reasons, OUT, FAILED_ROLL)
        self.maintenance.restart([name for name in roll.in_state(FAILED) if name in roll.nodes])
        if names := [turn.name for turn in deferred]:
            roll.lineup.unlisted += sorted(set(names) - set(self.maintenance.occupations(names)))
        return changed


def work_left(hosts: Sequence[Host], targets: Mapping[str, Target]) -> dict[str, str]:
    """Returns why hosts still have work. Ansible skips tasks on an unreachable host, and a gate may not notice."""
    left = {host.name: work_of(host, targets[host.name]) for host in hosts if not host.failure}
    return {name: f"its change has left work undone: {', '.join(work)}" for name, work in left.items() if work}
