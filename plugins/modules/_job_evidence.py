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
  logs: {description: "Files, folders or patterns. Empty means the usual places.", type: list, elements: str, default: []}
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

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._host.errors import Refusal, our_bug
from ..module_utils._job_logs.collect import Question, read_host
from ..module_utils._probe.node import NODE_OPTIONS, probe_node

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
    runner = wiring.runner_for(module)
    # Before the probe, whose own processes open the chips.
    account = read_host(runner, Question(**{name: module.params[name] for name in OPTIONS}))
    result = {"changed": False, "account": json.dumps(account)}
    try:
        return {**result, "text": json.dumps(probe_node(runner, module.params), ensure_ascii=False)}
    except Exception as error:  # noqa: BLE001
        return {**result, "probe_failure": str(error) if isinstance(error, Refusal) else our_bug(error)}


def main() -> None:
    wiring.run(
        {**wiring.TOOL_OPTIONS, **wiring.NPU_OPTIONS, **wiring.HEALTH_OPTIONS, **NODE_OPTIONS, **OPTIONS}, gather
    )


if __name__ == "__main__":
    main()
