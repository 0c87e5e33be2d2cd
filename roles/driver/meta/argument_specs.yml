---
argument_specs:
  main:
    short_description: Install the NPU driver and firmware from the vendor's packages
    description:
      - Stages and checks the packages whose version does not run yet, waits until the NPUs are idle, installs,
        reboots if needed, and checks the versions that then run. It drains nothing; the role C(rollout) does.
    options:
      driver_version:
        description: The driver that must be loaded afterwards.
        type: str
      driver_package:
        description: Its C(.run) file on the controller, or a URL that the host fetches. Without it, the driver stays.
        type: str
      driver_checksum:
        description: That file's checksum, as C(sha256:HEX) or C(sha512:HEX).
        type: str
      driver_firmware_version:
        description: The firmware that every chip must run afterwards.
        type: str
      driver_firmware_package:
        description: Its file or URL. Without it, the firmware stays.
        type: str
      driver_firmware_checksum:
        description: That file's checksum.
        type: str
      driver_allow_reboot:
        description: Consent to a reboot. Only the installer knows whether one is needed, so every package needs it.
        type: bool
        default: false
      driver_allow_firmware_mismatch:
        description: Install a driver although its package says that the installed firmware does not fit it.
        type: bool
        default: false
      driver_allow_removal:
        description: Let the driver's installer remove live patches, UBEngine-mgmt and a driver that came as a deb or rpm.
        type: bool
        default: false
      driver_prebuilt:
        description: The driver's package has modules for the running kernel, so the host needs no headers or compiler.
        type: bool
        default: false
      driver_boot_kernel:
        description: The release of the kernel that will boot, as C(uname -r) prints it. By default, GRUB's choice.
        type: str
      driver_stage_timeout:
        description: Seconds for a package's download, and again for its own check.
        type: int
        default: 1800
      driver_idle_timeout:
        description: Seconds to wait until no process uses an NPU, and again until nothing holds the device nodes.
        type: int
        default: 300
      driver_install_timeout:
        description: Seconds to wait for one installer. It is left running after that.
        type: int
        default: 3600
      driver_reboot_timeout:
        description: Seconds until the host must answer again after a reboot.
        type: int
        default: 1800
      driver_return_timeout:
        description: Seconds after a reboot or a remedy until the host's NPUs, links and addresses must be back.
        type: int
        default: 600
