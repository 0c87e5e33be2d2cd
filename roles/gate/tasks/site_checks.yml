---
- name: Run the site's checks, and keep a failure for the gate
  block:
    # Ansible cannot rescue an include that finds no file.
    - name: Require the task file
      ansible.builtin.fail:
        msg: "gate_tasks: there is no file {{ __gate_tasks | realpath }}"
      when: __gate_tasks | length > 0 and __gate_tasks is not file

    - name: Run gate_tasks
      ansible.builtin.include_tasks: "{{ __gate_tasks | realpath }}"
      when: __gate_tasks | length > 0

    - name: Keep the results
      ansible.builtin.set_fact:
        __gate_checks: "{{ gate_checks }}"
  rescue:
    - name: Keep the failure
      ansible.builtin.set_fact:
        __gate_checks:
          - id: site-tasks
            passed: false
            severity: unknown
            message: The site's checks did not finish
            evidence: "{{ ansible_failed_result.msg | default('a task failed') }}"
