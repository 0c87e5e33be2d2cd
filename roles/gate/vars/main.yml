---
__gate_report_dir: "{{ npufleet_report_dir | default('npufleet-report', true) }}"
