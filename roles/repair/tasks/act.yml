---
- name: Put back and drain, through the scheduler's host  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: repair.act}
  delegate_to: "{{ __repair.scheduler_host | default(inventory_hostname, true) }}"
  run_once: true
  when: __repair.scheduler_host is truthy

# The requests of the module that evicts may have no deadline of their own.
- name: Put back and drain, from the controller  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: repair.act}
  delegate_to: localhost
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  timeout: "{{ __repair.timeout | default(0) }}"
  run_once: true
  when: __repair.scheduler_host is falsy
