#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: rdma_facts
short_description: Gather facts about RDMA adapters
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Reads every HCA from sysfs, with its ports, GID tables, netdevs and distance to the NPUs. Runs no program.
extends_documentation_fragment:
  - npufleet.ascend._common
  - npufleet.ascend._common.health
  - npufleet.ascend._common.probe
"""

EXAMPLES = r"""
- name: Read the HCAs
  npufleet.ascend.rdma_facts:

- name: Show their names
  ansible.builtin.debug:
    msg: "{{ ansible_facts['npufleet_rdma']['devices'] | map(attribute='name') }}"
"""

RETURN = r"""
ansible_facts:
  description: The facts. C(docs/facts.md) lists every key.
  returned: always
  type: dict
  contains:
    npufleet_rdma:
      description: HCAs, each NPU's nearest HCA, and errors.
      type: dict
      sample:
        devices:
          - {name: mlx5_0, driver: mlx5_core, uverbs: /dev/infiniband/uverbs0, ports: [{number: 1, state: ACTIVE}]}
        errors: []
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._host.files import HostFiles
from ..module_utils._rdma.probe import probe_rdma


def gather(module: AnsibleModule) -> Untyped:
    rdma = probe_rdma(HostFiles(module.params["root"]), module.params["health"])
    return {"changed": False, "ansible_facts": {"npufleet_rdma": rdma}}


def main() -> None:
    wiring.run(wiring.HEALTH_OPTIONS, gather)


if __name__ == "__main__":
    main()
