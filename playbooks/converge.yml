---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_reports: "{{ not ansible_check_mode }}"

- name: Converge the fleet
  hosts: "{{ npufleet_hosts | default('all') }}"
  gather_facts: false
  tasks:
    - name: Converge
      ansible.builtin.import_role:
        name: npufleet.ascend.converge
        # A check of every host's variables is a task for each, and the role checks its only one itself.
        rolespec_validate: false

    - name: Gate the result
      ansible.builtin.import_role:
        name: npufleet.ascend.gate
        tasks_from: judge.yml
      vars:
        gate_snapshots: []
      when: not ansible_check_mode

    - name: Check and write the jobs' ranktables
      ansible.builtin.import_role:
        name: npufleet.ascend.ranktable
        tasks_from: jobs.yml
      when: "'ranktable' in npufleet_converge_roles | default('ranktable')"
