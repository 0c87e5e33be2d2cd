---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_reports: false

- name: Capture what the probes read
  hosts: "{{ npufleet_hosts | default('all') }}"
  gather_facts: false
  vars:
    __capture_folder: "{{ npufleet_report_dir | default('npufleet-report', true) | expanduser | realpath }}"
    # The stand-ins are random, so this digest says nothing about the host.
    __capture_path: "{{ __capture_folder }}/capture-{{ (__capture.bundle | to_json | hash('sha256'))[:12] }}.json"
  tasks:
    - name: Read the settings
      npufleet.ascend.role_settings:
      register: __capture_read

    - name: Record the probes' inputs
      npufleet.ascend.probe_inputs:
        root: "{{ __capture_read.settings.npufleet_root }}"
        source: "{{ __capture_read.settings.probe_source }}"
        timeout: "{{ __capture_read.settings.probe_timeout }}"
        concurrency: "{{ __capture_read.settings.probe_concurrency }}"
        tent_file: "{{ __capture_read.settings.transport_tent_file | default(omit, true) }}"
        ucx_prefix: "{{ __capture_read.settings.transport_ucx_prefix | default(omit, true) }}"
        names: ["{{ inventory_hostname }}", "{{ ansible_host | default(inventory_hostname) }}"]
      register: __capture

    - name: Save the bundle as the controller's own user
      delegate_to: localhost
      become: false
      check_mode: false
      vars:
        # An inventory's variable outranks the keyword.
        ansible_become: false
      block:
        - name: Create the folder  # noqa: risky-file-permissions
          ansible.builtin.file:
            path: "{{ __capture_folder }}"
            state: directory

        - name: Write the bundle
          ansible.builtin.copy:
            content: "{{ __capture.bundle | npufleet.ascend.capture_renamed(inventory_hostname) | to_nice_json }}\n"
            dest: "{{ __capture_path }}"
            mode: "0600"
          diff: false

    - name: Say where it is
      ansible.builtin.debug:
        msg: "{{ __capture_path }}: read it before you share it"
