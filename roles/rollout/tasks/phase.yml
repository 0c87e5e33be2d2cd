---
# An unreachable host would skip the rescue. It fails at its next step of ours instead.
- name: Go through a phase, and keep its failure
  ignore_unreachable: true
  vars:
    __probe_for_roll: true
  block:
    - name: Go through the phase {{ __rollout_phase }}
      ansible.builtin.include_tasks: phases/{{ __rollout_phase }}.yml
      when:
        - __rollout_failure == ''
        - inventory_hostname not in __rollout_wave.gated or __rollout_phase in __rollout_phases_once_gated
  rescue:
    - name: Keep the failure
      ansible.builtin.set_fact:
        __rollout_failure: "{{ ansible_failed_result.msg | default('a task failed', true) | string }}"

    - name: Deal with the failure
      ansible.builtin.include_tasks: failed.yml
