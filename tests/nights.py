"""A fleet of like hosts that is gated night after night, with a real history and real reports."""

import json
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from plugins.plugin_utils._fleet.host import Host
from plugins.plugin_utils._incidents import ledger
from plugins.plugin_utils._incidents.opening import bare_cause
from plugins.plugin_utils._report import inputs, page
from plugins.plugin_utils._report.document import Assessment, GateRun
from plugins.plugin_utils._steps import reports
from tests.lab.host import LabHost
from tests.support import probe

START = datetime(2027, 1, 15, 2, tzinfo=UTC)
# The hosts are copies, whose addresses would clash.
RULES = "npu-health,link-down,link-fec,npu-link-errors,rdma-counters,part-worsening,npu-fenced,npu-not-in-driver"


@cache
def _model():
    with TemporaryDirectory() as folder:
        built = LabHost.build(Path(folder, "n"), product="A2", cards=[0, 1], addressed=True, hcas=1)
        host = probe(built, gate_rules=RULES, probe_health=True)
    return json.dumps(host.record()), host.settings


def page_text(report, hosts):
    return page.text_of(report, page.figures_of(report, hosts, (), None), "")


class Nights:
    def __init__(self, folder, count=2, start=START):
        self.folder, self.history, self.start = folder, folder / "history", start
        self.names, self.fences = [f"n{number:03}" for number in range(1, count + 1)], {}

    def _host(self, name, time, variables, off=False, down=(), alarm=None, gone=None, **values):
        if off:
            return Host(name, failure="unreachable", read_at=time)
        host = Host.from_record(name, json.loads(_model()[0]), {**_model()[1], **variables})
        host.read_at, host.system["fences"], number = time, self.fences.get(name, []), int(name[1:])
        for key, chip in enumerate(host.npu["devices"]):
            chip["serial"] = f"{values.get('board', 'B')}{number}-{key}"
            chip["port"]["lldp"].update(system=f"leaf-{number // 16 * 2 + key}", port=f"400GE1/0/{number % 16}")
            chip["port"].update({"link": "DOWN", "lldp": None} if key in down else {})
            chip.update({"health": "Alarm", "error_codes": ["8C03A000"]} if key == alarm else {})
        host.npu["devices"][0]["counters"]["hccs_errors"] = values.get("hccs_errors", 0)
        host.npu["devices"][0]["port"]["fec"] = values.get("fec", "rs")
        host.rdma["devices"][0]["ports"][0]["counters"]["packet_seq_err"] = values.get("resent", 0)
        host.npu["devices"] = [chip for chip in host.npu["devices"] if chip["physical_id"] != gone]
        return host

    def gate(self, hours, faults=None, only=None, now=None, is_check=False, **variables):
        """`faults` has the arguments of `_host`, by host."""
        self.time = self.start + timedelta(hours=hours)
        faults, now = faults or {}, now or self.time
        self.hosts = [self._host(name, self.time, variables, **faults.get(name, {})) for name in only or self.names]
        history = inputs.add_history(self.hosts, self.history, now, 30)
        with ledger.changing(self.history, is_check) as remembered:
            run = GateRun(now=now, inventory=self.names, ledger=remembered)
            assessment = Assessment(self.hosts, run)
            known = assessment.remember(history.start)
        if not is_check:
            history.add()
        report = assessment.report()
        reports.write(str(self.folder), report, self.hosts, run, known, self.history)
        return report

    def hold(self, name, rule, words="It is sick"):
        record = {"state": "out", "since": self.time.isoformat(), "journal": [], "earlier": []}
        with ledger.changing(self.history, False) as remembered:
            remembered.keep_hold(name, {**record, "causes": [bare_cause(rule, words)]}, False)

    def fence(self, name, key):
        fence = {"physical_id": key, "serial": None, "rules": ["npu-health"], "reason": "npu-health: It is sick"}
        self.fences[name] = [{**fence, "since": self.time.isoformat(), "incidents": []}]
