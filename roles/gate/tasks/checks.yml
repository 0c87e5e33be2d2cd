---
- name: Run the site's checks, and keep a failure for the gate
  block:
    - name: Find the site's checks
      npufleet.ascend._host: {step: site.find_checks}
      register: __gate_site

    - name: Run gate_tasks
      ansible.builtin.include_tasks: "{{ __gate_site.file }}"
      when: __gate_site.file is truthy

    - name: Keep the results
      npufleet.ascend._host: {step: site.keep_checks, checks: "{{ gate_checks }}"}
      when: __gate_site.has_checks
  rescue:
    - name: Keep the failure
      npufleet.ascend._host: {step: site.keep_failure, reason: "{{ ansible_failed_result.msg | default('a task failed') }}"}
