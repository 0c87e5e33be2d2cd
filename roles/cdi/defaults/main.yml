---
cdi_state: present
cdi_quarantine: false
cdi_driver_mount: tree
cdi_mount_rootinfo: false
cdi_extra_mounts: []
cdi_configure_runtimes: false
cdi_allow_restart: false
