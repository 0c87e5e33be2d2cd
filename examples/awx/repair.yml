---
# Run configure.yml first. It adds the project and the templates npufleet gate and npufleet fail.
- name: Set up the nightly repair in AWX
  hosts: localhost
  gather_facts: false
  vars:
    organization: Default
    inventory: Ascend fleet
    credential: Ascend fleet SSH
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
          credentials: ["{{ credential }}"]
          become_enabled: true
          forks: 100
          diff_mode: true
          instance_groups: ["{{ instance_group }}"]
          extra_vars:
            npufleet_report_dir: "{{ volume }}/reports/{% raw %}{{ awx_job_id }}{% endraw %}"
            gate_report_url: "{{ reports_url }}/{% raw %}{{ awx_job_id }}{% endraw %}"
            gate_history: "{{ volume }}/history"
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
        extra_vars:
          gate_fleet_size: "{{ fleet_size }}"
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
          - identifier: check
            unified_job_template: {name: npufleet repair check, type: job_template}
            related: {success_nodes: [{identifier: approve}], failure_nodes: [{identifier: failed}]}
          - identifier: approve
            unified_job_template: {name: Repair these hosts, type: workflow_approval, timeout: 72000}
            related: {success_nodes: [{identifier: repair}], failure_nodes: [{identifier: failed}]}
          - identifier: repair
            unified_job_template: {name: npufleet repair, type: job_template}
            related: {failure_nodes: [{identifier: failed}]}
          - identifier: failed
            unified_job_template: {name: npufleet fail, type: job_template}

    - name: Run it each night
      awx.awx.schedule:
        name: Nightly gate and repair
        organization: "{{ organization }}"
        unified_job_template: npufleet gate and repair
        rrule: DTSTART:20260101T030000Z RRULE:FREQ=DAILY;INTERVAL=1
