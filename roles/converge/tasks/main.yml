---
- name: Check the choice of roles  # noqa: run-once[task]
  npufleet.ascend._preflight:
    own: [npufleet_converge_roles]
  register: __converge_run
  run_once: true

- name: Note the roles that any host wants, and forget an earlier converge  # noqa: run-once[task] var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    __converge_wanted: "{{ __converge_run.distinct.npufleet_converge_roles | flatten | intersect(__converge_allowed) }}"
    __gate_converge_failures: []
    __converge_applied: {}
  run_once: true

- name: Probe once for all roles
  ansible.builtin.import_role:
    name: npufleet.ascend.probe
    tasks_from: attempt.yml

- name: Check the device network plan before any host is touched
  ansible.builtin.import_role:
    name: npufleet.ascend.hccn
    tasks_from: plan.yml
  when: "'hccn' in __converge_wanted"

- name: Converge the hosts that need it
  ansible.builtin.include_tasks: apply.yml
  when: ansible_check_mode or ('facts' in probe_node and probe_node | npufleet.ascend.has_work(__converge_roles))
