# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: capture_renamed
short_description: Replace the values of a capture that follow from the host's name
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
positional: name
description:
  - The RoCE source ports and the UCX path factor become those of a host that is named V(captured).
options:
  _input:
    description: The bundle that M(npufleet.ascend.probe_inputs) returns.
    type: dict
    required: true
  name:
    description: The host's name in the inventory.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Show the bundle
  ansible.builtin.debug:
    msg: "{{ recorded.bundle | npufleet.ascend.capture_renamed(inventory_hostname) }}"
"""

RETURN = r"""
_value:
  description: The bundle.
  type: dict
"""

from collections.abc import Callable

from ..module_utils._host.errors import Facts
from ..plugin_utils._capture.rename import renamed
from ..plugin_utils._fleet.host import plain


def capture_renamed(bundle: Facts, name: str) -> Facts:
    return renamed(plain(bundle), name)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Facts]]:
        return {"capture_renamed": capture_renamed}
