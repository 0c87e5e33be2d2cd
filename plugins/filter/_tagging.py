# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: _tagging
short_description: Private. Work out what the run's tags mean to a playbook
author: The npufleet maintainers (!UNKNOWN)
description: Returns the tag for its plays, the roles of converge that are left, and a refusal.
extends_documentation_fragment:
  - npufleet.ascend._common.private
options:
  _input:
    description: The playbook's short name.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Call it
  ansible.builtin.debug: {msg: "{{ 'gate' | npufleet.ascend._tagging }}"}
"""

RETURN = r"""
_value:
  description: The C(tag) for its plays, the C(roles) of converge that are left, and a C(refusal).
  type: dict
"""

from collections.abc import Callable
from functools import cache

from ansible.errors import AnsibleFilterError

from ..module_utils._host.errors import Refusal
from ..plugin_utils._ansible.command_line import values_of
from ..plugin_utils._fleet.tags import Tagging, is_alone, tagging


@cache
def _tagging(playbook: str) -> Tagging:
    only, skipped, arguments = map(values_of, ("tags", "skip_tags", "args"))
    try:
        return tagging(str(playbook), only, skipped, any(is_alone(playbook, argument) for argument in arguments))
    except Refusal as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Tagging]]:
        return {"_tagging": _tagging}
