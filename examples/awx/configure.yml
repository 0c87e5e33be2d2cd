---
# Needs the collection awx.awx, and CONTROLLER_HOST with a token in the environment.
- name: Set up npufleet in AWX
  hosts: localhost
  gather_facts: false
  vars:
    organization: Default
    inventory: Ascend fleet
    credential: Ascend fleet SSH
    # A credential of the type `npufleet alerts`. This playbook adds the type, so name it on a second run.
    alerts_credential: ""
    # The hosts that the inventory has at least. A job that sees fewer cannot pass.
    fleet_size: 1
    # Where each job finds the volume of storage.yml, and where a browser finds that volume's folder `reports`.
    volume: /srv/npufleet
    reports_url: http://localhost:8080
    # Without Kubernetes, name an instance group whose execution nodes expose the volume.
    instance_group: npufleet
    awx_namespace: awx
  tasks:
    - name: Add a container group whose jobs have the volume
      awx.awx.instance_group:
        name: npufleet
        is_container_group: true
        pod_spec_override: "{{ pod | to_nice_yaml }}"
      when: instance_group == 'npufleet'
      vars:
        pod:
          apiVersion: v1
          kind: Pod
          metadata: {namespace: "{{ awx_namespace }}"}
          spec:
            automountServiceAccountToken: false
            securityContext: {fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
            # AWX adds the image and the command.
            containers:
              - name: worker
                volumeMounts: [{name: npufleet, mountPath: "{{ volume }}"}]
            volumes:
              - {name: npufleet, persistentVolumeClaim: {claimName: npufleet}}

    - name: Add the project
      awx.awx.project:
        name: npufleet
        organization: "{{ organization }}"
        scm_type: git
        scm_url: "{{ repository_url }}"
        wait: true

    - name: Add the type of credential that holds gate_notify
      awx.awx.credential_type:
        name: npufleet alerts
        kind: cloud
        inputs:
          fields: [{id: urls, label: "Apprise URLs, with spaces between them", type: string, secret: true}]
          required: [urls]
        injectors:
          extra_vars: {gate_notify: "{% raw %}{{ urls }}{% endraw %}"}

    # A survey's default would override the inventory, and a required question would refuse a launch without a body.
    - name: Add the gate
      awx.awx.job_template:
        <<: &template
          project: npufleet
          organization: "{{ organization }}"
          inventory: "{{ inventory }}"
          credentials: "{{ [credential, alerts_credential] | select | list }}"
          become_enabled: true
          forks: 100
          instance_groups: ["{{ instance_group }}"]
        name: npufleet gate
        playbook: playbooks/gate.yml
        ask_limit_on_launch: true
        extra_vars:
          # The job itself fills in its id, so that each has a folder of its own.
          <<: &kept
            npufleet_report_dir: "{{ volume }}/reports/{% raw %}{{ awx_job_id }}{% endraw %}"
            gate_report_url: "{{ reports_url }}/{% raw %}{{ awx_job_id }}{% endraw %}"
            gate_history: "{{ volume }}/history"
          gate_fleet_size: "{{ fleet_size }}"
        survey_enabled: true
        survey_spec:
          name: Gate
          description: What to look for
          spec:
            - {variable: gate_codes, question_name: Error codes of the job that died, type: text, required: false}
            - {variable: gate_max_failed, question_name: Hosts that may fail, type: text, required: false}
            - variable: gate_ping
              question_name: Ping between the NPUs
              type: multiplechoice
              required: false
              choices: ["false", "true"]

    - name: Add the diagnosis of a job
      awx.awx.job_template:
        <<: *template
        name: npufleet diagnose
        playbook: playbooks/diagnose.yml
        ask_limit_on_launch: true
        extra_vars: *kept
        survey_enabled: true
        survey_spec:
          name: Diagnose
          description: The job that has died or hangs
          spec:
            - {variable: diagnose_job, question_name: "Slurm job id, or NAMESPACE/NAME", type: text, required: false}
            - {variable: diagnose_logs, question_name: Paths of its logs on the hosts, type: text, required: false}
            - {variable: diagnose_since, question_name: "Earliest time, such as 2h", type: text, required: false}

    - name: Add the check of converge
      awx.awx.job_template:
        <<: *template
        name: npufleet converge check
        playbook: playbooks/converge.yml
        extra_vars: *kept
        job_type: check
        diff_mode: true

    - name: Add converge
      awx.awx.job_template:
        <<: *template
        name: npufleet converge
        playbook: playbooks/converge.yml
        extra_vars: *kept
        diff_mode: true

    - name: Add the sliced collection
      awx.awx.job_template:
        <<: *template
        name: npufleet collect
        playbook: playbooks/collect.yml
        # The snapshots travel as artifacts, and need no folder on the volume.
        job_slice_count: 4

    # It knows the other slices' ports from their first snapshots. Without gate_ping, it ends at once.
    - name: Add the sliced pings
      awx.awx.job_template:
        <<: *template
        name: npufleet collect with pings
        playbook: playbooks/collect.yml
        extra_vars: {gate_snapshots: artifacts}
        job_slice_count: 4

    - name: Add the gate on snapshots
      awx.awx.job_template:
        <<: *template
        name: npufleet gate on snapshots
        playbook: playbooks/gate.yml
        extra_vars:
          <<: *kept
          gate_snapshots: artifacts
          gate_fleet_size: "{{ fleet_size }}"

    - name: Add the publication of labels and topology
      awx.awx.job_template:
        <<: *template
        name: npufleet publish
        playbook: playbooks/publish.yml
        extra_vars: *kept
        diff_mode: true

    - name: Add the plan of a roll
      awx.awx.job_template:
        <<: *template
        name: npufleet rollout plan
        playbook: playbooks/rollout_plan.yml
        extra_vars: *kept

    - name: Add the roll
      awx.awx.job_template:
        <<: *template
        name: npufleet rollout
        playbook: playbooks/rollout.yml
        extra_vars: *kept

    - name: Add the support bundle
      awx.awx.job_template:
        <<: *template
        name: npufleet support bundle
        playbook: playbooks/support_bundle.yml
        extra_vars: *kept
        ask_limit_on_launch: true

    - name: Add the fleet's report
      awx.awx.job_template:
        <<: *template
        name: npufleet fleet report
        playbook: playbooks/fleet_report.yml
        extra_vars: *kept
        survey_enabled: true
        survey_spec:
          name: Report
          description: Without an answer, the period is the last 30 days
          spec:
            - {variable: fleet_report_month, question_name: "Month, such as 2026-12 or last", type: text, required: false}

    - name: Report each month
      awx.awx.schedule:
        name: Monthly report
        organization: "{{ organization }}"
        unified_job_template: npufleet fleet report
        extra_data: {fleet_report_month: last}
        rrule: DTSTART:20260101T060000Z RRULE:FREQ=MONTHLY;INTERVAL=1;BYMONTHDAY=1

    - name: Add the end of a failure branch
      awx.awx.job_template:
        <<: *template
        name: npufleet fail
        playbook: examples/awx/fail.yml

    # The gate always follows: it names the hosts of a slice that died. repair.yml adds to this workflow.
    - name: Add the workflow that gates a large fleet
      awx.awx.workflow_job_template:
        name: npufleet fleet gate
        organization: "{{ organization }}"
        workflow_nodes:
          - identifier: collect
            unified_job_template: {name: npufleet collect, type: job_template}
            related: {always_nodes: [{identifier: ping}]}
          - identifier: ping
            unified_job_template: {name: npufleet collect with pings, type: job_template}
            related: {always_nodes: [{identifier: judge}]}
          - identifier: judge
            unified_job_template: {name: npufleet gate on snapshots, type: job_template}

    - name: Run it each night
      awx.awx.schedule:
        name: Nightly gate
        organization: "{{ organization }}"
        unified_job_template: npufleet fleet gate
        rrule: DTSTART:20260101T020000Z RRULE:FREQ=DAILY;INTERVAL=1

    - name: Add the workflow that changes the fleet
      awx.awx.workflow_job_template:
        name: npufleet change
        organization: "{{ organization }}"
        survey_enabled: true
        survey_spec:
          name: Change
          description: What converge may do
          spec:
            - {variable: npufleet_hosts, question_name: Host pattern, type: text, required: false}
            - variable: ranktable_quarantine
              question_name: Move a bad ranktable aside
              type: multiplechoice
              required: false
              choices: ["false", "true"]
        workflow_nodes:
          - identifier: check
            unified_job_template: {name: npufleet converge check, type: job_template}
            related: {success_nodes: [{identifier: approve}], failure_nodes: [{identifier: failed}]}
          - identifier: approve
            unified_job_template:
              name: Apply the diff
              description: The diff is in the output of this workflow's job "npufleet converge check".
              type: workflow_approval
              timeout: 86400
            related: {success_nodes: [{identifier: converge}], failure_nodes: [{identifier: failed}]}
          - identifier: converge
            unified_job_template: {name: npufleet converge, type: job_template}
            related: {success_nodes: [{identifier: gate}], failure_nodes: [{identifier: failed}]}
          - identifier: gate
            unified_job_template: {name: npufleet gate, type: job_template}
            related: {failure_nodes: [{identifier: failed}]}
          - identifier: failed
            unified_job_template: {name: npufleet fail, type: job_template}

    # The plan's artifact carries its digest to the roll.
    - name: Add the workflow that rolls the fleet forward
      awx.awx.workflow_job_template:
        name: npufleet roll forward
        organization: "{{ organization }}"
        extra_vars:
          gate_fleet_size: "{{ fleet_size }}"
          probe_use_targets: true
        survey_enabled: true
        survey_spec:
          name: Roll
          description: The targets and the drain are in the inventory
          spec:
            - {variable: rollout_max_unavailable, question_name: Hosts that may be out at once, type: text, required: false}
            - variable: rollout_allow_reboot
              question_name: Reboot hosts
              type: multiplechoice
              required: false
              choices: ["false", "true"]
            - {variable: rollout_take_over, question_name: Id of a roll that has died, type: text, required: false}
        workflow_nodes:
          - identifier: plan
            unified_job_template: {name: npufleet rollout plan, type: job_template}
            related: {success_nodes: [{identifier: approve}], failure_nodes: [{identifier: failed}]}
          - identifier: approve
            unified_job_template:
              name: Roll these waves
              description: >-
                The waves are in the output and the artifacts of this workflow's job "npufleet rollout plan".
                With that job's id, the whole plan is at {{ reports_url }}/ID/rollout-plan.json
              type: workflow_approval
              timeout: 86400
            related: {success_nodes: [{identifier: roll}], failure_nodes: [{identifier: failed}]}
          - identifier: roll
            unified_job_template: {name: npufleet rollout, type: job_template}
            related: {success_nodes: [{identifier: gate}], failure_nodes: [{identifier: failed}]}
          - identifier: gate
            unified_job_template: {name: npufleet gate, type: job_template}
            related: {failure_nodes: [{identifier: failed}]}
          - identifier: failed
            unified_job_template: {name: npufleet fail, type: job_template}
