#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _feature_files
short_description: Private. Write a host's files for Node Feature Discovery
author: The npufleet maintainers (!UNKNOWN)
description: The verdict's file keeps each earlier reason to block the host that this run has not checked.
options:
  files:
    description: The files of the other labels, each with its C(path), C(state) and C(content).
    type: list
    elements: dict
    required: true
  verdict:
    description: This run's verdict, and what it covers. Without it, the verdict's file stays.
    type: dict
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._feature_files: {files: []}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._host.files import HostFiles
from ..module_utils._labels import verdict_file

OPTIONS = {"files": {"type": "list", "elements": "dict", "required": True}, "verdict": {"type": "dict"}}


def apply(module: AnsibleModule) -> Untyped:
    given = module.params
    return verdict_file.converge(HostFiles(given["root"]), given["files"], given["verdict"], module.check_mode)


def main() -> None:
    wiring.run(OPTIONS, apply)


if __name__ == "__main__":
    main()
