---
__gate_is_offline: "{{ __gate_run.settings.gate_snapshots | default([]) | length > 0 }}"
__gate_pings: "{{ probe_node.settings.gate_ping | default(false) }}"
__gate_tasks: "{{ probe_node.settings.gate_tasks | default('', true) }}"
__gate_has_checks: "{{ __gate_tasks | length > 0 or gate_checks is defined }}"
__gate_is_in_tower: "{{ awx_job_id is defined or tower_job_id is defined }}"
__gate_ping_file: "{{ __gate_ping_plan.folder }}/{{ inventory_hostname | hash('sha256') }}"
__gate_own_pings: "{{ lookup('ansible.builtin.file', __gate_ping_file) | from_json }}"
__gate_artifact:
  verdict: "{{ gate_result.verdict }}"
  counts: "{{ gate_result.counts }}"
  failed_hosts: "{{ gate_result.blocked }}"
  good_hosts: "{{ gate_result.good_hosts }}"
  summary: "{{ gate_result.summary }}"
