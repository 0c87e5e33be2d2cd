---
argument_specs:
  main:
    short_description: Name the culprit of a dead or hung job
    description:
      - Reads the logs and the live ranks of a job's hosts, and writes C(diagnosis.json) and C(diagnosis.html). It
        changes nothing on the hosts.
    options:
      diagnose_job:
        description: A Slurm job's id, such as V(48213) or V(48213_4), or V(NAMESPACE/NAME) of a Kubernetes workload.
          It gives the hosts, the time and the logs. Without it, the run's hosts are read.
        type: str
      diagnose_logs:
        description: Files, folders or patterns on the host, in place of the usual places. It may differ by host.
        type: list
        elements: str
        default: []
      diagnose_dir:
        description: A folder on the controller, with one folder of collected logs for each host. No host is contacted.
        type: path
      diagnose_since:
        description: The earliest time, such as V(2h), V(3 days) or V(2027-01-15 03:00 +08:00). A time without a zone
          is in the controller's zone.
        type: raw
