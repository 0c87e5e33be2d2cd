---
driver:
  name: default
  options:
    managed: true
platforms:
  - name: a2-02
  - name: a3-03
  - name: a3-04
  - name: a3-05
  - name: a5-06
provisioner:
  inventory:
    group_vars:
      all:
        ansible_ssh_common_args: -F ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/ssh_config
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
        npufleet_report_dir: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/npufleet-report
        rollout_allow_reboot: true
        npufleet_kubeconfig: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/kubernetes/operator.kubeconfig
        rollout_drain: kubernetes
        rollout_order: [A5, A3]
        rollout_max_unavailable: 3
        rollout_soak: 0
scenario:
  test_sequence:
    - destroy
    - create
    - verify rolled
    - destroy
