---
- name: Check the variables
  ansible.builtin.import_tasks: preflight.yml

- name: Build the graph
  ansible.builtin.import_tasks: graph.yml
