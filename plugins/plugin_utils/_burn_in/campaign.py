"""One burn-in, as the controller keeps it between tasks: what each round asks of the hosts, and what they answer."""

from __future__ import annotations

import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, starmap
from typing import Any, TypedDict

from ...module_utils._burn_in.job import (
    BROKEN,
    ERROR,
    SILENT,
    UNFIT,
    ChipTest,
    Job,
    Outcome,
    PairTest,
    Results,
)
from ...module_utils._host.errors import Refusal
from ...module_utils._repair.records import is_open
from ...module_utils._rollout.journal import RUNNING
from .._fleet.burn_in_record import FabricRecord, HostRecord, Omitted, SoakRecord
from .._fleet.host import Host
from .._fleet.variables import BurnInVariables
from .evidence import LoadedPort, SpeedLimits, Trial
from .schedule import Pair, next_pairs
from .targets import FINDERS, NOT_MEANT, PARTNERS, ChipTarget, HcaOptions, PortTarget, with_partners

CHIP_TEST_LIMIT = 600
# With these, a receiver is ended before hccn_tool's own limit of 1600 seconds.
_RANGES = {
    "burn_in_seconds": (1, 500),
    "burn_in_timeout": (1, 900),
    "burn_in_duration": (0, 3 * 86400),
    "burn_in_tolerance": (1, 50),
    "burn_in_floor": (0, 100),
    "burn_in_hca_traffic_class": (0, 255),
}


class Reply(TypedDict, total=False):
    """A host's answer to the survey or to a round. With `busy` or `failure` it takes no further part."""

    busy: str | None
    failure: str
    missing: dict[str, str]
    results: Results
    # What its readings of the round have shown.
    watched: SoakRecord


class CampaignSettings(TypedDict):
    burn_in_tests: list[str]
    burn_in_seconds: int
    burn_in_tolerance: float
    burn_in_floor: float
    burn_in_timeout: int
    burn_in_soft_roce: bool


def check_settings(settings: BurnInVariables) -> None:
    for name, (least, most) in _RANGES.items():
        value = settings.get(name)
        if isinstance(value, bool) or (isinstance(value, (int, float)) and not least <= value <= most):
            raise Refusal(f"{name} is {str(value).removesuffix('.0')}, not a number from {least} to {most}")


@dataclass
class Scan:
    """Ports that can be loaded at the same time."""

    targets: list[PortTarget]
    trials: list[Trial] = field(default_factory=list)
    # The places of those that the tool refuses to test.
    unfit: set[int] = field(default_factory=set)

    @classmethod
    def restored(cls, saved: Any) -> Scan:
        targets = [PortTarget(LoadedPort(*port), *rest) for port, *rest in saved["targets"]]
        return cls(targets, list(starmap(Trial, saved["trials"])), set(saved["unfit"]))

    @property
    def ports(self) -> list[LoadedPort]:
        return [target.port for target in self.targets]


def trial_of(number: int, pair: Pair, outcomes: Sequence[Outcome]) -> Trial:
    """Returns a pair's trial from the outcomes of both ends. An error at one end outranks silence at the other."""
    for state, gbps in ((BROKEN, 0.0), (ERROR, None), (SILENT, 0.0)):
        if notes := [outcome["note"] for outcome in outcomes if outcome["state"] == state]:
            return Trial(number, *pair, gbps, "; ".join(dict.fromkeys(notes)))
    return Trial(number, *pair, round(min(outcome["value"] or 0 for outcome in outcomes), 2))


def _is_suspect(host: Host) -> bool:
    """Returns whether the host is fenced or quarantined, so that its chips must not set the standard for others."""
    return bool(host.fences) or is_open(host.system.get("quarantine"))


