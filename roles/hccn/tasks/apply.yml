---
- name: Plan the ports
  ansible.builtin.set_fact:
    __hccn_plan: "{{ probe_node | npufleet.ascend.hccn_host_plan }}"

- name: Refuse a plan that the host cannot take
  ansible.builtin.fail:
    msg: "{{ __hccn_plan.problems | join('; ') }}"
  when: __hccn_plan.problems | length > 0

- name: Configure the ports
  npufleet.ascend.hccn:
    root: "{{ probe_node.settings.npufleet_root }}"
    source: "{{ probe_node.settings.probe_source }}"
    timeout: "{{ probe_node.settings.probe_timeout }}"
    concurrency: "{{ probe_node.settings.probe_concurrency }}"
    ports: "{{ __hccn_plan.ports }}"
    allow_busy: "{{ probe_node.settings.hccn_allow_busy }}"
    mend_file: "{{ probe_node.settings.hccn_mend_file }}"
  register: __hccn_result
  when: __hccn_plan.apply

- name: Note the new addresses  # noqa: var-naming[no-role-prefix] no-handler
  ansible.builtin.set_fact:
    probe_node: "{{ probe_node | npufleet.ascend.after_change(__hccn_result) }}"
  when: __hccn_result is changed

- name: Say what is wrong on a host that declares nothing
  ansible.builtin.debug:
    msg: "{{ __hccn_plan.findings }}"
  when: __hccn_plan.findings | length > 0
