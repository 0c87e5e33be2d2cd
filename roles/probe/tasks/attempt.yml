---
# For plays that end in the gate: a host that cannot be probed stays in the play, and the gate blocks on it.
- name: Probe, and keep a failure for the gate
  block:
    - name: Probe
      ansible.builtin.import_tasks: main.yml
      ignore_unreachable: true
  rescue:
    - name: Keep the failure
      ansible.builtin.set_fact:
        probe_node:
          name: "{{ inventory_hostname }}"
          failure: "{{ ansible_failed_result.msg | default('the probe failed') }}"
