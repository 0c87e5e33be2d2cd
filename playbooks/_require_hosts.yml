---
# Ansible exits with 0 when a play matches no host, which must never pass for success.
- name: Require hosts
  hosts: "{{ 'all,localhost' if groups['all'] or ansible_limit is undefined else undef(hint='The inventory is empty') }}"
  # Ansible's own steps cost time for each host of a batch, and one host is enough.
  serial: 1
  gather_facts: false
  vars:
    __npufleet_matching: "{{ query('ansible.builtin.inventory_hostnames', npufleet_hosts | default('all', true)) }}"
    __npufleet_refusal: "{{ (__npufleet_playbook | npufleet.ascend._tagging).refusal }}"
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ (__npufleet_playbook | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Report a failed gate until this run has its own verdict
          ansible.builtin.import_role:
            name: npufleet.ascend.gate
            tasks_from: no_hosts.yml
          when: __npufleet_reports | default(true)

        - name: Report a failed repair until this run has its own outcome
          npufleet.ascend._repair_fleet:
            step: start
            mode: "{{ __npufleet_playbook }}"
            report_dir: "{{ gate_result.report | dirname }}"
          when: __npufleet_playbook in ['quarantine', 'release', 'repair']

        - name: Stop if the tags would leave nothing to do
          ansible.builtin.fail:
            msg: "{{ __npufleet_refusal }}"
          when: __npufleet_refusal is truthy

        - name: Stop if no host matches
          ansible.builtin.fail:
            msg: No host matches. Check the inventory, npufleet_hosts and --limit.
          when: __npufleet_matching | intersect(ansible_play_hosts_all) | length == 0

        - name: Leave it at this host
          ansible.builtin.meta: end_play
