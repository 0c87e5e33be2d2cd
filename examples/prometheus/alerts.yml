---
# For a gate that runs every night and takes less than two hours. See docs/metrics.md.
groups:
  - name: npufleet-gate
    rules:
      - alert: NpufleetGateFailed
        expr: npufleet_gate_passed == 0 and npufleet_gate_finished == 1
        labels:
          severity: critical
        annotations:
          summary: The fleet did not pass the gate. Read gate.html on {{ $labels.instance }}.

      - alert: NpufleetGateStopped
        expr: time() - npufleet_gate_oldest_verdict_timestamp_seconds > 26 * 3600
        labels:
          severity: critical
        annotations:
          summary: The gate has not seen the whole fleet for 26 hours. Check its schedule.

      # Each run first writes a failing report, which stays if the run dies.
      - alert: NpufleetGateUnfinished
        expr: npufleet_gate_finished == 0
        for: 2h
        labels:
          severity: critical
        annotations:
          summary: A run began and gave no verdict. Read its output.

      - alert: NpufleetGateAbsent
        expr: absent(npufleet_gate_last_run_timestamp_seconds)
        for: 1h
        labels:
          severity: critical
        annotations:
          summary: Prometheus sees no gate.prom. Check node_exporter and its textfile folder.

      - alert: NpufleetHostsBlocked
        expr: sum without (verdict) (npufleet_gate_hosts{verdict!="pass"}) > 0 and npufleet_gate_passed == 1
        labels:
          severity: warning
        annotations:
          summary: The fleet passed, but the gate blocks {{ $value }} of its hosts.

      - alert: NpufleetPartsWearing
        expr: npufleet_gate_affected_hosts{rule=~"npu-repeat|part-worsening", severity="warn"} > 0
        labels:
          severity: warning
        annotations:
          summary: The rule {{ $labels.rule }} warns of {{ $value }} of the hosts. Plan their repair.

      - alert: NpufleetHistoryUnusable
        expr: npufleet_gate_findings{rule="history-unusable"} > 0
        labels:
          severity: warning
        annotations:
          summary: The gate cannot read or write its history, so it may forget faults.
