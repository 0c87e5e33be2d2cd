---
driver:
  name: default
  options:
    managed: true
    ansible_connection_options:
      ansible_connection: local
platforms:
  - name: duo
  - name: a2
  - name: a3
  - name: a5
provisioner:
  inventory:
    group_vars:
      all:
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
        npufleet_root: "{{ molecule_ephemeral_directory }}/lab/hosts/{{ inventory_hostname }}/root"
        npufleet_report_dir: "{{ molecule_ephemeral_directory }}/lab/npufleet-report"
    host_vars:
      a3:
        cdi_driver_mount: minimal
scenario:
  test_sequence:
    - destroy
    - create
    - check
    - verify checked
    - converge
    - idempotence
    - verify converged
    - destroy
