---
driver:
  name: default
  options:
    managed: true
platforms:
  - name: gen1-01
  - name: a2-02
  - name: a3-03
  - name: a5-04
  - name: store-05
provisioner:
  inventory:
    group_vars:
      all:
        ansible_ssh_common_args: -F ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/ssh_config
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
        npufleet_report_dir: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/npufleet-report
        hccn_rails:
          - {subnet: 10.40.0.0/20, gateway: 10.40.0.1, netdetect: 10.40.0.1, physical_ids: [0, 1, 2, 3, 4, 5, 6, 7]}
          - {subnet: 10.41.0.0/20, gateway: 10.41.0.1, physical_ids: [8, 9, 10, 11, 12, 13, 14, 15]}
        hccn_defaults: {mtu: 4200}
        ranktable_quarantine: true
        cdi_configure_runtimes: true
        cdi_allow_restart: true
        transport_devices: {near_npu: true}
    host_vars:
      store-05:
        transport_devices: [mlx5_1]
scenario:
  test_sequence:
    - destroy
    - create
    - verify converged
    - verify rebooted
    - destroy
