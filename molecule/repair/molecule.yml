---
driver:
  name: default
  options:
    managed: true
platforms:
  - name: n01
  - name: n02
  - name: n03
  - name: n04
  - name: head
provisioner:
  inventory:
    group_vars:
      all:
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
        npufleet_root: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/hosts/{{ inventory_hostname }}/root
        npufleet_report_dir: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/npufleet-report
        npufleet_kubeconfig: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/kubernetes/operator.kubeconfig
        npufleet_slurm_host: head
        rollout_lock_hosts: [head]
        repair_max_unavailable: 3
        repair_max_same_cause: 1
        repair_allow_reset: true
        burn_in_consent: true
        burn_in_tests: [ports]
        burn_in_seconds: 1
scenario:
  test_sequence:
    - destroy
    - create
    - verify repaired
    - destroy
