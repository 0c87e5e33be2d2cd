#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: node_facts
short_description: Gather NPU, RDMA and host facts in one execution
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Returns what M(npufleet.ascend.npu_facts) and M(npufleet.ascend.rdma_facts) do, and the host's CDI specs,
    container runtimes and transport settings. The roles use it.
options:
  paths:
    description: Further paths to look for. Those that exist are listed in C(npufleet_host.existing_paths).
    type: list
    elements: str
    default: []
  tent_file:
    description: The site's own TENT file. By default, the one that C(MC_TENT_CONF) names.
    type: str
  ucx_prefix:
    description: Where UCX is installed. By default, the first of the usual places that has C(bin/ucx_info).
    type: str
  as_text:
    description: Set no facts, and return them in RV(text). Ansible then does not walk each value on the controller.
    type: bool
    default: false
    version_added: 0.3.0
extends_documentation_fragment:
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
  - npufleet.ascend._common.source
  - npufleet.ascend._common.tls
  - npufleet.ascend._common.health
  - npufleet.ascend._common.probe
"""

EXAMPLES = r"""
- name: Read the whole host from a privileged container
  npufleet.ascend.node_facts:
    root: /host
"""

RETURN = r"""
ansible_facts:
  description: The facts. C(docs/facts.md) lists every key.
  returned: unless O(as_text=true)
  type: dict
  contains:
    npufleet_npu:
      description: See M(npufleet.ascend.npu_facts).
      type: dict
    npufleet_rdma:
      description: See M(npufleet.ascend.rdma_facts).
      type: dict
    npufleet_host:
      description: CDI specs, container runtimes and transport settings.
      type: dict
text:
  description: The facts as JSON.
  returned: with O(as_text=true)
  type: str
  version_added: 0.3.0
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._probe.node import NODE_OPTIONS, probe_node


def gather(module: AnsibleModule) -> Untyped:
    facts = probe_node(wiring.runner_for(module), module.params)
    if module.params["as_text"]:
        return {"changed": False, "text": json.dumps(facts, ensure_ascii=False)}
    return {"changed": False, "ansible_facts": facts}


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **wiring.NPU_OPTIONS, **wiring.HEALTH_OPTIONS, **NODE_OPTIONS}, gather)


if __name__ == "__main__":
    main()
