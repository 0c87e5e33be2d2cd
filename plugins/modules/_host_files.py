#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _host_files
short_description: Private. Write several small files atomically in one execution
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Decides every change first, then stages each file in its own folder under a name that no CDI runtime loads.
    No file is replaced, moved or removed until all are staged, so a full disk changes nothing.
  - New files get mode 0644 and new folders 0755. An existing file keeps its mode, owner, ACL, SELinux label and other
    extended attributes.
options:
  files:
    description: The files, in the order in which they are written.
    type: list
    elements: dict
    required: true
    suboptions:
      path:
        description: The host's own absolute path.
        type: str
        required: true
      state:
        description: V(quarantined) renames the file to C(PATH.quarantined), with a number if that is taken.
        type: str
        choices: [present, absent, quarantined]
        default: present
      content:
        description: The whole text.
        type: str
      section:
        description: The text between the collection's two marker comments. An empty one removes the section.
        type: str
      json_keys:
        description:
          - Values by key path, such as C(topology/rdma_whitelist). Null removes a key.
          - The other keys are kept as they are written, and their values stay out of the diff.
          - A change below a key that the file repeats is refused. A file left without keys is removed.
        type: dict
      json_base:
        description:
          - A JSON file whose other keys are copied, and listed in C(npufleet_copied_keys).
          - The copy gets that file's owner and ACL, and no wider mode than either file had.
        type: str
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.writer
"""

EXAMPLES = r"""
- name: Set one key and keep the others
  npufleet.ascend._host_files:
    files:
      - path: /etc/npufleet/tent.json
        json_keys:
          topology/rdma_whitelist: [mlx5_0]
"""

RETURN = r"""
changed_paths:
  description: The files that changed.
  returned: success
  type: list
  elements: str
moved:
  description: The new path of each quarantined file, by its old path.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import file_set, wiring
from ..module_utils._host.files import HostFiles

OPTIONS = {
    "files": {
        "type": "list",
        "elements": "dict",
        "required": True,
        "mutually_exclusive": [("content", "section", "json_keys")],
        "options": {
            "path": {"type": "str", "required": True},
            "state": {"type": "str", "default": "present", "choices": ["present", "absent", "quarantined"]},
            "content": {"type": "str"},
            "section": {"type": "str"},
            "json_keys": {"type": "dict", "no_log": False},
            "json_base": {"type": "str"},
        },
    },
}


def apply(module: AnsibleModule) -> Untyped:
    return file_set.converge(HostFiles(module.params["root"]), module.params["files"], module.check_mode)


def main() -> None:
    wiring.run(OPTIONS, apply)


if __name__ == "__main__":
    main()
