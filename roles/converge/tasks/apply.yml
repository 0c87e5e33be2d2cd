---
# One role's refusal does not stop the others. The gate then fails the host with it.
- name: Apply the roles
  npufleet.ascend._apply:
    roles: "{{ __converge_roles }}"
    keep_failures: true
  register: __converge_applied
  when: "'facts' in probe_node"

- name: Keep the failures for the gate, and the new facts for check mode  # noqa: var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    __gate_converge_failures: "{{ __gate_converge_failures | default([]) + __converge_applied.failures }}"
    probe_node: "{{ __converge_applied.node | default(probe_node) }}"
  when: __converge_applied.failures | default([]) | length > 0 or (ansible_check_mode and __converge_applied is changed)

- name: Show the roles' notes and failures
  ansible.builtin.debug:
    msg: "{{ __converge_said }}"
  when: __converge_said | length > 0

- name: Fail in check mode where a real run would be refused
  ansible.builtin.fail:
    msg: "{{ __converge_failures | join('; ') }}"
  when: ansible_check_mode and __converge_failures | length > 0

- name: Probe the result
  ansible.builtin.include_role:
    name: npufleet.ascend.probe
    tasks_from: attempt.yml
  when: not ansible_check_mode
