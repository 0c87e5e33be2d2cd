#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _burn_in_load
short_description: Private. Load a host's ports or chips
author: The npufleet maintainers (!UNKNOWN)
description: Finds out whether the host is idle, starts a round, or waits for its results.
options:
  step:
    description: What to do. A survey also ends the load of a killed run.
    type: str
    required: true
    choices: [survey, start, collect]
  job:
    description: The host's part of a round.
    type: dict
  waited:
    description: For V(collect), the seconds since the last host of the round was started.
    type: float
    default: 0
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
  - npufleet.ascend._common.source
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._burn_in_load: {step: survey}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._burn_in.programs import Programs
from ..module_utils._burn_in.survey import missing_tools, user_of
from ..module_utils._burn_in.worker import Worker
from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring

OPTIONS = {
    "step": {"type": "str", "required": True, "choices": ["survey", "start", "collect"]},
    "job": {"type": "dict"},
    "waited": {"type": "float", "default": 0},
    "source": wiring.NPU_OPTIONS["source"],
}


def take_step(module: AnsibleModule) -> Untyped:
    programs, params = Programs(wiring.runner_for(module)), module.params
    step, worker = "survey" if module.check_mode else params["step"], Worker(programs, params["source"])
    if step == "collect":
        return {"changed": False, "reply": {"results": worker.collect(params["job"], params["waited"])}}
    if not module.check_mode:
        worker.stop()
    # Before each round, since a job may have come meanwhile.
    busy = user_of(programs, params["source"])
    starts = step == "start" and not busy
    if starts:
        worker.start(params["job"])
    return {"changed": starts, "reply": {"busy": busy, "missing": missing_tools(programs)}}


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **OPTIONS}, take_step)


if __name__ == "__main__":
    main()
