# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping

from ..plugin_utils._fleet.action import Action
from ..plugin_utils._steps.catalogue import FLEET_STEPS


class ActionModule(Action):
    def work(self) -> Mapping[str, object]:
        return FLEET_STEPS.take(self)
