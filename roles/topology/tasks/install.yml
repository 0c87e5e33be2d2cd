---
- name: Install the topology  # noqa: run-once[task]
  run_once: true
  when: __topology_settings.topology_install | length > 0
  block:
    - name: Refuse to install a partial view
      ansible.builtin.fail:
        msg: "The topology was not installed, because {{ topology_result.partial }}. {{ __topology_way_on }}"
      vars:
        __topology_way_on: "{{ __topology_if_unread if 'topology_max_missing' in topology_result.partial else __topology_if_outside }}"
      when: topology_result.partial is truthy

    - name: Require Slurm's host
      ansible.builtin.fail:
        msg: Set npufleet_slurm_host to the inventory host that has Slurm's configuration
      when: __topology_slurm_files | length > 0 and __topology_settings.npufleet_slurm_host not in groups.all

    - name: Install Slurm's files
      npufleet.ascend.topology_resources:
        folder: "{{ topology_result.folder }}"
        scheduler: slurm
        timeout: "{{ __topology_run.distinct.topology_timeout | max }}"
      delegate_to: "{{ __topology_settings.npufleet_slurm_host or inventory_hostname }}"
      register: __topology_slurm
      when: __topology_slurm_files | length > 0

    - name: Install the objects of Volcano and Kueue
      npufleet.ascend.topology_resources:
        folder: "{{ topology_result.folder }}"
        scheduler: "{{ __topology_scheduler }}"
      loop: "{{ __topology_settings.topology_install | difference(__topology_slurm_files) | sort }}"
      loop_control:
        loop_var: __topology_scheduler
      register: __topology_objects
