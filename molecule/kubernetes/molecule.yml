---
driver:
  name: default
  options:
    managed: true
    ansible_connection_options:
      ansible_connection: local
platforms:
  - name: a2-01
  - name: a3-02
  - name: a3-03
  - name: a5-04
provisioner:
  inventory:
    group_vars:
      all:
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
        npufleet_root: "${MOLECULE_EPHEMERAL_DIRECTORY}/lab/hosts/{{ inventory_hostname }}/root"
        npufleet_report_dir: "${MOLECULE_EPHEMERAL_DIRECTORY}/lab/npufleet-report"
        npufleet_kubeconfig: "${MOLECULE_EPHEMERAL_DIRECTORY}/lab/kubernetes/operator.kubeconfig"
        cdi_state: absent
        topology_install: [volcano, kueue]
    host_vars:
      a2-01:
        topology_upper_tiers: [spine 1]
        node_labels_extra:
          site.example/hcas: "{{ probe_node.facts.npufleet_rdma.devices | length }}"
scenario:
  test_sequence:
    - destroy
    - create
    - verify published
    - verify changed
    - destroy
