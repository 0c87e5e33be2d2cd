---
- name: Check the roll's variables  # noqa: run-once[task]
  npufleet.ascend._preflight:
    roles: [probe, gate, converge, cdi, hccn, ranktable, transport, topology, node_labels, driver, rollout]
    shared: [rollout_lock_hosts, rollout_drain, npufleet_slurm_host, gate_fleet_size]
  register: __rollout_run
  run_once: true

- name: Probe with the targets' settings
  ansible.builtin.import_role:
    name: npufleet.ascend.probe
    tasks_from: attempt.yml
  vars:
    __probe_for_roll: true

# The plan holds back a host whose journal cannot be read.
- name: Read the journal
  npufleet.ascend.rollout_journal:
    root: "{{ probe_node.settings.npufleet_root }}"
    removals: true
  register: __rollout_journal
  ignore_unreachable: true
  failed_when: false
  when: "'facts' in probe_node"

- name: Check the device network plan
  ansible.builtin.import_role:
    name: npufleet.ascend.hccn
    tasks_from: plan.yml

- name: Find the lock
  ansible.builtin.import_tasks: find_lock.yml

- name: Plan the roll  # noqa: run-once[task]
  npufleet.ascend.roll_plan:
    hosts: "{{ ansible_play_hosts_all }}"
    locks: "{{ __rollout_locks.results }}"
    outside: "{{ groups.all | difference(ansible_play_hosts_all) | sort }}"
    begin: "{{ __rollout_begins | default(false) }}"
  delegate_to: "{{ __rollout_scheduler_host }}"
  register: rollout_plan_result
  run_once: true

- name: Publish the plan as a Tower artifact  # noqa: run-once[task]
  ansible.builtin.set_stats:
    data:
      npufleet_rollout_plan:
        digest: "{{ rollout_plan_result.digest }}"
        waves: "{{ rollout_plan_result.waves }}"
        summary: "{{ rollout_plan_result.summary }}"
    aggregate: false
  run_once: true

- name: Show the plan  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ rollout_plan_result.summary }}"
  run_once: true
