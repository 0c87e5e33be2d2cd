---
argument_specs:
  main:
    short_description: Load idle hosts, and name the slow part
    description:
      - Sends traffic between the ports of idle hosts and loads their chips. Then it runs the gate, whose findings
        name what is slow.
      - The variables of the roles C(probe) and C(gate) apply. Some variables of C(rollout) and C(topology) set the lock
        and the access to the scheduler. The role's README lists them. The result is left in C(burn_in_result).
    options:
      burn_in_consent:
        description: Allows the load. A host without it is left out, also as a partner.
        type: bool
        default: false
      burn_in_hosts:
        description:
          - Patterns of the hosts to test. By default, all of the play. A named host that is busy does not pass.
          - A few of the play's other idle hosts lend their ports as partners, and their chips for comparison.
        type: list
        elements: str
        default: []
      burn_in_tests:
        description: The NPUs' ports, the HCAs, each chip with C(ascend-dmi), and each host with C(hccl_test).
        type: list
        elements: str
        choices: [ports, hcas, chips, hccl]
        default: [ports, hcas, chips, hccl]
      burn_in_required_tests:
        description:
          - The tests that must run on all parts of a host, or it does not pass. V(none) requires no test.
          - By default, a host must only have the tools for C(burn_in_tests), if you have set that.
        type: list
        elements: str
        choices: [ports, hcas, chips, hccl, none]
      burn_in_duration:
        description:
          - The seconds for which the tests are repeated on a host, while its heat, throttling, errors and link drops
            are watched. Up to 259200, which is three days. With 0, each test runs once.
          - C(repair) and C(release) do not use it. They soak a host only as long as its incident asks.
        type: int
        default: 0
      burn_in_seconds:
        description: How long a pair sends in each direction. From 1 to 500.
        type: int
        default: 5
      burn_in_tolerance:
        description: The percentage by which a part may be slower than its peers. From 1 to 50.
        type: float
        default: 5
      burn_in_floor:
        description: The percentage of its line rate that a port must reach, whatever its peers do.
        type: float
        default: 80
      burn_in_timeout:
        description:
          - The seconds that Ansible may take to start a round on all hosts. From 1 to 900.
          - If the controller dies, a host waits so long for its partners before it resets its ports.
        type: int
        default: 600
      burn_in_hca_traffic_class:
        description: The jobs' traffic class on RoCE HCAs, from 0 to 255. By default, that of the HCA.
        type: int
      burn_in_soft_roce:
        description: Also loads software HCAs, such as C(rxe0), to rehearse a burn-in. C(burn_in_floor) does not apply
          to them.
        type: bool
        default: false
