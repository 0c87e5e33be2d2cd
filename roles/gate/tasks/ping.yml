---
- name: Plan the pings  # noqa: run-once[task]
  npufleet.ascend.fabric_plan:
    hosts: "{{ ansible_play_hosts }}"
  register: __gate_ping_plan
  run_once: true

- name: Ping, and let the gate judge a host that could not
  when: __gate_own_pings | length > 0
  block:
    - name: Ping from each NPU
      npufleet.ascend.npu_ping:
        root: "{{ probe_node.settings.npufleet_root }}"
        timeout: "{{ probe_node.settings.probe_timeout }}"
        concurrency: "{{ probe_node.settings.probe_concurrency }}"
        pings: "{{ __gate_own_pings }}"
      register: __gate_pinged
      ignore_unreachable: true
  rescue:
    - name: Note that no ping has a result
      ansible.builtin.set_fact:
        __gate_pinged: {pings: []}
