"""A fleet of four in memory. The product's own pure code gates and repairs it, and this plays hosts and scheduler."""

import copy
import fnmatch
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from plugins.plugin_utils._diagnosis.record import Recorder
from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._incidents.ledger import Ledger
from plugins.plugin_utils._incidents.review import Closing
from plugins.plugin_utils._repair.run import RepairRun
from plugins.plugin_utils._repair.subject import subjects
from plugins.plugin_utils._report.document import Assessment, GateRun
from plugins.plugin_utils._report.metrics import metrics_text
from plugins.plugin_utils._rollout.drains.scheduler import Node, Scheduler
from tests.lab.host import LabHost
from tests.support import EverySetting, probe, settings_from

NAMES = ("n01", "n02", "n03", "n04")
# Each fault is on NPU 1, and this rule finds it. A clash is with n04.
RULE_OF = {
    "code": "npu-health",
    "link": "link-down",
    "clash": "hccn-duplicate-address",
    "mtu": "peer-mtu",
    "slow": "burn-in-chip",
}


class Killed(BaseException):
    pass


def diagnosis_of(name, kind, failed_at, attempt="a1", **party):
    """The fields that the ledger takes from a diagnosis with one culprit."""
    culprit = {"host": name, "device": 1, "rank": 37, "hca": None, "cause": "lost", "why": "it fell silent", **party}
    return {"class": kind, "culprits": [culprit], "attempt": {"id": attempt, "failed_at": failed_at.isoformat()}}


@cache
def _model(name, health):
    with TemporaryDirectory() as folder:
        host = LabHost.build(Path(folder, name), product="A2", cards=[0, 1], addressed=True)
        return probe(host, probe_health=health).record()["facts"]


@cache
def _facts(name, health, faults, board):
    """Beside the faults that a rule finds: `gone` takes the chip off the bus, and `dark` takes every link down."""
    facts = copy.deepcopy(_model(name, health))
    npu = facts["npufleet_npu"]
    chip = npu["devices"][1]
    chip.update({"serial": f"{name}-{board}"} if health else {})
    if "code" in faults:
        chip.update(health="Warning", error_codes=["80E01801"])
    if "clash" in faults:
        address = _model("n04", health)["npufleet_npu"]["devices"][1]["port"]["address"]
        npu["hccn_conf"]["text"] = npu["hccn_conf"]["text"].replace(chip["port"]["address"], address)
        chip["port"]["address"] = address
    for one in npu["devices"]:
        one["port"]["mtu"] -= 1000 * ("mtu" in faults)
        one["port"]["link"] = "DOWN" if "dark" in faults or ("link" in faults and one is chip) else "UP"
    if "gone" in faults:
        del npu["devices"][1], npu["pci"][1]
        npu["hccn_conf"]["text"] = None
    return facts


@cache
def _settings(variables):
    defaults = {"rollout_drain": "slurm", "rollout_drain_timeout": 0, "cdi_state": "absent"}
    return settings_from({**defaults, **json.loads(variables)}, EverySetting)


