"""gate_history, gate_log and gate.prom through the playbook, with the real promtool."""

import json
import subprocess

import yaml

from plugins.plugin_utils._incidents.ledger import Ledger
from plugins.plugin_utils._report.metrics import metrics_text
from tests.integration.outputs import failed, succeeded
from tests.lab.programs import PROMTOOL
from tests.support import PROJECT, build_report, evidence, findings

ALERTS = PROJECT / "examples/prometheus/alerts.yml"
COUNTER = "/sys/class/infiniband/mlx5_0/ports/1/counters/symbol_error"


def promtool(*arguments, text=None):
    result = subprocess.run(
        [PROMTOOL, *arguments], input=text, capture_output=True, text=True, timeout=120, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr


def samples(text):
    promtool("check", "metrics", text=text)
    return {line.split()[0]: int(line.split()[1]) for line in text.splitlines() if not line.startswith("#")}


def samples_of(report, **entry):
    def known(name, verdict):
        found = [(it["rule"], it["severity"]) for it in report["findings"] if name in it["hosts"]]
        return {"time": report["created"], "findings": found or [("probe-error", verdict)] * (verdict != "pass")}

    ledger = Ledger({name: {"verdict": known(name, verdict), **entry} for name, verdict in report["hosts"].items()})
    return samples(metrics_text(report, ledger, report["hosts"], 1))


def test_each_gate_remembers_the_last_and_leaves_its_metrics(fleet_of):
    fleet = fleet_of({"n01": {"hcas": 1}}, all={"gate_history": "history"})
    metrics = fleet.folder / "npufleet-report/gate.prom"
    succeeded(fleet.play("gate", "-e", "gate_baseline=absent"))
    assert findings(fleet.report)["baseline-missing"] == "warn"
    (record,) = (fleet.folder / "history").glob("gate-*")

    fleet["n01"].write(COUNTER, 5000)
    (fleet.folder / "job.log").write_text("n01: error code is 507054 with the token hunter2\n")
    result = succeeded(fleet.play("gate", "--check", "-vvv", "-e", "gate_log=job.log"))
    assert ("5000 more" in evidence(fleet.report, "rdma-counters"), list(record.parent.glob("gate-*"))) == (
        True,
        [record],
    )
    assert ("rdma-counters on n01" in result.stdout, "hunter2" in result.stdout) == (True, False)
    found = samples(metrics.read_text())
    warned = found['npufleet_gate_affected_hosts{rule="rdma-counters",severity="warn"}']
    assert (found["npufleet_gate_passed"], warned) == (1, 1)

    result = failed(fleet.play("gate", "-e", "gate_log=absent.log"), "gate_log: there is no file")
    found = samples(metrics.read_text())
    assert (found["npufleet_gate_passed"], found["npufleet_gate_finished"], "Probe" in result.stdout) == (0, 0, False)


def test_each_alert_fires_on_its_own_case_alone(tmp_path):
    def case(alert=None, hours=3, entry=(), **changes):
        report = {**build_report([]), "created": "1970-01-01T00:00:00+00:00", "findings": []}
        report.update({"verdict": "pass", "hosts": {"n01": "pass"}, **changes})
        found = {} if alert == "GateAbsent" else samples_of(report, **dict(entry))
        firing = [{"labels": f'{{alertname="Npufleet{alert}"}}', "value": 1}] if alert else []
        expression = 'count by (alertname) (ALERTS{alertstate="firing"})'
        return {
            "interval": "5m",
            "input_series": [{"series": name, "values": f"{value}+0x{hours * 12}"} for name, value in found.items()],
            "promql_expr_test": [{"expr": expression, "eval_time": f"{hours}h", "exp_samples": firing}],
        }

    def warning(rule):
        return [{"rule": rule, "severity": "warn", "hosts": ["n01"]}]

    def whole(rule):
        return [{"rule": rule, "severity": "fail", "hosts": []}]

    cases = [
        case(hours=25),
        case("GateStopped", hours=27),
        case("NewFault", verdict="fail", hosts={"n01": "fail"}),
        case(verdict="fail", hosts={"n01": "fail"}, entry={"hold": {"state": "out"}}),
        case("TicketsOpen", verdict="fail", hosts={"n01": "fail"}, entry={"hold": {"state": "ticket"}}),
        case("BreakerTripped", entry={"breaker": {"id": "b1"}}),
        case("GateFailed", verdict="fail", findings=whole("partial-fleet")),
        case(hours=1, verdict="fail", hosts={}, findings=whole("no-hosts")),
        case("GateUnfinished", verdict="fail", hosts={}),
        case("GateAbsent"),
        case("NewFault", hosts={"n01": "pass", "n02": "unknown"}),
        case("PartsWearing", findings=warning("part-worsening")),
        case("HistoryUnusable", findings=warning("history-unusable")),
    ]
    (group,) = yaml.safe_load(ALERTS.read_text())["groups"]
    assert [rule["alert"] for rule in group["rules"] if rule["alert"] not in json.dumps(cases)] == []
    tests = {"rule_files": [str(ALERTS)], "evaluation_interval": "5m", "tests": cases}
    (tmp_path / "cases.yml").write_text(yaml.safe_dump(tests))
    promtool("check", "rules", "--lint-fatal", ALERTS)
    promtool("test", "rules", tmp_path / "cases.yml")


def test_the_labels_grow_with_neither_the_fleet_nor_the_sites_checks():
    def series(count):
        found = [{"rule": f'site-"{number}', "severity": "fail", "hosts": [f"n{number}"]} for number in range(count)]
        hosts = {f"n{number}": "fail" for number in range(count)}
        return samples_of({**build_report([]), "hosts": hosts, "findings": found, "left_out": found})

    assert series(1).keys() == series(500).keys()
    assert series(500)['npufleet_gate_affected_hosts{rule="site",severity="fail"}'] == 500
