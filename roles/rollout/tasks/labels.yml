---
# First, since topology_node_selector may name a label that the drain has changed.
- name: Start what the drain has stopped  # noqa: run-once[task]
  npufleet.ascend.roll_wave:
    step: restart
    at: release
  delegate_to: "{{ __rollout_scheduler_host }}"
  register: __rollout_step
  run_once: true

- name: Label the Nodes  # noqa: run-once[task] var-naming[no-role-prefix]
  npufleet.ascend.fleet_labels:
    hosts: "{{ __rollout_step.passed }}"
    passed: "{{ __rollout_step.passed }}"
    in_roll: true
  register: __node_labels_result
  run_once: true
  failed_when: false

- name: Fail each host of the wave with that task, and no other
  ansible.builtin.fail:
    msg: "the labels were not published: {{ __node_labels_result.msg }}"
  when: "'msg' in __node_labels_result"

- name: Write the files for Node Feature Discovery
  ansible.builtin.import_role:
    name: npufleet.ascend.node_labels
    tasks_from: nfd.yml
