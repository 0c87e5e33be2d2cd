#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _host_files
short_description: Private. Write several small files atomically in one execution
author: The npufleet maintainers (!UNKNOWN)
description: No file is replaced until all are staged.
options:
  files:
    description: The files in their order, each as a C(FileEntry).
    type: list
    elements: dict
    required: true
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._host_files: {files: []}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import file_set, wiring
from ..module_utils._host.files import HostFiles

OPTIONS = {"files": {"type": "list", "elements": "dict", "required": True}}


def apply(module: AnsibleModule) -> Untyped:
    return file_set.converge(HostFiles(module.params["root"]), module.params["files"], module.check_mode)


def main() -> None:
    wiring.run(OPTIONS, apply)


if __name__ == "__main__":
    main()
