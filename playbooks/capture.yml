---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: capture

- name: Capture what the probes read
  hosts: "{{ npufleet_hosts | default('all', true) }}"
  gather_facts: false
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('capture' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Capture the host
          npufleet.ascend.host_capture:
            dest: "{{ npufleet_report_dir | default('npufleet-report', true) }}"
            names: ["{{ ansible_host | default(inventory_hostname) }}"]
          register: __capture

        - name: Say where it is
          ansible.builtin.debug:
            msg: "{{ __capture.path }}: read it before you share it"
