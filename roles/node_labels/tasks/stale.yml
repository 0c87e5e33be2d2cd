---
- name: Fail if a host that was not probed may keep its pass  # noqa: run-once[task]
  ansible.builtin.fail:
    msg: >-
      {{ __node_labels_result.stale }} may still have the label pass, since it was not probed and its label cannot be changed.
      Make it reachable and correct its variables, or set node_labels_pass_hours so that a pass ends by itself.
  run_once: true
  when: __node_labels_result.stale is truthy
