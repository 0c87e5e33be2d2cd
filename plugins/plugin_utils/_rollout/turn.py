"""The steps of a wave that the controller takes for all of its hosts at once."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ...module_utils._host.errors import Facts, Refusal, excerpt
from ...module_utils._rollout.journal import DONE, FAILED, RUNNING, STEPS
from .._driver import state as driver
from .._fleet.host import Host
from .._fleet.text import counted, listed
from .._fleet.waiting import say, wait
from . import gates, locks
from .roll import Roll
from .scheduler import Scheduler
from .survey import AT_TARGET, DUE, work_of
from .targets import Target

# Enough to outvote a wave's odd host, without judging the fleet for each wave.
_MAX_PEERS = 32
_MAX_REASON = 400


@dataclass
class Turn:
    roll: Roll
    wave: Facts
    scheduler: Scheduler

    def _nodes(self, names: Sequence[str]) -> list[str]:
        return [self.roll.nodes[name] for name in names]

    def _down(self) -> set[str]:
        roll, records = self.roll, self.roll.plan["hosts"]
        down = {name for name in roll.plan["down"] if records[name]["status"] != DUE and records[name]["reason"]}
        if self.scheduler.knows_nodes:
            nodes = self.scheduler.nodes()
            down |= {name for name, node in roll.nodes.items() if node not in nodes or not nodes[node].in_service}
        else:
            resumed = (name for wave in roll.plan["waves"] if wave["resumed"] for name in wave["hosts"])
            down |= {*roll.plan["down"], *resumed} - set(roll.in_state(DONE))
        return down | set(roll.in_state(FAILED))

    def admit(self, lock_results: Sequence[Facts]) -> tuple[list[str], list[str]]:
        """The hosts that go now, and those that must follow because others have gone down since the plan."""
        roll, admitted = self.roll, list[str]()
        waiting = [name for name in self.wave["hosts"] if name not in roll.outcomes]
        if roll.stopped or not waiting or self.wave["generation"] in roll.stopped_generations:
            return [], []
        for lock in (lock for lock in locks.answers(lock_results).values() if lock and lock != roll.lock):
            raise Refusal(locks.refusal(lock))

        def room() -> str:
            down = self._down()
            admitted[:] = roll.fitting(waiting, down)
            return "" if admitted else f"room in rollout_max_unavailable, with {listed(sorted(down), 4)} down"

        seconds = roll.settings["rollout_drain_timeout"] if self.scheduler.knows_nodes else 0
        if left := wait(self.wave["label"], seconds, room):
            raise Refusal(f"there is no {left}")
        roll.outcomes.update({name: {"state": RUNNING, "wave": self.wave["number"]} for name in admitted})
        say(f"{self.wave['label']}: {counted(len(admitted), 'host')} ({listed(admitted, 4)})")
        return admitted, [name for name in waiting if name not in roll.outcomes]

    def gate_before(self, hosts: Sequence[Host], targets: Mapping[str, Target]) -> dict[str, str]:
        failures = {host.name: host.failure for host in hosts if host.failure}
        for host in (host for host in hosts if not host.failure):
            if host.npu["generation"] != self.wave["generation"]:
                failures[host.name] = f"it is {host.npu['generation']} now, and was planned as another generation"
        # A resumed host is in the middle of its change, and may well look broken.
        fresh = [] if self.wave["resumed"] else [host for host in hosts if host.name not in failures]
        nodes = self.scheduler.nodes()
        for host in (host for host in fresh if self.roll.nodes[host.name] in nodes):
            if cause := nodes[self.roll.nodes[host.name]].obstacle:
                failures[host.name] = cause
        faults = gates.before(
            fresh,
            {host.name: work_of(host, targets[host.name], host.settings["npufleet_converge_roles"]) for host in fresh},
        )
        return {**failures, **{name: f"the gate before its turn: {cause}" for name, cause in faults.items()}}

    def hold(self, names: Sequence[str]) -> bool:
        reason = f"{self.wave['label']}, roll {self.roll.lock['id']}"
        return self.scheduler.hold(dict.fromkeys(self._nodes(names), reason), is_failure=False)

    def _await_each(self, names: Sequence[str], seconds: int, ask: Callable[[], dict[str, str]]) -> dict[str, str]:
        """`ask` returns, by node, what is awaited."""
        left: dict[str, str] = {}

        def awaited() -> str:
            found = ask()
            left.clear()
            left.update({name: found[self.roll.nodes[name]] for name in names if self.roll.nodes[name] in found})
            return listed((f"{what} on {name}" for name, what in left.items()), 3, "; ") if left else ""

        wait(self.wave["label"], seconds, awaited)
        return left

    def drain(self, names: Sequence[str]) -> dict[str, str]:
        seconds = self.roll.settings["rollout_drain_timeout"]
        left = self._await_each(names, seconds, lambda: self.scheduler.drain(self._nodes(names)))
        return {name: f"the drain waited {seconds} s (rollout_drain_timeout) for {what}" for name, what in left.items()}

    def gate_after(
        self, hosts: Sequence[Host], load: Callable[[list[str]], list[Host]], soaked: bool
    ) -> dict[str, str]:
        records = self.roll.plan["hosts"]
        at_target = [*(name for name in records if records[name]["status"] == AT_TARGET), *self.roll.in_state(DONE)]
        peers = [name for name in at_target if records[name]["generation"] == self.wave["generation"]][-_MAX_PEERS:]
        faults = gates.after(hosts, [peer for peer in load(peers) if not peer.failure], is_in_service=soaked)
        return {name: f"the gate after its {'soak' if soaked else 'change'}: {cause}" for name, cause in faults.items()}

    def work_left(self, hosts: Sequence[Host], targets: Mapping[str, Target]) -> dict[str, str]:
        """Ansible skips the tasks for which a host is unreachable, and a gate may pass without their work."""
        left = {
            host.name: work_of(host, targets[host.name], host.settings["npufleet_converge_roles"])
            for host in hosts
            if not host.failure
        }
        return {name: f"its change has left work undone: {', '.join(work)}" for name, work in left.items() if work}

    def release(self, names: Sequence[str]) -> tuple[bool, dict[str, str]]:
        """The next domain must not go out before the scheduler has this one back."""

        def absent() -> dict[str, str]:
            nodes = self.scheduler.nodes().items()
            return {key: f"the end of {node.state}" for key, node in nodes if not (node.in_service or node.is_held)}

        changed, seconds = self.scheduler.release(self._nodes(names)), self.roll.settings["rollout_release_timeout"]
        left = self._await_each(names, seconds, absent)
        return changed, {
            name: f"waited {seconds} s (rollout_release_timeout) for {what}" for name, what in left.items()
        }

    def soak(self) -> None:
        seconds = self.roll.settings["rollout_soak"]
        say(f"{self.wave['label']}: waiting for the soak of {seconds} s")
        time.sleep(seconds)

    def settle(self, hosts: Sequence[Host], notes: Mapping[str, Facts]) -> bool:
        """`notes` has each host's `journal`, its `failure`, and what became of its `rollback`."""
        roll, reasons = self.roll, {}
        for host in hosts:
            journal, failure = notes[host.name]["journal"], notes[host.name]["failure"]
            is_ours = bool(journal and journal["roll"]["id"] == roll.lock["id"])
            outcome = roll.outcomes[host.name]
            outcome.update(after=None if host.failure else driver.versions(host), state=DONE)
            outcome.update({"before": journal["before"]["versions"]} if is_ours else {})
            if failure or not (is_ours and journal["state"] == DONE):
                roll.fail(host.name, failure or "it left the play, unreachable in a task of the site's own")
                outcome["rollback"] = notes[host.name]["rollback"] or None
                say(f"{self.wave['label']}: {host.name} failed: {outcome['reason']}")
                if is_ours and journal["step"] != STEPS[0]:
                    reasons[roll.nodes[host.name]] = f"failed: {excerpt(outcome['reason'], _MAX_REASON)}"
        roll.judge_failures(self.wave)
        return bool(reasons) and self.scheduler.hold(reasons, is_failure=True)
