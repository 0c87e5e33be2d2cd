---
# One role's refusal does not stop the others. The gate then fails the host with it.
- name: Apply a role, and keep its failure for the gate
  when: __converge_role in __converge_roles
  block:
    - name: Apply the role {{ __converge_role }}
      ansible.builtin.include_role:
        name: npufleet.ascend.{{ __converge_role }}
        tasks_from: apply.yml
  rescue:
    - name: Keep the failure  # noqa: var-naming[no-role-prefix]
      ansible.builtin.set_fact:
        __gate_converge_failures: "{{ __gate_converge_failures | default([]) + [__converge_failure] }}"
      vars:
        __converge_failure: "{{ __converge_role }}: {{ ansible_failed_result.msg | default('a task failed') }}"
