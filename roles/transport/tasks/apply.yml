---
- name: Plan the transport settings
  ansible.builtin.set_fact:
    __transport_plan: "{{ probe_node | npufleet.ascend.transport_plan(advance=__transport_advance | default(false)) }}"

- name: Refuse settings that would do harm
  ansible.builtin.fail:
    msg: "{{ __transport_plan.problems | join('; ') }}"
  when: __transport_plan.problems | length > 0

- name: Write the transport files
  npufleet.ascend.host_files:
    root: "{{ probe_node.settings.npufleet_root }}"
    files: "{{ __transport_plan.files + __transport_plan.rendered | map('extract', __transport_rendered) | list }}"
  when: __transport_plan.files | length > 0

- name: Say what the files cannot do
  ansible.builtin.debug:
    msg: "{{ __transport_plan.notes }}"
  when: __transport_plan.notes | length > 0
