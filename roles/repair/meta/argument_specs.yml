---
argument_specs:
  main:
    short_description: Take sick hosts and chips out, repair them, and put them back
    description:
      - Gates the fleet, takes the blocked hosts out, applies the remedies that are allowed, and releases the hosts that
        then pass. The task files C(quarantine.yml) and C(release.yml) do only their part. Do not use it with C(serial).
      - The variables of the roles C(probe) and C(gate) apply, and with C(repair_burn_in) those of C(burn_in). Some
        variables of C(rollout), C(driver) and C(topology) set the drain, the lock, the waits and the access to the
        scheduler. The role's README lists them. The outcome is left in C(repair_result).
    options:
      repair_hosts:
        description: Patterns of the only hosts to act on. C(quarantine) takes them out even if they pass the gate,
          and C(release) needs it for a host that only a person may put back.
        type: list
        elements: str
        default: []
      repair_reason:
        description: Why C(quarantine) takes the named hosts or chips out, or why C(release) puts them back.
        type: str
      repair_bmc_address:
        description: The address of the host's BMC, for its ticket. By default, what C(ipmitool) says.
        type: str
      repair_server_serial:
        description: The server's serial number, for its ticket. By default, what its firmware says.
        type: str
      repair_fence:
        description: Where one chip is all that blocks a host, that chip is fenced, and the host goes on.
        type: bool
        default: false
      repair_chips:
        description: The physical ids that C(quarantine) fences on the named hosts, in place of taking these out.
        type: list
        elements: int
        default: []
      repair_allow_converge:
        description: Consent to converge a drained host.
        type: bool
        default: false
      repair_allow_restore:
        description: Consent to give a drained host's ports the settings of its C(hccn.conf).
        type: bool
        default: false
      repair_allow_reset:
        description: Consent to reset a drained host's chip, which may reset all of its chips.
        type: bool
        default: false
      repair_allow_reboot:
        description: Consent to reboot a drained host.
        type: bool
        default: false
      repair_allow_no_bundle:
        description: Consent to reset or reboot a host whose support bundle could not be saved.
        type: bool
        default: false
      npufleet_bundle_mib:
        description: The most MiB of evidence in a support bundle, before it is compressed.
        type: int
        default: 32
      repair_burn_in:
        description: V(release) burns a host in before it goes back. V(all) also begins with a burn-in of all idle hosts,
          so that slow parts are taken out. Both need C(burn_in_consent).
        type: str
        choices: [none, release, all]
        default: none
      repair_max_unavailable:
        description: The breaker trips if more hosts would be out, with those that are out for any other reason. A share
          is rounded down, to no less than one. By default 10%, and at least two hosts.
        type: str
      repair_max_same_cause:
        description: The breaker trips if one finding would take out or fence more hosts at once. A share is rounded
          down, to no less than two.
        type: str
        default: 2%
      repair_reset_breaker:
        description: The id of the tripped breaker, which resets it.
        type: str
