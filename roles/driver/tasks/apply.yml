---
- name: Install the packages
  npufleet.ascend.driver_step:
    step: install
    driver: "{{ __driver_wanted.driver }}"
    firmware: "{{ __driver_wanted.firmware }}"
    allow_reboot: "{{ __driver_wanted.allow_reboot }}"
    label: "{{ __driver_wanted.label | default(omit) }}"
  register: __driver_installed

- name: Reboot
  ansible.builtin.reboot:
    msg: npufleet has installed an NPU driver or firmware
    reboot_timeout: "{{ __driver_installed.reboot_timeout }}"
  when: __driver_installed.reboot

- name: Wait for the hardware, and check the versions that run
  npufleet.ascend.driver_step:
    step: verify
    driver: "{{ __driver_wanted.driver }}"
    firmware: "{{ __driver_wanted.firmware }}"
    signs_of_life: "{{ __driver_wanted.signs_of_life | default(omit) }}"
    label: "{{ __driver_wanted.label | default(omit) }}"
