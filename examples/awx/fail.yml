---
# AWX counts a workflow as successful once a failure has an edge to follow, so that branch must end here.
- name: Fail the workflow
  # The first host takes the failure, which must not be one of the fleet.
  hosts: localhost,all
  gather_facts: false
  tasks:
    - name: Fail with the cause, or else the gate's summary  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: "{{ npufleet_failure | default(npufleet_gate.summary) | default('An earlier step failed, was denied or timed out.') }}"
      run_once: true
