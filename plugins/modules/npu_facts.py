#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: npu_facts
short_description: Gather facts about Ascend NPUs
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Reads the chips, their network ports, the driver and the vendor's host files.
  - A value that could not be read is null and has an entry in C(errors). Faulty hardware does not fail the task.
extends_documentation_fragment:
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
  - npufleet.ascend._common.source
  - npufleet.ascend._common.tls
  - npufleet.ascend._common.health
  - npufleet.ascend._common.probe
"""

EXAMPLES = r"""
- name: Read the NPUs
  npufleet.ascend.npu_facts:

- name: Require healthy chips
  ansible.builtin.assert:
    that: ansible_facts['npufleet_npu']['devices'] | rejectattr('health', 'eq', 'OK') | length == 0
"""

RETURN = r"""
ansible_facts:
  description: The facts. C(docs/facts.md) lists every key.
  returned: always
  type: dict
  contains:
    npufleet_npu:
      description: Generation, versions, chips, ports and errors.
      type: dict
      sample:
        generation: A2
        source: dcmi
        driver_version: 24.1.rc3
        devices:
          - {logic_id: 0, physical_id: 0, card_id: 0, chip_id: 0, node: /dev/davinci0, name: 910B4, health: OK}
        errors: []
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._probe.npu import probe_npus


def gather(module: AnsibleModule) -> Untyped:
    runner, params = wiring.runner_for(module), module.params
    npu = probe_npus(runner, params["source"], params["query_tls"], params["health"])
    return {"changed": False, "ansible_facts": {"npufleet_npu": npu}}


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **wiring.NPU_OPTIONS, **wiring.HEALTH_OPTIONS}, gather)


if __name__ == "__main__":
    main()
