---
- name: Stage and check the packages
  npufleet.ascend.driver_step:
    step: stage
    driver: "{{ __driver_wanted.driver }}"
    firmware: "{{ __driver_wanted.firmware }}"
    spare_driver: "{{ __driver_wanted.spare_driver | default(omit) }}"
    allow_reboot: "{{ __driver_wanted.allow_reboot }}"
