---
- name: Probe
  ansible.builtin.import_role:
    name: npufleet.ascend.probe
    tasks_from: attempt.yml

- name: Apply
  ansible.builtin.import_tasks: apply.yml

- name: Require that no pass is stale
  ansible.builtin.import_tasks: stale.yml
