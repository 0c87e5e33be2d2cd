---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: support_bundle

- name: Save each host's evidence for the vendor
  hosts: "{{ npufleet_hosts | default('all', true) }}"
  gather_facts: false
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('support_bundle' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Check the variables and the controller's free space  # noqa: run-once[task]
          npufleet.ascend._fleet: {step: support.check}
          run_once: true

        - name: Save the host's bundle
          npufleet.ascend._host: {step: support.save}
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: End the run
  ansible.builtin.import_playbook: _end.yml
  vars: {__npufleet_playbook: support_bundle}
