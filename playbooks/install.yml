---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: install

- name: Give new hosts their first driver and firmware
  hosts: "{{ npufleet_hosts | default('all', true) }}"
  gather_facts: false
  vars:
    probe_use_targets: true
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('install' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Check the gate's variables before any change
          ansible.builtin.import_role: {name: npufleet.ascend.gate, tasks_from: preflight.yml}
          vars:
            gate_snapshots: []
            __gate_needs_hosts: true

        - name: Check the installation's variables  # noqa: run-once[task]
          npufleet.ascend._fleet: {step: install.check}
          run_once: true

        - name: Probe
          ansible.builtin.import_role: {name: npufleet.ascend.probe, tasks_from: attempt.yml}

        - name: Find the new hosts, and stage their packages
          npufleet.ascend._host: {step: install.stage}
          register: __npufleet_install

        - name: Install the packages
          npufleet.ascend._host: {step: install.packages}
          when: __npufleet_install.is_new

        - name: Hand the new hosts to the next play
          ansible.builtin.group_by:
            key: __npufleet_installed
          changed_when: false
          when: __npufleet_install.can_converge
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: Stop if the run has failed
  ansible.builtin.import_playbook: _stop.yml
  vars: {__npufleet_playbook: install}

- name: Converge the new hosts
  hosts: "{{ groups['__npufleet_installed'] | default('!all') }}"
  gather_facts: false
  vars:
    probe_use_targets: true
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('install' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Converge
          ansible.builtin.import_role:
            name: npufleet.ascend.converge
            rolespec_validate: false

        - name: Remove the mark from the hosts that are finished
          npufleet.ascend._host: {step: install.finish}
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: Stop if the run has failed
  ansible.builtin.import_playbook: _stop.yml
  vars: {__npufleet_playbook: install}

- name: Gate all hosts
  hosts: "{{ '!all' if ansible_check_mode else npufleet_hosts | default('all', true) }}"
  gather_facts: false
  vars:
    probe_use_targets: true
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('install' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Say what has changed  # noqa: run-once[task]
          npufleet.ascend._fleet: {step: changes.summary, subject: the fleet}
          run_once: true

        - name: Gate
          ansible.builtin.import_role:
            name: npufleet.ascend.gate
            rolespec_validate: false
          vars:
            gate_snapshots: []
            __npufleet_playbook: install
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: End the run
  ansible.builtin.import_playbook: _end.yml
  vars: {__npufleet_playbook: install}
