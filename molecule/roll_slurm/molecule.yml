---
driver:
  name: default
  options:
    managed: true
platforms:
  - name: a3-01
  - name: a3-02
  - name: a3-03
  - name: head
provisioner:
  inventory:
    group_vars:
      all:
        ansible_ssh_common_args: -F ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/ssh_config
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
        npufleet_report_dir: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/npufleet-report
        rollout_allow_reboot: true
        npufleet_slurm_host: head
        rollout_drain: slurm
        rollout_lock_hosts: [head]
        rollout_max_unavailable: 67%
        rollout_soak: 1
    host_vars:
      head:
        ansible_connection: local
        npufleet_root: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/hosts/head/root
scenario:
  test_sequence:
    - destroy
    - create
    - verify rolled
    - destroy
