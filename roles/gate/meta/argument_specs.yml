---
argument_specs:
  main:
    short_description: Judge a fleet of Ascend and RDMA hosts, and report
    description:
      - Probes every host of the play afresh, writes C(gate.json), prints a summary, and ends the run unless the
        fleet passes. It also reads the other roles' variables, to find drift. Do not use it with C(serial).
      - The result of M(npufleet.ascend.fleet_gate) is left in C(gate_result).
    options:
      npufleet_report_dir:
        description: The folder of the report on the controller, absolute or relative to the current directory.
        type: str
        default: npufleet-report
      npufleet_expect:
        description: What the hosts of a group should have. A key that is left out is not checked.
        type: dict
        options:
          generation:
            description: The chips' generation.
            type: str
            choices: ["310", 310B, 310P, 910A, A2, A3, A5, none]
          npu_count:
            description: The number of chips. A card with two chips counts twice.
            type: int
          driver_version:
            description: The loaded driver's version.
            type: str
          firmware_version:
            description: Every chip's firmware version.
            type: str
          hcas:
            description: The names of the HCAs that must be up, or their number.
            type: raw
          device_fabric:
            description: Whether jobs use the NPUs' own links. By default they do where any of those links is up.
            type: bool
      gate_skip_rules:
        description: Rules that do not count on this host. The report lists them as left out where they would hit.
        type: list
        elements: str
        default: []
      gate_enforce:
        description: Fail unless the fleet passes. With V(false), the play goes on and can read C(gate_result).
        type: bool
        default: true
