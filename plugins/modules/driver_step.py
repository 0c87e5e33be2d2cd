#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: driver_step
short_description: Internal. Take one step of a driver and firmware installation
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Serves the roles C(driver) and C(rollout). It plans from C(probe_node), and takes its deadlines from the variables
    of the role C(driver).
options:
  step:
    description:
      - V(stage) brings and checks the packages that are due. V(idle) waits until no process uses an NPU
        and, if O(driver) is due, until nothing holds the device nodes.
      - V(install) runs the installers. V(verify) waits for the hardware, and checks the versions that run.
    type: str
    choices: [stage, idle, install, verify]
    required: true
  driver:
    description: The driver to install.
    type: dict
    suboptions:
      version:
        description: The version that must run afterwards.
        type: str
      package:
        description: A file on the controller, or a URL.
        type: str
      checksum:
        description: As C(sha256:HEX) or C(sha512:HEX).
        type: str
  firmware:
    description: The firmware to install.
    type: dict
    suboptions:
      version:
        description: The version that must run afterwards.
        type: str
      package:
        description: A file on the controller, or a URL.
        type: str
      checksum:
        description: As C(sha256:HEX) or C(sha512:HEX).
        type: str
  spare_driver:
    description: A driver that is only staged, for a way back.
    type: dict
    suboptions:
      version:
        description: The version that must run afterwards.
        type: str
      package:
        description: A file on the controller, or a URL.
        type: str
      checksum:
        description: As C(sha256:HEX) or C(sha512:HEX).
        type: str
  allow_reboot:
    description: Without it, a package that is due is refused.
    type: bool
    default: false
  signs_of_life:
    description: What V(verify) waits for. By default, what worked at the last probe.
    type: list
    elements: str
  label:
    description: The start of each line of progress.
    type: str
extends_documentation_fragment:
  - npufleet.ascend._common.internal
  - npufleet.ascend._common.writer
"""

EXAMPLES = r"""
- name: Wait until the NPUs are idle
  npufleet.ascend.driver_step:
    step: idle
"""

RETURN = r"""
reboot:
  description: Whether an installation awaits a reboot.
  returned: for V(install)
  type: bool
reboot_timeout:
  description: The seconds that it may take.
  returned: for V(install)
  type: int
"""
