---
- name: Load the hosts
  ansible.builtin.import_tasks: load.yml

# It probes again, so that the counters' next rise starts after the load.
- name: Gate
  ansible.builtin.import_role: {name: npufleet.ascend.gate, rolespec_validate: false}
  when: not ansible_check_mode

- name: Show which tests did not run  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ burn_in_result.not_run }}"
  run_once: true
  when: not ansible_check_mode and burn_in_result.not_run is truthy
