---
# Run configure.yml first. It adds the project, the nightly gate and the templates that these workflows also use.
- name: Set up the nightly repair in AWX
  hosts: localhost
  gather_facts: false
  vars:
    organization: Default
    inventory: Ascend fleet
    credential: Ascend fleet SSH
    alerts_credential: ""
    fleet_size: 1
    # As in configure.yml. The volume keeps the tickets, and the history that they quote.
    volume: /srv/npufleet
    reports_url: http://localhost:8080
    instance_group: npufleet
  tasks:
    - name: Add the plan of a repair
      awx.awx.job_template:
        <<: &template
          project: npufleet
          organization: "{{ organization }}"
          inventory: "{{ inventory }}"
          credentials: "{{ [credential, alerts_credential] | select | list }}"
          become_enabled: true
          forks: 100
          diff_mode: true
          instance_groups: ["{{ instance_group }}"]
          extra_vars:
            npufleet_report_dir: "{{ volume }}/reports/{% raw %}{{ awx_job_id }}{% endraw %}"
            gate_report_url: "{{ reports_url }}/{% raw %}{{ awx_job_id }}{% endraw %}"
            gate_history: "{{ volume }}/history"
            gate_fleet_size: "{{ fleet_size }}"
        name: npufleet repair check
        playbook: playbooks/repair.yml
        job_type: check

    - name: Add the repair
      awx.awx.job_template:
        <<: *template
        name: npufleet repair
        playbook: playbooks/repair.yml

    - name: Add the release
      awx.awx.job_template:
        <<: *template
        name: npufleet release
        playbook: playbooks/release.yml
        survey_enabled: true
        survey_spec:
          name: Release
          description: What to put back
          spec:
            - {variable: repair_hosts, question_name: Hosts, type: text, required: false}
            - {variable: repair_reset_breaker, question_name: Id of the tripped breaker, type: text, required: false}
            - {variable: rollout_take_over, question_name: Id of a run that has died, type: text, required: false}

    # The check's artifact limits the repair to the hosts that the approver has seen.
    - name: Add the workflow that gates and repairs
      awx.awx.workflow_job_template:
        name: npufleet gate and repair
        organization: "{{ organization }}"
        survey_enabled: true
        survey_spec:
          name: Repair
          description: The consents and the drain are in the inventory
          spec:
            - {variable: repair_hosts, question_name: Only these hosts, type: text, required: false}
            - {variable: repair_reset_breaker, question_name: Id of the tripped breaker, type: text, required: false}
            - {variable: rollout_take_over, question_name: Id of a run that has died, type: text, required: false}
        workflow_nodes:
          - identifier: gate
            unified_job_template: {name: npufleet gate, type: job_template}
            related: {failure_nodes: [{identifier: check}]}
          - &check
            identifier: check
            unified_job_template: {name: npufleet repair check, type: job_template}
            related: {success_nodes: [{identifier: approve}], failure_nodes: [{identifier: failed}]}
          - &approve
            identifier: approve
            unified_job_template:
              name: Repair these hosts
              description: >-
                The hosts and their remedies are in the output and the artifacts of this workflow's job "npufleet repair check".
                With that job's id, the whole plan is at {{ reports_url }}/ID/repair.json
              type: workflow_approval
              timeout: 72000
            related: {success_nodes: [{identifier: repair}], failure_nodes: [{identifier: failed}]}
          - &repair
            identifier: repair
            unified_job_template: {name: npufleet repair, type: job_template}
            related: {failure_nodes: [{identifier: failed}]}
          - &failed
            identifier: failed
            unified_job_template: {name: npufleet fail, type: job_template}

    - name: Let the same steps follow a nightly gate that fails
      awx.awx.workflow_job_template:
        name: npufleet fleet gate
        organization: "{{ organization }}"
        workflow_nodes:
          - identifier: judge
            unified_job_template: {name: npufleet gate on snapshots, type: job_template}
            related: {failure_nodes: [{identifier: check}]}
          - *check
          - *approve
          - *repair
          - *failed

    - name: Remove the second nightly gate that release 0.2.0 has scheduled
      awx.awx.schedule:
        name: Nightly gate and repair
        organization: "{{ organization }}"
        unified_job_template: npufleet gate and repair
        state: absent
