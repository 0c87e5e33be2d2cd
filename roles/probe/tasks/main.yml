---
- name: Read the settings
  npufleet.ascend.role_settings:
  register: __probe_read

- name: Probe the host
  npufleet.ascend.node_facts:
    root: "{{ __probe_read.settings.npufleet_root }}"
    source: "{{ __probe_read.settings.probe_source }}"
    timeout: "{{ __probe_read.settings.probe_timeout }}"
    concurrency: "{{ __probe_read.settings.probe_concurrency }}"
    query_tls: "{{ __probe_read.settings.probe_query_tls and not ansible_check_mode }}"
    paths: "{{ __probe_read.settings.cdi_extra_mounts | map(attribute='host_path') | list }}"
    tent_file: "{{ __probe_read.settings.transport_tent_file | default(omit, true) }}"
    ucx_prefix: "{{ __probe_read.settings.transport_ucx_prefix | default(omit, true) }}"
  register: __probe_result

# Plans read this variable and never the facts, which a cache may have kept from another run.
- name: Keep this run's facts
  ansible.builtin.set_fact:
    probe_node: "{{ __probe_unreachable if __probe_result is unreachable else __probe_answered }}"
