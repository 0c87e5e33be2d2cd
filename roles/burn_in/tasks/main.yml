---
- name: Load the hosts
  ansible.builtin.import_tasks: load.yml

# It probes again, so that the counters' next rise starts after the load.
- name: Gate
  ansible.builtin.import_role: {name: npufleet.ascend.gate, rolespec_validate: false}
  when: not ansible_check_mode
