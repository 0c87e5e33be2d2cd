---
- name: Conclude
  hosts: all,localhost
  serial: 1
  gather_facts: false
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ (__npufleet_playbook | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Find the hosts that this run calls failed  # noqa: run-once[task]
          npufleet.ascend._fleet: {step: ending.conclude}
          register: __npufleet_ending
          run_once: true

        - name: Hand the outcome on
          ansible.builtin.import_tasks: tasks/hand_over.yml

# Tower takes each host's status from Ansible's recap. If all hosts of this play fail, no later play runs.
- name: Mark the failed hosts
  hosts: "{{ hostvars.localhost.__npufleet_ending.hosts | default('!all', true) }}"
  gather_facts: false
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ (__npufleet_playbook | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Fail the hosts that are to blame
          npufleet.ascend._host: {step: ending.mark}
      always:
        - name: Let a run that has passed go on
          ansible.builtin.meta: clear_host_errors
          when: not hostvars.localhost.__npufleet_ending.fails

- name: Stop if the run has failed
  ansible.builtin.import_playbook: _stop.yml
