"""What the controller does for all hosts of a wave at once. Each step returns why hosts have failed in it."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping, Sequence

from ...module_utils._host.errors import Refusal, excerpt
from ...module_utils._rollout.journal import DONE, FAILED, RUNNING, Step
from .._driver import state as driver
from .._fleet.host import Host
from .._fleet.text import counted, listed
from .._fleet.waiting import say, wait
from .._incidents import ledger
from . import gates, locks
from .drains.scheduler import Node, Scheduler
from .maintenance import Maintenance
from .roll import Roll
from .survey import AT_TARGET, DUE, work_of
from .targets import Target
from .turn import TURNS
from .waves import fitting

# Enough to outvote a wave's odd host, without judging the fleet for each wave.
_MAX_PEERS = 32
_MAX_REASON = 400


class RunningWave:
    def __init__(self, roll: Roll, member: str, scheduler: Scheduler) -> None:
        self.roll, self.scheduler = roll, scheduler
        self.number, self.wave = next(pair for pair in enumerate(roll.plan["waves"], 1) if member in pair[1]["hosts"])
        self.label = roll.label(self.number)
        self.maintenance = Maintenance(scheduler, roll.nodes, roll.settings, self.label)

    def going(self, step: Step) -> list[str]:
        """Returns the hosts that are at this step and have not failed.

        A host that has failed in a task of the site's own has no failure yet, but never reaches its next step.
        """
        turns = map(TURNS.get, self.roll.in_state(RUNNING))
        return [turn.name for turn in turns if not turn.failure and turn.step is step]

    def fail(self, failures: Mapping[str, str]) -> None:
        for turn in map(TURNS.get, failures):
            turn.failure = failures[turn.name]
            turn.save()

    def _down(self, nodes: Mapping[str, Node]) -> set[str]:
        roll, records = self.roll, self.roll.plan["hosts"]
        down = {name for name in roll.plan["down"] if records[name]["status"] != DUE and records[name]["reason"]}
        if self.scheduler.knows_nodes:
            down |= {name for name, node in roll.nodes.items() if node not in nodes or not nodes[node].in_service}
        else:
            resumed = (name for wave in roll.plan["waves"] if wave["resumed"] for name in wave["hosts"])
            down |= {*roll.plan["down"], *resumed} - set(roll.in_state(DONE))
        return down | set(roll.in_state(FAILED))

    def admit(self, answers: Mapping[str, locks.LockAnswer]) -> tuple[list[str], list[str]]:
        """Returns the hosts that go now, and those that must follow because others have gone down since the plan."""
        roll, admitted, nodes = self.roll, list[str](), dict[str, Node]()
        waiting = [name for name in self.wave["hosts"] if name not in roll.outcomes]
        if roll.stopped or not waiting or self.wave["generation"] in roll.stopped_generations:
            return [], []
        locks.require_own(roll.lock, answers)

        def room() -> str:
            nodes.clear()
            nodes.update(self.scheduler.nodes())
            down = self._down(nodes)
            admitted[:] = fitting(waiting, down, roll.plan["max_unavailable"])
            return "" if admitted else f"room in rollout_max_unavailable, with {listed(sorted(down), 4)} down"

        seconds = roll.settings["rollout_drain_timeout"] if self.scheduler.knows_nodes else 0
        if left := wait(self.label, seconds, room):
            raise Refusal(f"there is no {left}")
        roll.outcomes.update({name: {"state": RUNNING, "wave": self.number} for name in admitted})
        say(f"{self.label}: {counted(len(admitted), 'host')} ({listed(admitted, 4)})")
        own = {} if self.wave["resumed"] else {name: nodes.get(roll.nodes[name]) for name in admitted}
        self.fail({name: node.obstacle for name, node in own.items() if node and node.obstacle})
        return admitted, [name for name in waiting if name not in roll.outcomes]

    def hold(self, names: Sequence[str]) -> bool:
        return self.maintenance.hold(dict.fromkeys(names, f"{self.label}, roll {self.roll.lock['id']}"))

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
        for trouble in remembered.troubles:
            say(f"{self.label}: gate_history: {trouble}")
        return {name: f"the gate after its {'soak' if soaked else 'change'}: {cause}" for name, cause in faults.items()}

    def release(self, names: Sequence[str]) -> tuple[bool, dict[str, str]]:
        changed, failures = self.maintenance.put_back(names)
        seconds = self.roll.settings["rollout_soak"]
        for turn in map(TURNS.get, names):
            # So that the hosts soak together, however few of them Ansible runs at a time.
            turn.soak_ends = time.monotonic() + seconds
            turn.save()
        if seconds and set(names) - set(failures):
            say(f"{self.label}: waiting for the soak of {seconds} s")
        return changed, failures

    def settle(self, hosts: Sequence[Host]) -> bool:
        roll, reasons = self.roll, {}
        for host in hosts:
            turn, outcome = TURNS.get(host.name), roll.outcomes[host.name]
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
        roll.judge_failures(self.wave)
        changed = bool(reasons) and self.maintenance.hold(reasons, is_failure=True)
        self.maintenance.restart([name for name in roll.in_state(FAILED) if name in roll.nodes])
        return changed


def work_left(hosts: Sequence[Host], targets: Mapping[str, Target]) -> dict[str, str]:
    """Returns why hosts still have work. Ansible skips tasks on an unreachable host, and a gate may not notice."""
    left = {host.name: work_of(host, targets[host.name]) for host in hosts if not host.failure}
    return {name: f"its change has left work undone: {', '.join(work)}" for name, work in left.items() if work}
