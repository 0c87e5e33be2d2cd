#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _job_evidence
short_description: Private. Probe a host, and reduce a job's logs and live ranks to an account
author: The npufleet maintainers (!UNKNOWN)
description:
  - Returns C(account) and the facts' C(text), both as JSON. If the probe fails, C(probe_failure) replaces C(text).
options:
  logs: {description: "Files, folders or patterns, or else the usual ones.", type: list, elements: str, default: []}
  extra_logs: {description: Further places that may be absent., type: list, elements: str, default: []}
  user: {description: The job's login., type: str}
  job: {description: "A Slurm job's id, or the uids of the job's pods.", type: list, elements: str, default: []}
  since: {description: Older logs are left out. In seconds since 1970., type: float}
  asked_at: {description: The controller's time. In seconds since 1970., type: float}
  paths: {description: As in M(npufleet.ascend.node_facts)., type: list, elements: str, default: []}
  tent_file: {description: As in M(npufleet.ascend.node_facts)., type: str}
  ucx_prefix: {description: As in M(npufleet.ascend.node_facts)., type: str}
  as_text: {description: The result is always text., type: bool, default: false}
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
  - npufleet.ascend._common.source
  - npufleet.ascend._common.tls
  - npufleet.ascend._common.health
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._job_evidence: {job: ["48213"]}
"""

import json
import math
import os
import time
from functools import partial

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._host.errors import Refusal
from ..module_utils._job_logs.apart import each_apart
from ..module_utils._job_logs.collect import Question, read_host
from ..module_utils._job_logs.selection import wall_time
from ..module_utils._probe.node import NODE_OPTIONS, probe_node

# A probe is stuck if it takes longer than these seconds and this many time-outs.
_SECONDS = 60
_CALLS_IN_A_ROW = 8
_TEXTS = {"type": "list", "elements": "str", "default": []}
OPTIONS = {
    "logs": _TEXTS,
    "extra_logs": _TEXTS,
    "user": {"type": "str"},
    "job": _TEXTS,
    "since": {"type": "float"},
    "asked_at": {"type": "float"},
}


def gather(module: AnsibleModule) -> Untyped:
    runner, params, started = wiring.runner_for(module), module.params, time.time()
    for path in params["logs"]:
        if not path.startswith("/"):
            raise Refusal(f"the log's path {path!r} does not start with /")
    if runner.files.exists("/etc/localtime"):
        # The logs have the host's zone, whatever this login or container has.
        os.environ["TZ"] = f":{runner.files.local('/etc/localtime')}"
        time.tzset()
    patience = _SECONDS + _CALLS_IN_A_ROW * runner.timeout
    ((__, facts),) = each_apart(partial(probe_node, runner), [params], patience, math.inf)
    asked_at = params["asked_at"] or started
    # A clock that is behind makes the files look older.
    since = (params["since"] or 0) - max(asked_at - started, 0)
    question = Question(params["logs"], params["extra_logs"], params["user"] or None, params["job"], since)
    chips = [] if isinstance(facts, Refusal) else facts["npufleet_npu"]["devices"]
    account = json.dumps(read_host(runner, question, chips, wall_time(started) - asked_at))
    if isinstance(facts, Refusal):
        return {"changed": False, "account": account, "probe_failure": f"the probe failed: {facts}"}
    return {"changed": False, "account": account, "text": json.dumps(facts, ensure_ascii=False)}


def main() -> None:
    wiring.run(
        {**wiring.TOOL_OPTIONS, **wiring.NPU_OPTIONS, **wiring.HEALTH_OPTIONS, **NODE_OPTIONS, **OPTIONS}, gather
    )


if __name__ == "__main__":
    main()
