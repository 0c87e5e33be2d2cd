---
# One role's refusal does not stop the others. The gate then fails the host with it.
- name: Apply a role, and keep its failure for the gate
  block:
    - name: Apply the role {{ __npufleet_role }}
      ansible.builtin.include_role:
        name: npufleet.ascend.{{ __npufleet_role }}
        tasks_from: apply.yml
  rescue:
    - name: Keep the failure
      ansible.builtin.set_fact:
        __gate_converge_failures: "{{ __gate_converge_failures | default([]) + [__npufleet_failure] }}"
      vars:
        __npufleet_failure: "{{ __npufleet_role }}: {{ ansible_failed_result.msg | default('a task failed') }}"
