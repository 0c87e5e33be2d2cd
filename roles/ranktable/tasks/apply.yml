---
- name: Judge the host's ranktable
  ansible.builtin.set_fact:
    __ranktable_plan: "{{ probe_node | npufleet.ascend.ranktable_plan }}"

- name: Move a bad ranktable aside
  npufleet.ascend.host_files:
    root: "{{ probe_node.settings.npufleet_root }}"
    files:
      - path: "{{ __ranktable_plan.path }}"
        state: quarantined
  register: __ranktable_result
  when: __ranktable_plan.quarantine

- name: Note that it is gone  # noqa: var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    probe_node: "{{ probe_node | npufleet.ascend.after_change(__ranktable_result) }}"
  when: __ranktable_plan.quarantine

- name: Say what is wrong with it
  ansible.builtin.debug:
    msg: "{{ __ranktable_plan.path }} is bad ({{ __ranktable_plan.cause }}): {{ __ranktable_outcome }}"
  when: __ranktable_plan.cause is truthy
