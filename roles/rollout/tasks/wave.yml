---
# The next task stops the roll unless a lock host answers with this roll's lock, and no other roll is alive.
- name: Take or confirm the lock
  ansible.builtin.import_tasks: ask_lock_hosts.yml

- name: Admit the wave  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: wave.admit}
  delegate_to: "{{ __rollout_scheduler_host }}"
  register: __rollout_wave
  run_once: true

- name: Take the admitted hosts through their turn
  ansible.builtin.include_tasks: turn.yml
  when: inventory_hostname in __rollout_wave.admitted

- name: Settle the wave, and put the reason on each failed host  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: wave.settle}
  delegate_to: "{{ __rollout_scheduler_host }}"
  register: __rollout_settled
  run_once: true
