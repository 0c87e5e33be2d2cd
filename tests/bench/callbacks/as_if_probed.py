"""Fills the run's store from `probed/HOST.json` when a play starts. A task for each would outlast what is measured."""

import json
from pathlib import Path

from ansible.plugins.callback import CallbackBase
from ansible_collections.npufleet.ascend.plugins.plugin_utils._fleet.probes import PROBES
from ansible_collections.npufleet.ascend.plugins.plugin_utils._rollout import locks
from ansible_collections.npufleet.ascend.plugins.plugin_utils._steps import lock, roll, topology


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "as_if_probed"

    def v2_playbook_on_play_start(self, play):
        for path in Path("probed").glob("*.json"):
            probe, survey = json.loads(path.read_text())
            PROBES.put(probe, path.stem)
            topology.SURVEYS.put(survey, path.stem)
            roll.JOURNALS.put({"journal": None}, path.stem)
        lock.hold([locks.claim("roll", {"n00001": {"lock": None}}, [], None)])
