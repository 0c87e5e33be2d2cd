---
- name: Label the Nodes  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: labels.publish}
  register: __node_labels
  run_once: true

- name: Write the files for Node Feature Discovery  # noqa: run-once[task]
  npufleet.ascend._host: {step: labels.write_files}
  # A task for each host, even a skipped one, would cost more than its labels.
  run_once: "{{ not __node_labels.has_files | default(false) }}"
  when: __node_labels.has_files
