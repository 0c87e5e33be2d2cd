---
- name: Build the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Boot the guests
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab.guests, up, "{{ molecule_ephemeral_directory }}/lab"]
        chdir: "{{ lookup('env', 'MOLECULE_PROJECT_DIRECTORY') }}"
        creates: "{{ molecule_ephemeral_directory }}/lab"
