---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: rollout_plan

- name: Plan a roll
  hosts: "{{ npufleet_hosts | default('all', true) }}"
  gather_facts: false
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('rollout_plan' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Plan
          ansible.builtin.import_role: {name: npufleet.ascend.rollout, tasks_from: plan.yml}
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: End the run
  ansible.builtin.import_playbook: _end.yml
  vars: {__npufleet_playbook: rollout_plan}
