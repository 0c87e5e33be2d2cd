---
argument_specs:
  main:
    short_description: Install a check that a scheduler runs between jobs
    description:
      - Writes C(/usr/local/sbin/npufleet-check), which is one file with the gate's probe, the rules that need no peers,
        and the host's expectations and policy. It changes no file of a scheduler.
    options:
      node_check_state:
        description: Whether the host has the check. If it is unset, this role installs it, and C(converge) renews it where it is.
        type: str
        choices: [present, absent]
      node_check_timeout:
        description: The seconds after which the check ends, whatever the driver or Slurm does. From 5 to 600.
        type: float
        default: 25
      node_check_drain:
        description: Consent that the check drains a blocked node when Slurm runs it as C(HealthCheckProgram).
        type: bool
        default: false
      node_check_max_drained:
        description: The number or share of like Slurm nodes that one cause may take out, such as V(3) or V(10%).
        type: raw
        default: 10%
