---
# For judging snapshots: today's settings, with no host contact.
- name: Read the settings, and keep a failure for the gate
  block:
    - name: Read the settings
      npufleet.ascend.role_settings:
      register: __probe_read

    - name: Keep them
      ansible.builtin.set_fact:
        probe_node: {name: "{{ inventory_hostname }}", settings: "{{ __probe_read.settings }}"}
  rescue:
    - name: Keep the failure
      ansible.builtin.set_fact:
        probe_node: {name: "{{ inventory_hostname }}", failure: "{{ ansible_failed_result.msg }}"}
