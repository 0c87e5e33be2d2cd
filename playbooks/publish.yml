---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: publish

- name: Publish the fleet to its schedulers
  hosts: "{{ npufleet_hosts | default('all', true) }}"
  gather_facts: false
  vars:
    __npufleet_playbook: publish
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('publish' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Check the topology's variables before any probe
          ansible.builtin.import_role: {name: npufleet.ascend.topology, tasks_from: preflight.yml}

        - name: Gate, for each host's verdict
          ansible.builtin.import_role:
            name: npufleet.ascend.gate
            rolespec_validate: false
          vars:
            gate_enforce: false
            gate_snapshots: []
            __gate_needs_hosts: true

        - name: Discover the topology
          ansible.builtin.import_role: {name: npufleet.ascend.topology, tasks_from: graph.yml}

        - name: Write to the schedulers, and sum up even if that fails
          block:
            - name: Label the Nodes
              ansible.builtin.import_role: {name: npufleet.ascend.node_labels, tasks_from: apply.yml}

            - name: Install the topology
              ansible.builtin.import_role: {name: npufleet.ascend.topology, tasks_from: install.yml}

            - name: Require that no pass is stale  # noqa: run-once[task]
              npufleet.ascend._fleet: {step: labels.require_fresh}
              run_once: true
          always:
            - name: Say what has changed  # noqa: run-once[task]
              npufleet.ascend._fleet: {step: changes.summary, subject: Kubernetes and Slurm}
              run_once: true
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: End the run
  ansible.builtin.import_playbook: _end.yml
  vars: {__npufleet_playbook: publish}
