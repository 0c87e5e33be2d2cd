---
- name: Put the previous driver and configuration back
  block:
    - name: Probe
      ansible.builtin.import_role:
        name: npufleet.ascend.probe
        tasks_from: attempt.yml

    - name: Install the previous driver
      npufleet.ascend._roll_turn:
        rollback: install
      register: __rollout_turn

    - name: Reboot
      ansible.builtin.import_tasks: reboot.yml

    - name: Put the ports' previous settings and the previous files back
      npufleet.ascend._roll_turn:
        rollback: restore
  rescue:
    - name: Note that the rollback failed
      ansible.builtin.import_tasks: failed.yml
