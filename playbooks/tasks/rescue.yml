---
# Ansible counts the failure of a task for the whole play against the first host, unless it is rescued.
- name: Put the cause into the reports  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: playbook.rescue}
  register: __npufleet_ending
  run_once: true

- name: Keep the host's own failure
  npufleet.ascend._host: {step: ending.fail_again}
  when: not __npufleet_ending.fails

- name: Forget the hosts that Ansible has failed with the first
  ansible.builtin.meta: clear_host_errors

- name: Hand the outcome on
  ansible.builtin.import_tasks: hand_over.yml
