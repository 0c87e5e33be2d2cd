---
argument_specs:
  main:
    short_description: Apply the device network, ranktable, CDI and transport roles from one probe
    description:
      - Runs the roles on the hosts whose facts show work for them, and probes those hosts again. One role's
        refusal stops no other. Follow it with the role C(gate), which fails the host with that refusal.
    options:
      npufleet_converge_roles:
        description: The roles to apply. Their order is fixed. V(node_check) installs nothing without C(node_check_state).
        type: list
        elements: str
        choices: [hccn, ranktable, cdi, transport, node_check]
        default: [hccn, ranktable, cdi, transport, node_check]
