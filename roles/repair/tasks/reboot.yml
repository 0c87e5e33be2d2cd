---
- name: Reboot
  ansible.builtin.reboot:
    msg: npufleet repairs this host
    reboot_timeout: "{{ __repair_done.reboot_timeout }}"
  register: __repair_reboot
  ignore_errors: true
  ignore_unreachable: true

- name: Wait for the hardware, and note the outcome
  npufleet.ascend._repair_host:
    step: rebooted
    failure: "{{ omit if __repair_reboot.rebooted | default(false) and __repair_reboot is success else __repair_reboot.msg }}"
  register: __repair_done
  ignore_errors: true
