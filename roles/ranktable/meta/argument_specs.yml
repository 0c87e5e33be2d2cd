---
argument_specs:
  main:
    short_description: Validate, quarantine and generate HCCL ranktables
    description:
      - Judges each host's C(/etc/hccl_rootinfo.json), and checks and writes jobs' tables on the controller.
    options:
      ranktable_quarantine:
        description: Rename a host file that is invalid or does not match the hardware. Nothing is deleted.
        type: bool
        default: false
      ranktable_jobs:
        description: The tables to write. Each group may have its own.
        type: list
        elements: dict
        default: []
        options:
          dest:
            description: The file on the controller, absolute or relative to the current directory.
            type: path
            required: true
          hosts:
            description: A host pattern, or host names in rank order. By default, the hosts that declare the table.
            type: raw
          devices:
            description: Physical ids, as one list for all hosts or as a list by host. By default, every NPU.
            type: raw
          version:
            description: V(auto) is 2.0 on A5, 1.2 for A3 hosts that are all in super pods, and 1.0 otherwise.
            type: str
            choices: [auto, "1.0", "1.2", "2.0"]
            default: auto
      ranktable_verify:
        description: Tables on the controller that must fit the play's hosts.
        type: list
        elements: path
        default: []
      ranktable_server_id:
        description: This host's C(server_id) in a table. By default, its inventory name.
        type: str
