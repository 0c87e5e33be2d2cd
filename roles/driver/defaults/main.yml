---
driver_allow_reboot: false
driver_allow_firmware_mismatch: false
driver_allow_removal: false
driver_prebuilt: false
driver_stage_timeout: 1800
driver_idle_timeout: 300
driver_install_timeout: 3600
driver_reboot_timeout: 1800
driver_return_timeout: 600
