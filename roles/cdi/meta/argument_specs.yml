---
argument_specs:
  main:
    short_description: Write the CDI spec of a host's Ascend NPUs
    description:
      - Writes C(/etc/cdi/huawei.com-npu.yaml), and says which container runtimes will not read it.
    options:
      cdi_state:
        description:
          - V(absent) removes our spec, and tells the gate that the host needs none.
          - If you set V(present) yourself, the gate requires the spec even before the role has run.
        type: str
        choices: [present, absent]
        default: present
      cdi_quarantine:
        description: Rename a spec that someone else wrote under our file's name, and write ours in its place.
        type: bool
        default: false
      cdi_driver_mount:
        description:
          - V(tree) mounts the whole driver, read-only.
          - V(minimal) mounts its libraries, headers, topology files, version file and C(hccn_tool).
        type: str
        choices: [tree, minimal]
        default: tree
      cdi_mount_rootinfo:
        description: On A5, mount C(/etc/hccl_rootinfo.json) if it is valid.
        type: bool
        default: false
      cdi_extra_mounts:
        description: The site's own mounts. One whose host path does not exist is left out, with a note.
        type: list
        elements: dict
        default: []
        options:
          host_path:
            description: An absolute path on the host.
            type: str
            required: true
          container_path:
            description: The path in the container. By default, the same.
            type: str
          read_only:
            description: Whether the mount is read-only.
            type: bool
            default: true
      cdi_configure_runtimes:
        description: Enable CDI where the configuration of Docker or containerd keeps it off.
        type: bool
        default: false
      cdi_allow_restart:
        description: Restart a daemon that was reconfigured. That can stop its containers.
        type: bool
        default: false
