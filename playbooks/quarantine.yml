---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: quarantine

- name: Take sick hosts and chips out
  hosts: "{{ npufleet_hosts | default('all', true) }}"
  gather_facts: false
  vars:
    __npufleet_playbook: quarantine
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('quarantine' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Quarantine
          ansible.builtin.import_role:
            name: npufleet.ascend.repair
            tasks_from: quarantine.yml
            # Its first tasks check the same spec, and take values as surveys give them.
            rolespec_validate: false
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: End the run
  ansible.builtin.import_playbook: _end.yml
  vars: {__npufleet_playbook: quarantine}
