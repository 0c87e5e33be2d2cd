---
- name: Run the site's drain
  ansible.builtin.include_tasks:
    file: "{{ __rollout_settings.rollout_drain_tasks }}"
    apply:
      ignore_unreachable: false
      timeout: "{{ __rollout_settings.rollout_drain_timeout }}"
