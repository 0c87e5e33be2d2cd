---
- name: Check the variables  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: diagnose.check}
  register: __diagnose
  run_once: true

- name: Find the job's hosts  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: diagnose.plan}
  delegate_to: "{{ __diagnose.slurm_host | default(inventory_hostname, true) }}"
  when: not __diagnose.is_offline
  run_once: true

- name: Read the host and its logs
  npufleet.ascend._host: {step: diagnose.read}
  register: __probe
  # In this mode the probe leaves out the TLS query that writes to hccn.conf, whatever probe_query_tls says.
  check_mode: true
  # A host that cannot be read is evidence.
  ignore_errors: true
  ignore_unreachable: true

- name: Find the cause  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: diagnose.conclude}
  register: __diagnose
  run_once: true

- name: Send the news  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: alerts.notify, page: diagnosis.html}
  run_once: true

- name: Show the result  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ __diagnose.summary }}"
  run_once: true
