---
- name: Plan the NPU spec
  ansible.builtin.set_fact:
    __cdi_plan: "{{ probe_node | npufleet.ascend.cdi_plan }}"

- name: Refuse a spec that would do harm
  ansible.builtin.fail:
    msg: "{{ __cdi_plan.problems | join('; ') }}"
  when: __cdi_plan.problems | length > 0

- name: Write the NPU spec
  npufleet.ascend.host_files:
    root: "{{ probe_node.settings.npufleet_root }}"
    files: "{{ __cdi_plan.set_aside + [__cdi_file] }}"
  when: __cdi_plan.state != 'keep'

- name: Enable CDI in the container runtimes
  npufleet.ascend.cdi_runtimes:
    root: "{{ probe_node.settings.npufleet_root }}"
    timeout: "{{ probe_node.settings.probe_timeout }}"
    configure: "{{ probe_node.settings.cdi_configure_runtimes }}"
    allow_restart: "{{ probe_node.settings.cdi_allow_restart }}"
  register: __cdi_configured
  when:
    - probe_node.settings.cdi_configure_runtimes or probe_node.settings.cdi_allow_restart
    - probe_node.settings.cdi_state == 'present'

- name: Say which runtimes will read the spec
  ansible.builtin.debug:
    msg: "{{ __cdi_plan.notes + lookup('ansible.builtin.template', 'runtimes.txt.j2').splitlines() }}"
  when:
    - __cdi_plan.state == 'present'
    - __cdi_plan.notes | length > 0 or __cdi_runtimes | length > 0
