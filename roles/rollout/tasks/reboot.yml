---
- name: Reboot
  ansible.builtin.reboot:
    msg: npufleet has installed an NPU driver or firmware
    reboot_timeout: "{{ __rollout_turn.reboot_timeout }}"
  when: __rollout_turn.reboot
