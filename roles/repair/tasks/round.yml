---
- name: Probe
  ansible.builtin.import_role:
    name: npufleet.ascend.probe
    tasks_from: attempt.yml

- name: Gate
  ansible.builtin.import_role:
    name: npufleet.ascend.gate
    tasks_from: judge.yml

- name: Decide for each host, and keep new jobs off the sick ones  # noqa: run-once[task]
  npufleet.ascend._repair_fleet:
    step: plan
  delegate_to: "{{ __repair_scheduler_host }}"
  register: __repair_plan
  run_once: true

- name: Trip the breaker, or reset it on former lock hosts  # noqa: run-once[task]
  npufleet.ascend._repair_record:
    root: "{{ hostvars[item].npufleet_root | default('/', true) }}"
    name: breaker
    content: "{{ __repair_plan.breaker | default(omit, true) }}"
    drop: "{{ __repair_run.reset | default(omit, true) }}"
  delegate_to: "{{ item }}"
  loop: "{{ (__repair_run.lock_hosts if __repair_plan.breaker else []) + __repair_plan.outdated }}"
  register: __repair_breakers
  run_once: true
  ignore_unreachable: true
  # Without this, a task that runs once ends the play when a host is unreachable, even if that is ignored.
  ignore_errors: true

- name: Write the host's record and fences
  npufleet.ascend._repair_host:
    step: note
  register: __repair_done
  ignore_errors: true
  when: inventory_hostname in __repair_plan.hosts

- name: Put back and drain, through the scheduler's host  # noqa: run-once[task]
  npufleet.ascend._repair_fleet:
    step: act
  delegate_to: "{{ __repair_scheduler_host }}"
  register: __repair_there
  run_once: true
  when: __repair_run.scheduler_host is truthy

# The requests of the module that evicts may have no deadline of their own.
- name: Put back and drain, from the controller  # noqa: run-once[task]
  npufleet.ascend._repair_fleet:
    step: act
  delegate_to: localhost
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  timeout: "{{ __repair_run.timeout }}"
  register: __repair_here
  run_once: true
  when: __repair_run.scheduler_host is falsy

- name: Apply the remedies, and test again
  ansible.builtin.include_tasks: remedy.yml
  when: (__repair_due.repairing + __repair_due.testing) | length > 0
