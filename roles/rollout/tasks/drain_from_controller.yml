---
# For a scheduler whose module drains one node at a time. That module's requests may have no deadline of their own.
- name: Evict the pods, within their disruption budgets
  npufleet.ascend.roll_wave:
    step: drain
    hosts: ["{{ inventory_hostname }}"]
  delegate_to: localhost
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  timeout: "{{ __rollout_settings.rollout_drain_timeout | int + 300 }}"
  register: __rollout_drained
  failed_when: __rollout_drained is failed or __rollout_drained.failures | length > 0
