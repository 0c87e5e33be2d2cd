---
# The step itself looks whether gate_notify is set. An error in a condition would print the URLs.
- name: Send the news  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: alerts.notify}
  run_once: true
