---
# For a scheduler whose module drains one node at a time. That module's requests may have no deadline of their own.
- name: Evict the pods, within their disruption budgets
  npufleet.ascend._host: {step: turn.evict}
  delegate_to: localhost
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  timeout: "{{ __rollout_file.timeout + 300 }}"