class Campaign:
    def __init__(self, settings: CampaignSettings, subjects: Collection[str], named: Collection[str] = ()) -> None:
        self.settings, self.subjects, self._named = settings, set(subjects), set(named)
        self.limits = SpeedLimits(settings["burn_in_tolerance"] / 100, settings["burn_in_floor"] / 100)
        self.records: dict[str, HostRecord] = {}
        self.scans: list[Scan] = []
        self.chips: dict[str, list[ChipTarget]] = defaultdict(list)
        self.chip_outcomes: dict[str, list[Outcome]] = {}
        # The hosts that take no further part, and those of them that are in use or have no consent.
        self.away: set[str] = set()
        self.excused: dict[str, str] = {}
        self.rounds = 0
        # The tests that each host has parts for.
        self.fitting: dict[str, list[str]] = {}
        # Those of them whose tool it lacks.
        self.without_tool: dict[str, list[str]] = {}
        # A soak repeats the burn-in in passes. These are the finished ones with their faults of the fabric, and the
        # seconds for which the running one loads each kind of part.
        self.passes, self.stretch = 0, 0
        self.fabric: list[FabricRecord] = []
        self._targets: list[PortTarget] = []
        # The chips of the other hosts, with which those of the subjects can be compared.
        self._spare_chips: dict[str, list[ChipTarget]] = defaultdict(list)
        self._patience: float = 0
        # The scheduler's name of each host that can be loaded.
        self.nodes: dict[str, str] = {}
        # Of the running round. Without pairs, it tests the chips.
        self._jobs: dict[str, Job] = {}
        self._pairs: list[Pair] = []
        self._turn = 0

    @classmethod
    def restored(cls, saved: Any) -> Campaign:
        """Rebuilds it from the JSON of its attributes."""
        campaign = cls(saved["settings"], saved.pop("subjects"), saved.pop("_named"))
        vars(campaign).update(saved, limits=campaign.limits, away=set(saved["away"]))
        campaign.scans = [Scan.restored(scan) for scan in saved["scans"]]
        campaign._pairs = list(map(tuple, saved["_pairs"]))
        for chips in (campaign.chips, campaign._spare_chips):
            chips.update({name: list(starmap(ChipTarget, own)) for name, own in chips.items()})
        return campaign

    def admit(self, host: Host, traffic_class: int | None, survey: Reply) -> None:
        """Adds a host's parts, or why they are left out. `traffic_class` is its burn_in_hca_traffic_class."""
        name, is_subject = host.name, host.name in self.subjects
        self.records[name] = {"is_subject": is_subject, "ports": [], "chips": [], "left_out": [], "errors": []}
        self.records[name]["is_named"] = name in self._named
        roll = host.system.get("unfinished_roll")
        if roll and roll["state"] == RUNNING:
            survey = {"busy": f"it is in the middle of the roll {roll['id']}"}
        parts, errors = ({}, []) if host.failure else self._parts_of(host, traffic_class)
        self.fitting[name] = [test for test, found in parts.items() if any(item not in NOT_MEANT for item in found)]
        if not self._is_at_hand(name, {"failure": host.failure} if host.failure else survey):
            return
        self.records[name]["errors"] += errors
        # A partner's resets come before its receiver.
        self._patience = max(self._patience, 2 * host.settings["probe_timeout"])
        testable = (test for test, found in parts.items() if not all(isinstance(item, str) for item in found))
        self.without_tool[name] = [test for test in testable if test in survey["missing"]]
        for test, found in parts.items():
            for item in found:
                reason = item if isinstance(item, str) else survey["missing"].get(test)
                if reason:
                    self.leave_out(name, test, reason)
                elif isinstance(item, PortTarget):
                    self._targets.append(item)
                elif isinstance(item, ChipTarget) and is_subject:
                    self.chips[name].append(item)
                elif isinstance(item, ChipTarget) and not _is_suspect(host):
                    self._spare_chips[name].append(item)

    def _parts_of(self, host: Host, traffic_class: int | None) -> tuple[dict[str, list[object]], list[str]]:
        """Returns what each test finds on the host, and the errors of that search."""
        parts: dict[str, list[object]] = {}
        errors = []
        for test in dict.fromkeys(self.settings["burn_in_tests"]):
            try:
                parts[test] = list(FINDERS[test](host, HcaOptions(traffic_class, self.settings["burn_in_soft_roce"])))
            except Refusal as error:
                errors.append(str(error))
        return parts, errors

    def leave_out(self, name: str, test: str, reason: str) -> None:
        entry: Omitted = {"test": test, "reason": reason}
        if entry not in self.records[name]["left_out"]:
            self.records[name]["left_out"].append(entry)

    def _is_at_hand(self, name: str, reply: Reply) -> bool:
        if busy := reply.get("busy"):
            # A host whose own part is over has only lent its ports.
            if not self.passes or name in self.subjects:
                self.excused[name] = busy
                self.leave_out(name, "all", busy)
        elif "failure" in reply:
            self.records[name]["errors"].append(reply["failure"])
        else:
            return True
        self.away.add(name)
        return False

    def begin(self) -> None:
        targets, self._targets = with_partners(self._targets, self.subjects), []
        self.scans = [Scan([it for it in targets if it.turn == turn]) for turn in sorted({it.turn for it in targets})]
        self._choose_references()

    def repeat(self, names: Collection[str], stretch: int) -> None:
        """Begins another pass on these hosts. The others only lend their ports."""
        targets = [it for scan in self.scans for it in scan.targets if it.port.host not in self.away]
        # Another host comes first, so that the pairs change, and the same port does not rest each time.
        self._targets = sorted(targets, key=lambda it: it.port.host == targets[0].port.host)
        self.subjects, self.stretch, self._turn = set(names), stretch, 0
        self.chips = {name: own for name, own in self.chips.items() if name in names}
        self.chip_outcomes, self._spare_chips = {}, {}
        self.begin()

    def _choose_references(self) -> None:
        """Adds a few like hosts for each test of the subjects' chips, and replaces those that have left."""

        def counts(name: str) -> bool:
            return name not in self.away or bool(self.chip_outcomes.get(name))

        wanted = {it.peers for name, own in self.chips.items() if name in self.subjects and counts(name) for it in own}
        for peers in wanted:
            like = (name for name, own in self._spare_chips.items() if any(it.peers == peers for it in own))
            for name in islice(filter(counts, like), PARTNERS):
                self.chips.setdefault(name, [it for it in self._spare_chips[name] if it.peers in wanted])

    def _job(self, name: str, pairs: list[PairTest], chips: list[ChipTest]) -> Job:
        seconds, lease = self.settings["burn_in_seconds"], self.settings["burn_in_timeout"]
        # Most hosts rest in a scan's later rounds, so these stay short.
        if pairs and not self.scans[self._turn].trials:
            seconds = max(seconds, -(-self.stretch // 2))
        limit = CHIP_TEST_LIMIT if chips else seconds + self._patience
        token = f"j{secrets.token_hex(8)}"
        job: Job = {"id": token, "pairs": pairs, "chips": chips, "seconds": seconds, "limit": limit, "lease": lease}
        job["is_watched"], job["repeats_for"] = "soak" in self.records[name], self.stretch if chips else 0
        return job

    def next_round(self, busy_among: Callable[[list[str]], Mapping[str, str]]) -> dict[str, Job]:
        """Returns the next round's jobs by host, or none at the end. `busy_among` asks the scheduler about hosts."""
        while self._plan() and (busy := busy_among(list(self._jobs))):
            for name, work in busy.items():
                self._is_at_hand(name, {"busy": work})
        if self._jobs:
            self.rounds += 1
        return self._jobs

    def _plan(self) -> dict[str, Job]:
        self._choose_references()
        self._pairs = []
        while self._turn < len(self.scans):
            scan = self.scans[self._turn]
            self._pairs = next_pairs(scan.ports, scan.trials, self.limits, self.away, scan.unfit)
            if self._pairs:
                break
            self._turn += 1
        tests: dict[str, list[PairTest]] = defaultdict(list)
        for pair in self._pairs:
            one, other = (scan.targets[place] for place in pair)
            for own, partner in ((one, other), (other, one)):
                tests[own.port.host].append(
                    {"own": own.endpoint, "partner": partner.endpoint, "receives_first": own is one}
                )
        self._jobs = {name: self._job(name, own, []) for name, own in tests.items()} or {
            name: self._job(name, [], [target.test for target in own])
            for name, own in self.chips.items()
            if name not in self.away and name not in self.chip_outcomes
        }
        return self._jobs

    def take(self, replies: Mapping[str, Reply]) -> None:
        """Records the hosts' answers to the running round."""
        outcomes = {}
        for name, job in self._jobs.items():
            reply = replies.get(name) or {"failure": "it has left the play"}
            if self._is_at_hand(name, reply):
                results, errors = reply["results"], self.records[name]["errors"]
                errors += [error for error in results["errors"] if error not in errors]
                if job["chips"]:
                    self.chip_outcomes[name] = results["outcomes"]
                if self._is_at_hand(name, {"busy": results.get("busy")}):
                    outcomes[name] = iter(results["outcomes"])
        if self._pairs:
            self._take_pairs(self.scans[self._turn], outcomes)

    def _take_pairs(self, scan: Scan, outcomes: Mapping[str, Iterator[Outcome]]) -> None:
        """Records a trial for each pair whose two ports have both taken part."""
        number = 1 + (scan.trials[-1].round if scan.trials else 0)
        for pair in self._pairs:
            own = []
            for place in pair:
                target = scan.targets[place]
                outcome = next(outcomes[target.port.host]) if target.port.host in outcomes else None
                if outcome and outcome["state"] == UNFIT:
                    scan.unfit.add(place)
                    self.leave_out(target.port.host, target.endpoint["test"], outcome["note"])
                elif outcome:
                    own.append(outcome)
            if len(own) == len(pair):
                scan.trials.append(trial_of(number, pair, own))
