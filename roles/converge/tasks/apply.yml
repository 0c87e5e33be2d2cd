---
# Every host includes the same roles, because Ansible runs includes in the order in which it first sees them.
- name: Apply each role
  ansible.builtin.include_tasks: apply_role.yml
  loop: "{{ __converge_order | select('in', __converge_allowed) | list }}"
  loop_control:
    loop_var: __converge_role
  when: "'facts' in probe_node"

- name: Fail in check mode where a real run would be refused
  ansible.builtin.fail:
    msg: "{{ __converge_failures | join('; ') }}"
  when: ansible_check_mode and __converge_failures | length > 0

- name: Probe the result
  ansible.builtin.include_role:
    name: npufleet.ascend.probe
    tasks_from: attempt.yml
  when: not ansible_check_mode
