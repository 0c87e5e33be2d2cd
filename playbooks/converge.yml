---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_reports: "{{ not ansible_check_mode }}"

- name: Converge the fleet
  hosts: "{{ npufleet_hosts | default('all') }}"
  gather_facts: false
  vars:
    # The CDI spec mounts hccn.conf and the ranktable, so their roles go first.
    __npufleet_order: [hccn, ranktable, cdi, transport]
    __npufleet_asked: "{{ npufleet_converge_roles | default(__npufleet_order) }}"
    __npufleet_roles: "{{ __npufleet_asked | split(',') | map('trim') | list if __npufleet_asked is string else __npufleet_asked }}"
    __npufleet_failures: "{{ [probe_node.failure] if 'failure' in probe_node else __gate_converge_failures | default([]) }}"
  tasks:
    - name: Refuse a role that converge does not have  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: "npufleet_converge_roles takes {{ __npufleet_order | join(', ') }}"
      run_once: true
      when: __npufleet_roles is not subset(__npufleet_order)

    - name: Probe once for all roles
      ansible.builtin.import_role:
        name: npufleet.ascend.probe
        tasks_from: attempt.yml

    - name: Check the device network plan before any host is touched
      ansible.builtin.import_role:
        name: npufleet.ascend.hccn
        tasks_from: plan.yml
      when: "'hccn' in __npufleet_roles"

    - name: Apply each role
      ansible.builtin.include_tasks: tasks/apply_role.yml
      loop: "{{ __npufleet_order | select('in', __npufleet_roles) | list }}"
      loop_control:
        loop_var: __npufleet_role
      when: "'failure' not in probe_node"

    - name: Gate the result
      ansible.builtin.import_role:
        name: npufleet.ascend.gate
        rolespec_validate: false
      vars:
        gate_snapshots: []
      when: not ansible_check_mode

    - name: Fail in check mode where a real run would be refused
      ansible.builtin.fail:
        msg: "{{ __npufleet_failures | join('; ') }}"
      when: ansible_check_mode and __npufleet_failures | length > 0

    - name: Check and write the jobs' ranktables
      ansible.builtin.import_role:
        name: npufleet.ascend.ranktable
        tasks_from: jobs.yml
      when: "'ranktable' in __npufleet_roles"
