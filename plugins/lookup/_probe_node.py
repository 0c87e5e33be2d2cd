# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: _probe_node
short_description: Private. Read a host's latest probe from the run's store
version_added: 0.3.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - The variable C(probe_node) is a call of this lookup, so the facts cost nothing until a template reads them.
options:
  _terms:
    description: The hosts.
    required: true
extends_documentation_fragment:
  - npufleet.ascend._common.private
"""

EXAMPLES = r"""
- name: Show the host's generation
  ansible.builtin.debug:
    msg: "{{ lookup('npufleet.ascend._probe_node', inventory_hostname).facts.npufleet_npu.generation }}"
"""

RETURN = r"""
_list:
  description: For each host its C(name), and either its C(settings) and C(facts), or a C(failure).
  type: list
  elements: dict
"""

from ansible.plugins.lookup import LookupBase

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._fleet.probes import probe_of


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Untyped | None = None, **kwargs: object) -> list[Untyped]:
        return [{"name": name, **probe_of(str(name))} for name in terms]
