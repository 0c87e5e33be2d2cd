---
- name: Evict the pods, within their disruption budgets
  npufleet.ascend.roll_wave:
    step: drain
    hosts: ["{{ inventory_hostname }}"]
  delegate_to: localhost
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  # k8s_drain's requests have no deadline of their own.
  timeout: "{{ __rollout_settings.rollout_drain_timeout | int + 300 }}"
  register: __rollout_step

- name: Stop the hosts that failed in it
  ansible.builtin.import_tasks: ../stop_failed.yml
