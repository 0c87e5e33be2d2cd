---
# AWX counts a workflow as successful once a failure has an edge to follow, so that branch must end here.
- name: Fail the workflow
  hosts: all,localhost
  gather_facts: false
  tasks:
    - name: Fail with the gate's summary  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: "{{ npufleet_gate.summary | default('An earlier step failed, was denied or timed out.') }}"
      run_once: true
