#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _cdi_runtimes
short_description: Private. Enable CDI in Docker and containerd
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Reports whether Docker, containerd, CRI-O and Podman will read the specs in C(/etc/cdi).
  - Edits only the CDI keys of C(daemon.json) or C(config.toml), and leaves a backup beside the file.
  - Where an edit could lose or miss another setting, it leaves the file alone and warns with the lines to add.
options:
  configure:
    description: Enable CDI where the configuration of Docker or containerd keeps it off.
    type: bool
    default: false
  allow_restart:
    description: Restart a running daemon that this or an earlier run has reconfigured. That can stop its containers.
    type: bool
    default: false
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
  - npufleet.ascend._common.writer
"""

EXAMPLES = r"""
- name: Enable CDI now, and leave the restart for later
  npufleet.ascend._cdi_runtimes:
    configure: true
"""

RETURN = r"""
runtimes:
  description:
    - Each installed runtime afterwards.
    - C(cdi) is V(enabled), V(disabled), V(restart-needed), V(too-old), V(not-used) or V(unknown).
  returned: success
  type: list
  elements: dict
  sample: [{name: docker, version: 26.1.4, cdi: restart-needed, reason: CDI was just enabled}]
restarted:
  description: The daemons that were restarted.
  returned: success
  type: list
  elements: str
backup_files:
  description: The copies of the earlier configuration files.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._runtimes.converge import converge

OPTIONS = {
    "configure": {"type": "bool", "default": False},
    "allow_restart": {"type": "bool", "default": False},
}


def apply(module: AnsibleModule) -> Untyped:
    params = module.params
    return converge(wiring.runner_for(module), params["configure"], params["allow_restart"], module.check_mode)


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **OPTIONS}, apply)


if __name__ == "__main__":
    main()
