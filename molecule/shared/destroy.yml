---
- name: Remove the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop the fleet and delete it
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab, destroy, "{{ molecule_ephemeral_directory }}/lab"]
        chdir: "{{ lookup('env', 'MOLECULE_PROJECT_DIRECTORY') }}"
        removes: "{{ molecule_ephemeral_directory }}/lab"
