# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: ranktable_problems
short_description: Validate a ranktable
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Checks a 1.0, 1.2 or 2.0 table field by field, and on request against a generation or against live facts.
options:
  _input:
    description: The table, as text or as data.
    type: raw
    required: true
  generation:
    description: The generation that must accept the table's version, such as V(A3).
    type: str
  rootinfo:
    description: Judge a 2.0 table as a host's C(/etc/hccl_rootinfo.json), and not as a job's table.
    type: bool
    default: false
  facts:
    description: The fact C(npufleet_npu) by host name. Each server of a job's table must be among them.
    type: dict
"""

EXAMPLES = r"""
- name: Require a table that A3 accepts
  ansible.builtin.assert:
    that: lookup('ansible.builtin.file', 'hccl.json') | npufleet.ascend.ranktable_problems(generation='A3') == []
"""

RETURN = r"""
_value:
  description: One line for each problem. A good table gives an empty list.
  type: list
  elements: str
"""

from collections.abc import Callable

from ansible.errors import AnsibleFilterError

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.edits import json_text
from ..module_utils._host.errors import Refusal
from ..module_utils._npu.generations import BY_NAME
from ..plugin_utils._fleet.host import Host, plain
from ..plugin_utils._ranktable import live, validation


def ranktable_problems(
    table: object, generation: str | None = None, rootinfo: bool = False, facts: Untyped | None = None
) -> list[str]:
    if generation is not None and str(generation) not in BY_NAME:
        raise AnsibleFilterError(f"generation is {generation!r}, not one of {', '.join(BY_NAME)}")
    try:
        parsed = validation.parse(table if isinstance(table, str) else json_text(plain(table)))
    except Refusal as error:
        return [str(error)]
    problems = validation.problems_of(parsed, BY_NAME.get(str(generation)), rootinfo)
    if problems or facts is None or rootinfo:
        return problems
    return live.job_mismatches(parsed, [Host(name, npu=npu) for name, npu in plain(facts).items()])


class FilterModule:
    def filters(self) -> dict[str, Callable[..., list[str]]]:
        return {"ranktable_problems": ranktable_problems}
