---
__driver_declared:
  driver:
    version: "{{ driver_version | default('') }}"
    package: "{{ driver_package | default('') }}"
    checksum: "{{ driver_checksum | default('') }}"
  firmware:
    version: "{{ driver_firmware_version | default('') }}"
    package: "{{ driver_firmware_package | default('') }}"
    checksum: "{{ driver_firmware_checksum | default('') }}"
  allow_reboot: "{{ driver_allow_reboot }}"
# A roll brings its own.
__driver_wanted: "{{ __driver_for_roll | default(__driver_declared) }}"
