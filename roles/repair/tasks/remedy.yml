---
- name: Check the fleet's device network plan  # noqa: run-once[task]
  npufleet.ascend.hccn_plan:
    hosts: "{{ ansible_play_batch }}"
    drains: true
    by_roles: true
  run_once: true
  when: __repair_due.converges

- name: Wait until the NPUs are idle, and apply the remedy
  npufleet.ascend._repair_host:
    step: remedy
  register: __repair_done
  ignore_errors: true
  when: inventory_hostname in __repair_due.repairing

- name: Burn in the hosts that have passed
  ansible.builtin.include_role:
    name: npufleet.ascend.burn_in
    tasks_from: load.yml
  vars:
    burn_in_hosts: "{{ __repair_due.testing }}"
  when: __repair_due.testing | length > 0

- name: Gate and act again
  ansible.builtin.include_tasks: round.yml
