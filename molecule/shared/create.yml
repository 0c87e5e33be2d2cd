---
- name: Build the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Build the scenario's fleet
      ansible.builtin.command:
        argv: "{{ lab_command + (['--ssh'] if lookup('env', 'MOLECULE_SCENARIO_NAME') is match('ssh|roll') else []) }}"
        chdir: "{{ lookup('env', 'MOLECULE_PROJECT_DIRECTORY') }}"
        creates: "{{ molecule_ephemeral_directory }}/lab"
      vars:
        lab_command:
          - "{{ ansible_playbook_python }}"
          - -m
          - tests.lab
          - build
          - "{{ molecule_scenario_directory }}/fleet.yml"
          - "{{ molecule_ephemeral_directory }}/lab"