class World(Scheduler):
    knows_nodes = hands_out_chips = True

    def __init__(self):
        self.now, self.ledger, self.inventory, self.variables = datetime(2027, 1, 10, tzinfo=UTC), {}, NAMES, {}
        self.faults, self.boards = {name: set() for name in NAMES}, dict.fromkeys(NAMES, 0)
        self.disks, self.gres = {name: {} for name in NAMES}, dict.fromkeys(NAMES, 2)
        self.off, self.out, self.reasons, self.steps_left = set(), set(), {}, -1
        # How long before its gate a host is probed.
        self.delay, self.run = timedelta(), None

    def step(self):
        self.steps_left -= 1
        if self.steps_left == -1:
            raise Killed

    def nodes(self):
        held = self.reasons.__contains__
        return {
            name: Node(name, not held(name), held(name), held(name), "", self.reasons.get(name, ""), self.gres[name])
            for name in NAMES
        }

    def hold(self, reasons, is_failure):
        self.out.update(reasons)
        self.reasons.update(reasons if self.knows_nodes else {})

    def release(self, names):
        self.out.difference_update(names)
        self.reasons = {name: reason for name, reason in self.reasons.items() if name not in names}

    def is_out(self, name):
        return name in self.out

    def fenced(self, name):
        return [fence["physical_id"] for fence in self.disks[name].get("fences", ())]

    def _host(self, name, settings):
        if name in self.off:
            return Host(name, failure="unreachable", read_at=self.now)
        facts = _facts(name, settings["probe_health"], frozenset(self.faults[name]), self.boards[name])
        facts = {**facts, "npufleet_host": {**facts["npufleet_host"], **copy.deepcopy(self.disks[name])}}
        return replace(
            Host.from_record(name, {"facts": facts}, settings), read_at=self.now, asked_at=self.now - self.delay
        )

    def _load(self, hosts, loaded, settings):
        """A slow host has only slow chips, so it looks sound beside itself."""
        tested = [host for host in hosts if host.name in loaded and not host.failure]
        speeds = {host.name: 50 if "slow" in self.faults[host.name] else 100 for host in tested}
        for host in tested:
            others = [other.name for other in tested if other is not host]
            value, usual = speeds[host.name], max(speeds.values())
            is_slow = value < usual * (1 - 2 * settings["burn_in_tolerance"] / 100)
            chip = {"test": "compute", "value": value, "peers_value": usual, "note": "", "peer_hosts": others}
            chips = [{**chip, "device": key, "verdict": "slow" if is_slow and key else "good"} for key in host.chips]
            chips *= "chips" in settings["burn_in_tests"]
            host.burn_in = {"is_subject": True, "ports": [], "chips": chips, "left_out": [], "errors": []}
        sizes = {"seconds": "seconds", "tolerance_percent": "tolerance", "floor_percent": "floor"}
        record = {key: settings[f"burn_in_{name}"] for key, name in sizes.items()}
        return {**record, "hosts": {host.name: host.burn_in for host in tested}, "fabric": []} if tested else None

    def gate(self, only=NAMES, loaded=(), **extra):
        """`extra` are the extra variables, and `loaded` the hosts of a burn-in."""
        self.now += timedelta(minutes=1)
        self.settings = settings = _settings(json.dumps({**self.variables, **extra}, sort_keys=True))
        self.hosts = [self._host(name, settings) for name in self.inventory if name in only]
        ledger, closing = Ledger(self.ledger), Closing(settings["gate_close"], settings["gate_close_reason"] or "")
        run = GateRun(now=self.now, inventory=self.inventory, ledger=ledger, closing=closing, extra_variables=extra)
        self.assessment = Assessment(self.hosts, replace(run, burn_in=self._load(self.hosts, loaded, settings)))
        known = self.assessment.remember(self.now - timedelta(days=30))
        self.ledger, self.report = json.loads(json.dumps(ledger.hosts)), self.assessment.report()
        lines = metrics_text(self.report, ledger, known).splitlines()
        self.metrics = dict(line.split() for line in lines if line[0] != "#")
        return self.report

    def diagnose(self, name, kind, failed_at=None, **more):
        self.now += timedelta(minutes=1)
        found = diagnosis_of(name, kind, failed_at or self.now, **more)
        host = self._host(name, _settings(json.dumps(self.variables, sort_keys=True)))
        with TemporaryDirectory() as no_records:
            recorder = Recorder(Ledger(self.ledger), Path(no_records), found["attempt"], kind, None, self.now)
            return recorder.keep(host, found["culprits"][0])

    def play(self, mode, only=NAMES, loaded=(), **extra):
        """Takes the steps of roles/repair/tasks/round.yml, and returns each host's last order."""
        self.run = None
        while self._round(mode, only, loaded, extra):
            loaded = only if self.run.is_loaded else ()
        return self.run.orders

    def _round(self, mode, only, loaded, extra):
        self.gate(only, loaded, **extra)
        self.step()
        run = self.run = self.run or RepairRun(
            mode, self.settings, [name for it in self.settings["repair_hosts"] for name in fnmatch.filter(NAMES, it)]
        )
        judged = {host.name: host for host in self.hosts}
        hosts = [judged.get(name) or Host(name, failure="outside") for name in self.inventory]
        charges, ledger = json.loads(json.dumps(self.assessment.charges())), Ledger(self.ledger)
        # Only a node's reason needs it, and it is a third of a gate's time.
        coverage = self.assessment.coverage() if any(name in self.reasons for name in judged) else []
        fleet = subjects(hosts, dict.fromkeys(self.inventory, self.settings), charges, coverage, ledger, extra)
        for one in fleet:
            name = one.host.name
            one.host.settings = one.host.settings or self.settings
            one.node, one.is_named = self.nodes()[name], name in run.named
            one.is_proven = name in loaded and not one.causes
        run.plan(fleet, judged, self, self.now.isoformat())
        run.hold(self)
        # Without a scheduler, the record alone is the hold.
        step = self.step if self.knows_nodes else lambda: None
        step()
        for name in (name for name in run.active if name not in self.off):
            written = {"quarantine": run.orders[name].record, "fences": run.orders[name].fences}
            self.disks[name].update({key: value for key, value in written.items() if value is not None})
        step()
        run.remember(ledger, (), self)
        step()
        run.act(self)
        for name in run.in_state("repairing"):
            self._reset(name, run.orders[name])
        return run.in_state("repairing", "testing")

    def _reset(self, name, order):
        """It cures the first board, and no other."""
        journal = [*order.record["journal"], {**order.attempt, "outcome": "done"}]
        self.disks[name]["quarantine"] = {**order.record, "journal": journal}
        self.faults[name] -= set() if self.boards[name] else {"code"}
