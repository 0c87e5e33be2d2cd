---
# A task for each host, even a skipped one, would cost more than its labels.
- name: Label the Nodes  # noqa: run-once[task]
  npufleet.ascend.fleet_labels:
    hosts: "{{ ansible_play_batch }}"
    topology: "{{ topology_result.folder | default(omit) }}"
    passed: "{{ gate_result.good_hosts | default([]) }}"
    blocked: "{{ gate_result.blocked | default([]) }}"
    coverage: "{{ gate_result.coverage | default([]) }}"
  register: __node_labels_result
  run_once: true

- name: Write the files for Node Feature Discovery
  ansible.builtin.import_tasks: nfd.yml

- name: Show the result  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ __node_labels_result.summary }}"
  run_once: true
  when: __node_labels_result.summary | length > 0
