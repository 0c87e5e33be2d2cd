#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_job
short_description: Private. Read where and when a Slurm job has run
author: The npufleet maintainers (!UNKNOWN)
description: Returns C(runs), and in C(troubles) why scontrol or sacct gave no answer.
options:
  job: {description: The job's id., type: str, required: true}
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._slurm_job: {job: "48213"}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._slurm.jobs import read_runs


def read(module: AnsibleModule) -> Untyped:
    runs, troubles = read_runs(wiring.runner_for(module), module.params["job"])
    return {"changed": False, "runs": runs, "troubles": troubles}


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, "job": {"type": "str", "required": True}}, read)


if __name__ == "__main__":
    main()
