---
argument_specs:
  main:
    short_description: Roll a fleet forward by generation, in waves that can be resumed
    description:
      - Plans the waves, and for each drains, installs, reboots, converges, gates and releases. In check mode it only
        plans. Do not use it with C(serial).
      - The variables of the roles C(probe) and C(gate) apply, as do those of the roles that it converges, and with
        C(rollout_labels) those of C(node_labels). Some variables of C(driver) and C(topology) set the installation and
        the access to the scheduler. The role's README lists them.
      - The plan is left in C(rollout_plan_result), and the outcome in C(rollout_result).
    options:
      rollout_targets:
        description: By generation, its C(driver), C(firmware), C(rollback_drivers) and C(settings). It may differ
          between groups, as it must where one generation has both architectures.
        type: dict
        default: {}
      rollout_order:
        description: The generations that go first. The others follow, the oldest first.
        type: list
        elements: str
        default: []
      rollout_max_unavailable:
        description: The hosts that may be out of service at once, with those that are down anyway. A share is
          rounded down, to no less than one.
        type: str
        default: 10%
      rollout_max_failed:
        description: The number or share of hosts that may fail before the roll stops.
        type: str
        default: "0"
      rollout_domain_by:
        description: Where a failure domain comes from. V(auto) takes the super pod, else the NPUs' leaf switches.
        type: str
        choices: [auto, super_pod, leaf, none]
        default: auto
      rollout_domain:
        description: A host's failure domain, in place of the above.
        type: str
      rollout_digest:
        description: The digest of the approved plan. By default, that of Tower's artifact C(npufleet_rollout_plan).
        type: str
      rollout_drain:
        description: How hosts are taken out of service. A roll needs it. So do C(quarantine), C(release) and
          C(repair), which do not take V(tasks). A burn-in only asks this scheduler for running jobs.
        type: str
        choices: [kubernetes, slurm, tasks, none]
      rollout_drain_timeout:
        description: Seconds to wait for a host's jobs to leave, and for room among the unavailable hosts. After
          that, a roll defers the host.
        type: int
        default: 3600
      rollout_wait_for_jobs:
        description: With Kubernetes, let Jobs and the pods that hold NPUs finish, and only then evict the others.
        type: bool
        default: false
      rollout_drain_options:
        description: Further C(delete_options) of C(kubernetes.core.k8s_drain).
        type: dict
        options:
          force:
            description: Evict pods that no controller would replace.
            type: bool
            default: false
          delete_emptydir_data:
            description: Evict pods that have local data, which is lost.
            type: bool
            default: false
          terminate_grace_period:
            description: Seconds for a pod to end, in place of its own.
            type: int
      rollout_stop_daemonsets:
        description: With Kubernetes, consent to stop these DaemonSets on a drained Node, each as C(NAMESPACE/NAME).
          A driver cannot be installed while a device plugin or an exporter holds the NPUs.
        type: list
        elements: str
        default: []
      rollout_release_timeout:
        description: Seconds to wait until the scheduler has a released host in service again.
        type: int
        default: 600
      rollout_drain_tasks:
        description: With V(tasks), a task file on the controller that takes a host out of service.
        type: path
      rollout_release_tasks:
        description: With V(tasks), the file that puts it back.
        type: path
      rollout_before_tasks:
        description: A task file that runs on each host once it is drained.
        type: path
      rollout_after_tasks:
        description: A task file that runs on each host once it has passed the gate, before its release.
        type: path
      rollout_allow_reboot:
        description: Consent to reboots. A roll that installs any package needs it.
        type: bool
        default: false
      rollout_labels:
        description: Publish a wave's labels before its release. By default, where Kubernetes drains.
        type: bool
      rollout_soak:
        description: Seconds for which a released wave runs jobs before it is gated again and the next one starts.
        type: int
        default: 60
      rollout_rollback:
        description: Give a host that fails after its drain its previous driver and configuration back.
        type: bool
        default: false
      rollout_lock_hosts:
        description: The hosts that keep the lock. By default, six of the inventory, and each run also looks for a lock on its own hosts.
        type: list
        elements: str
        default: []
      rollout_take_over:
        description: The id of a roll, repair or burn-in that has died, whose lock this run may take. It also lets
          C(converge) and the other roles change a dead roll's hosts.
        type: str
