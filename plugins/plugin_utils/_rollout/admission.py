"""Fills a roll's next wave, from the hosts that still wait and by what the scheduler says now."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.journal import DEFERRED, DONE, FAILED, RUNNING
from .._fleet.text import counted, listed
from .._fleet.waiting import say, wait
from .drains.scheduler import Node
from .maintenance import Maintenance
from .roll import Roll
from .survey import DUE
from .turn import TURNS, Turn
from .waves import Candidate, Wave, fitting, next_size

# Enough for pods to end and for an epilog to run, but no wait for a job.
GRACE_SECONDS = 60


@dataclass
class Admission:
    roll: Roll
    maintenance: Maintenance

    def admit(self, waiting: Sequence[str]) -> list[str]:
        """Begins the next wave, and returns its hosts. Those that the last one has left draining are among them."""
        roll, draining = self.roll, self.roll.in_state(RUNNING)
        if draining and roll.is_stopped_for(roll.waves[-1]["generation"]):
            for turn in map(TURNS.get, draining):
                turn.give_way(f"the roll stopped while it waited for {turn.busy}")
            return draining
        pool = [name for name in waiting if name not in draining]
        wave = self._resumed(set(pool), draining)
        idle, limit = (wave["hosts"], len(wave["hosts"])) if wave else ([], 0)
        if wave is None:
            wave, idle = self._chosen(pool, draining)
            if wave is None:
                return []
            limit = next_size(roll.lineup.sizes, wave["generation"])
        nodes = self._cut_to_fit(wave, limit)
        roll.waves.append(wave)
        say(f"{roll.label}: {counted(len(wave['hosts']), 'host')} ({listed(wave['hosts'], 4)})")
        for turn in map(TURNS.get, wave["hosts"]):
            turn.label, turn.heading["canary"], turn.busy = roll.label, wave["canary"], None
            if turn.name not in draining:
                self._begin(turn, turn.name in idle, nodes.get(roll.nodes[turn.name]))
            turn.save()
            roll.outcomes[turn.name] = {"state": RUNNING, "wave": len(roll.waves)}
        return wave["hosts"]

    def _resumed(self, pool: Collection[str], draining: list[str]) -> Wave | None:
        """Returns the next of the waves that an earlier roll has left out of service. Jobs do not reorder these."""
        roll = self.roll
        if draining:
            return {**roll.waves[-1], "hosts": draining} if roll.waves[-1]["resumed"] else None
        for wave in (wave for wave in roll.plan["waves"] if wave["resumed"]):
            if hosts := [name for name in wave["hosts"] if name in pool and name not in roll.outcomes]:
                tried = {one["generation"] for one in roll.waves if one["canary"]}
                passed = {roll.plan["hosts"][name]["generation"] for name in roll.in_state(DONE)}
                if wave["generation"] in tried - passed:
                    return {**wave, "hosts": hosts[:1], "canary": True}
                return {**wave, "hosts": hosts}
        return None

    def _chosen(self, pool: Sequence[str], draining: list[str]) -> tuple[Wave | None, list[str]]:
        """Returns a wave with all hosts that it could take, the best first, and those of them that are idle."""
        roll, jobs = self.roll, self.maintenance.occupations(pool)
        groups = roll.lineup.groups([self._candidate(name) for name in pool], jobs)
        if not (groups or draining):
            # The last look at them, so the report gets their jobs as they are now.
            for name in jobs if roll.lineup.may_wait else ():
                roll.defer(name, str(jobs[name]))
            return None, []
        first = self._candidate(draining[0]) if draining else groups[0][0]
        generation, domain = first.generation, first.domain
        group = next((group for group in groups if (group[0].generation, group[0].domain) == (generation, domain)), [])
        hosts, is_canary = [*draining, *(one.name for one in group)], generation not in roll.lineup.sizes
        wave = Wave(generation=generation, domain=domain, hosts=hosts, canary=is_canary, resumed=False)
        return wave, [one.name for one in group if one.busy_for is None]

    def _candidate(self, name: str) -> Candidate:
        record = self.roll.plan["hosts"][name]
        return Candidate(name, record["generation"] or "", record["domain"], record["down"])

    def _down(self, nodes: Mapping[str, Node]) -> set[str]:
        roll, records = self.roll, self.roll.plan["hosts"]
        down = {name for name in roll.plan["down"] if records[name]["status"] != DUE and records[name]["reason"]}
        if self.maintenance.scheduler.knows_nodes:
            down |= {name for name, node in roll.nodes.items() if node not in nodes or not nodes[node].in_service}
        else:
            resumed = {name for wave in roll.plan["waves"] if wave["resumed"] for name in wave["hosts"]}
            down |= {*roll.plan["down"], *(resumed - set(roll.in_state(DEFERRED)))} - set(roll.in_state(DONE))
        return down | set(roll.in_state(FAILED))

    def _cut_to_fit(self, wave: Wave, limit: int) -> dict[str, Node]:
        """Leaves in the wave the hosts for which the budget has room now, and returns the scheduler's nodes."""
        roll, scheduler, able, nodes = self.roll, self.maintenance.scheduler, wave["hosts"], dict[str, Node]()

        def room() -> str:
            nodes.clear()
            nodes.update(scheduler.nodes())
            down = self._down(nodes)
            wave["hosts"] = fitting(able, down, roll.plan["max_unavailable"])[:limit]
            return "" if wave["hosts"] else f"room in rollout_max_unavailable, with {listed(sorted(down), 4)} down"

        seconds = roll.settings["rollout_drain_timeout"] if scheduler.knows_nodes else 0
        if left := wait("the next wave", seconds, room):
            raise Refusal(f"there is no {left}")
        return nodes

    def _begin(self, turn: Turn, is_idle: bool, node: Node | None) -> None:
        roll, timeout = self.roll, self.roll.settings["rollout_drain_timeout"]
        if turn.is_deferred:
            turn.is_resumed = turn.is_deferred = turn.has_timed_out = turn.is_prepared = False
        if is_idle:
            roll.lineup.note_quick_try(turn.name)
        is_worth_a_wait = roll.lineup.is_worth_a_wait(turn.name, turn.generation) or not turn.is_untouched
        turn.drain_seconds = timeout if is_worth_a_wait else min(timeout, GRACE_SECONDS)
        turn.is_quick, turn.drain_ends = is_idle, 0
        turn.failure = node.obstacle if node and not turn.is_resumed else None
