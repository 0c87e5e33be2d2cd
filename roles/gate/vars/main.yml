---
__gate_is_offline: "{{ gate_snapshots | length > 0 }}"
__gate_has_checks: "{{ gate_tasks | default('') | length > 0 or gate_checks is defined }}"
__gate_report_dir: "{{ npufleet_report_dir | default('npufleet-report', true) }}"
__gate_ping_file: "{{ __gate_ping_plan.folder }}/{{ inventory_hostname | hash('sha256') }}"
__gate_own_pings: "{{ lookup('ansible.builtin.file', __gate_ping_file) | from_json }}"
__gate_artifact:
  verdict: "{{ gate_result.verdict }}"
  counts: "{{ gate_result.counts }}"
  failed_hosts: "{{ gate_result.blocked }}"
  good_hosts: "{{ gate_result.good_hosts }}"
  summary: "{{ gate_result.summary }}"
