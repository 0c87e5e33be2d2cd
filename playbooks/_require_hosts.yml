---
# Ansible exits with 0 when a play matches no host, which must never pass for success.
- name: Require hosts
  hosts: "{{ 'all,localhost' if groups['all'] or ansible_limit is undefined else undef(hint='The inventory is empty') }}"
  # Ansible's own steps cost time for each host of a batch, and one host is enough.
  serial: 1
  gather_facts: false
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ (__npufleet_playbook | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Report a failure until this run has its own outcome  # noqa: run-once[task]
          npufleet.ascend._fleet: {step: playbook.start, playbook: "{{ __npufleet_playbook }}"}
          run_once: true

        - name: Stop if the hosts or the tags leave nothing to do  # noqa: run-once[task]
          npufleet.ascend._fleet:
            step: playbook.require_work
            playbook: "{{ __npufleet_playbook }}"
            pattern: "{{ npufleet_hosts | default('all', true) }}"
            wrong_tags: "{{ (__npufleet_playbook | npufleet.ascend._tagging).refusal | default('', true) }}"
          run_once: true

        - name: Leave it at this host
          ansible.builtin.meta: end_play
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: Stop if the run has failed
  ansible.builtin.import_playbook: _stop.yml
