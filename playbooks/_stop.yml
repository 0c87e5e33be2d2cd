---
- name: Stop a run that has failed
  hosts: "{{ 'all,localhost' if hostvars.localhost.__npufleet_ending.fails | default(false) else '!all' }}"
  serial: 1
  # Any task exceeds this share. So the run ends with exit code 2, and the recap fails no healthy host.
  max_fail_percentage: -1
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Stop for the reason above
      tags: ["{{ (__npufleet_playbook | npufleet.ascend._tagging).tag }}"]
      ansible.builtin.debug:
        msg: "{{ hostvars.localhost.__npufleet_ending.headline }}"
        verbosity: 1
