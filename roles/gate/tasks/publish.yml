---
- name: Publish the verdict as a Tower artifact  # noqa: run-once[task]
  ansible.builtin.set_stats:
    data:
      npufleet_gate: "{{ __gate_artifact }}"
    aggregate: false
  run_once: true
