---
- name: Write the files for Node Feature Discovery  # noqa: run-once[task]
  npufleet.ascend.host_files:
    root: "{{ probe_node.settings.npufleet_root }}"
    files: "{{ lookup('ansible.builtin.file', __node_labels_result.folder ~ '/' ~ inventory_hostname | hash('sha256')) | from_json }}"
  run_once: "{{ 'folder' not in __node_labels_result | default({}) }}"
  when:
    - "'folder' in __node_labels_result"
    - "'facts' in probe_node"
