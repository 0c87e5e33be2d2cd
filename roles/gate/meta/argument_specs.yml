---
argument_specs:
  main:
    short_description: Judge a fleet of Ascend and RDMA hosts, and report
    description:
      - Probes every host of the play afresh, writes the reports, prints a summary, and ends the run unless the
        fleet passes. It also reads the other roles' variables, to find drift. Do not use it with C(serial).
      # Ansible's check of an option would print a value that is not a valid template, and this one is a secret.
      - The result is left in C(gate_result). C(gate_notify) is a list of Apprise URLs that are told of each change.
    options:
      npufleet_report_dir:
        description: The folder of the report on the controller, absolute or relative to the current directory.
        type: path
        default: npufleet-report
      npufleet_rack:
        description: Where the host stands, for its ticket and for C(fleet_report). By default, its rack in an A5 super pod.
        type: str
      npufleet_expect:
        description: What the hosts of a group should have. A key that is left out is not checked.
        type: dict
        options:
          generation:
            description: The chips' generation, such as V(A2) or V(310P), or V(none).
            type: str
          chip:
            description: The chips' name, such as V(910B3).
            type: str
          fabric:
            description: A name of your own. Hosts are compared and pinged only within one generation and fabric.
            type: str
          containers:
            description: Whether jobs run in containers, so that a runtime must be able to hand out NPUs.
            type: bool
          idle:
            description: Whether no process may hold an NPU, as before a launch.
            type: bool
          min_driver_version:
            description: The oldest driver that the jobs' images accept.
            type: str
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
            description: Whether jobs use the NPUs' own links. By default they do where any of those links is up, or has been.
            type: bool
      gate_skip_rules:
        description: Rules that do not count on this host. The report lists them as left out where they would hit.
        type: list
        elements: str
        default: []
      gate_rules:
        description: The only rules that count on this host. By default, all.
        type: list
        elements: str
        default: []
      gate_severity:
        description: V(fail) or V(warn) by rule id, in place of the rule's own severity.
        type: dict
        default: {}
      gate_waivers:
        description: Findings that are shown, and do not block until a date.
        type: list
        elements: dict
        default: []
        options:
          rule:
            description: The rule's id.
            type: str
            required: true
          reason:
            description: Why it is waived.
            type: str
            required: true
          expires:
            description: The last day on which it holds, in UTC, as YYYY-MM-DD.
            type: raw
            required: true
          hosts:
            description: Host names, short or long. Without this key, every host that has this variable; blank, none.
            type: list
            elements: str
          devices:
            description: Physical ids of NPUs, or names of HCAs. Without this key, every device; blank, none.
            type: list
            elements: str
      gate_max_failed:
        description: The number or share of blocked hosts with which the fleet still passes, such as V(3) or V(2%).
        type: raw
        default: 0
      gate_codes:
        description: Error codes of a job that died. The findings that explain them come first.
        type: list
        elements: str
        default: []
      gate_log:
        description: The log of a job that died, on the controller. The gate finds the codes, hosts and devices in it.
        type: str
      gate_ping:
        description: Ping between the NPUs. That sends traffic, and costs a second execution per host.
        type: bool
        default: false
      gate_cabling_plan:
        description: A CSV file on the controller with the columns host, npu, switch and port.
        type: str
      gate_tasks:
        description: A task file on the controller that runs after the probe and sets C(gate_checks).
        type: path
      gate_snapshots:
        description: Files, folders or patterns of snapshots to judge, with no host contact. V(artifacts) means Tower's.
        type: list
        elements: str
        default: []
      gate_snapshot_max_age:
        description: Hours after which a snapshot's host is unknown. V(0) accepts any age.
        type: float
        default: 24
      gate_baseline:
        description: Earlier snapshots, to show what changed and which error counters grew.
        type: list
        elements: str
        default: []
      gate_history:
        description: The controller's folder for the incidents and a record of each gate. By default, C(history) in C(npufleet_report_dir).
        type: str
      gate_history_days:
        description: The days for which a record of C(gate_history) is kept.
        type: int
        default: 30
      gate_close:
        description: Incidents that a person closes, each as C(HOST), C(HOST/RULE) or C(HOST/RULE/PART). C(*) matches any.
        type: list
        elements: str
        default: []
      gate_close_reason:
        description: Why the incidents of C(gate_close) end. It is kept with them.
        type: str
      gate_report_url:
        description: The address at which a web server offers C(npufleet_report_dir). The summary then links to the page.
        type: str
      gate_fleet_size:
        description: The fewest hosts that the whole inventory has. A job that sees fewer cannot pass.
        type: int
      gate_snapshot_artifact:
        description: Whether C(collect) also publishes its snapshot as an artifact. By default it does under Tower.
        type: bool
      gate_enforce:
        description: Fail unless the fleet passes. With V(false), the play goes on and can read C(gate_result).
        type: bool
        default: true
