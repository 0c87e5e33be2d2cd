---
# The report and the scheduler get the reason even where the host cannot.
- name: Note the failure in the journal
  npufleet.ascend.roll_host:
    failure: "{{ __rollout_failure }}"
  register: __rollout_journal
  failed_when: false

- name: Roll back
  ansible.builtin.include_tasks: rollback.yml
  when: __rollout_settings.rollout_rollback and __rollout_is_changing

- name: Probe what is left
  ansible.builtin.import_role:
    name: npufleet.ascend.probe
    tasks_from: attempt.yml
