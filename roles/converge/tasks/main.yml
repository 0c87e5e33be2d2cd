---
- name: Refuse a role that converge does not have  # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "npufleet_converge_roles takes {{ __converge_order | join(', ') }}"
  run_once: true
  when: __converge_roles is not subset(__converge_order)

- name: Probe once for all roles
  ansible.builtin.import_role:
    name: npufleet.ascend.probe
    tasks_from: attempt.yml

- name: Check the device network plan before any host is touched
  ansible.builtin.import_role:
    name: npufleet.ascend.hccn
    tasks_from: plan.yml
  when: "'hccn' in __converge_roles"

- name: Converge the hosts that need it
  ansible.builtin.include_tasks: apply.yml
  when: ansible_check_mode or ('facts' in probe_node and probe_node | npufleet.ascend.has_work(__converge_roles))
