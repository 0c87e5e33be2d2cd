---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: install
    __npufleet_reports: "{{ not ansible_check_mode }}"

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
          ansible.builtin.import_role:
            name: npufleet.ascend.gate
            tasks_from: preflight.yml
          vars:
            gate_snapshots: []
            __gate_needs_hosts: true

        - name: Check the installation's variables  # noqa: run-once[task]
          npufleet.ascend._preflight:
            roles: [driver, rollout]
            own: [driver_allow_reboot, npufleet_converge_roles]
          run_once: true

        - name: Probe
          ansible.builtin.import_role:
            name: npufleet.ascend.probe
            tasks_from: attempt.yml

        - name: Find the new hosts, and check what the installer needs
          npufleet.ascend._install_plan:
          register: __npufleet_install

        - name: Install
          when: __npufleet_install.left_alone is falsy
          vars:
            __npufleet_packages: "{{ rollout_targets | npufleet.ascend.roll_packages(probe_node.facts.npufleet_npu.generation) }}"
            __driver_for_roll: "{{ __npufleet_packages | combine({'allow_reboot': driver_allow_reboot}) }}"
          block:
            - name: Stage
              ansible.builtin.import_role:
                name: npufleet.ascend.driver
                tasks_from: stage.yml

            - name: Mark the host, so that a later run can finish it
              npufleet.ascend.host_files:
                root: "{{ probe_node.settings.npufleet_root }}"
                files: [{path: "{{ __npufleet_install.mark }}", content: "The playbook install has yet to converge this host.\n"}]
              when: not ansible_check_mode

            - name: Apply
              ansible.builtin.import_role:
                name: npufleet.ascend.driver
                tasks_from: apply.yml

            # Check mode has installed no driver, without which nothing can be planned.
            - name: Hand the new hosts to the next play
              ansible.builtin.group_by:
                key: __npufleet_installed
              changed_when: false
              when: not (ansible_check_mode and __npufleet_install.needs_packages)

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
          npufleet.ascend.host_files:
            root: "{{ probe_node.settings.npufleet_root }}"
            files: [{path: "{{ __npufleet_install.mark }}", state: absent}]
          when: "'facts' in probe_node and __gate_converge_failures | length == 0"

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
          npufleet.ascend._changes:
            subject: the fleet
            on_hosts: [__driver_installed, __converge_applied]
          run_once: true

        - name: Gate
          ansible.builtin.import_role:
            name: npufleet.ascend.gate
            rolespec_validate: false
          vars:
            gate_snapshots: []
