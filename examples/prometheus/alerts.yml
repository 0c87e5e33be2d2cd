---
# For a gate that runs every night and takes less than two hours. See docs/metrics.md.
groups:
  - name: npufleet-gate
    rules:
      # Alertmanager knows an alert by its labels. The label `since` makes each further fault of a rule a new alert.
      # A finding that opens no incident has no start, so the number of its hosts serves for that.
      - alert: NpufleetNewFault
        expr: >-
          count_values without () ("since", npufleet_gate_newest_fault_timestamp_seconds)
          or count_values without () ("hosts", npufleet_gate_new_fault_hosts unless npufleet_gate_newest_fault_timestamp_seconds)
        labels:
          severity: critical
        annotations:
          summary: The rule {{ $labels.rule }} blocks a host that is still in service. Read gate.html on {{ $labels.instance }}.

      - alert: NpufleetBreakerTripped
        expr: npufleet_gate_breaker_tripped == 1
        labels:
          severity: critical
        annotations:
          summary: The breaker has tripped, so no sick host is taken out. Read repair.json on {{ $labels.instance }}.

      # A finding without hosts is about the whole run.
      - alert: NpufleetGateFailed
        expr: npufleet_gate_affected_hosts{severity="fail"} == 0 and ignoring (rule, severity) npufleet_gate_finished == 1
        labels:
          severity: critical
        annotations:
          summary: The gate has failed as a whole, with {{ $labels.rule }}. Read gate.html on {{ $labels.instance }}.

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

      - alert: NpufleetTicketsOpen
        expr: npufleet_gate_tickets > 0
        labels:
          severity: warning
        annotations:
          summary: A technician is needed for {{ $value }} of the hosts.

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
