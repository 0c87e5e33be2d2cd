---
- name: Write the files for Node Feature Discovery  # noqa: run-once[task] ignore-errors
  npufleet.ascend._feature_files:
    root: "{{ __node_labels_share.root }}"
    files: "{{ __node_labels_share.files }}"
    verdict: "{{ __node_labels_share.verdict or omit }}"
  register: __node_labels_files
  vars:
    __node_labels_share: "{{ lookup('ansible.builtin.file', __node_labels_result.folder ~ '/' ~ inventory_hostname | hash('sha256')) | from_json }}"
  run_once: "{{ 'folder' not in __node_labels_result | default({}) }}"
  # A host whose probe has failed loses its pass if it can be reached. Otherwise only an expiry ends it.
  ignore_errors: "{{ 'facts' not in probe_node | default({}) and node_labels_pass_hours | default('') is truthy }}"
  ignore_unreachable: "{{ 'facts' not in probe_node | default({}) and node_labels_pass_hours | default('') is truthy }}"
  when:
    - "'folder' in __node_labels_result"
    - probe_node is not unreachable
    - __node_labels_share | length > 0
