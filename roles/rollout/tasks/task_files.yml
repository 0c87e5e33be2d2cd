---
# The wave's last step has named the files, and the hosts that have passed it.
- name: Run the task files that are due
  ansible.builtin.include_tasks:
    file: "{{ __rollout_file.path }}"
    apply:
      ignore_unreachable: false
      timeout: "{{ __rollout_file.timeout }}"
  loop: "{{ __rollout_step.task_files if inventory_hostname in __rollout_step.passed else [] }}"
  loop_control:
    loop_var: __rollout_file
    label: "{{ __rollout_file.path }}"
