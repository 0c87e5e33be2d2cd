---
- name: Check the variables
  ansible.builtin.import_tasks: preflight.yml

- name: Probe
  ansible.builtin.import_role: {name: npufleet.ascend.probe, tasks_from: attempt.yml}

- name: Build the graph
  ansible.builtin.import_tasks: graph.yml

- name: Install
  ansible.builtin.import_tasks: install.yml
