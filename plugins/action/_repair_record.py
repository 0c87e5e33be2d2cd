# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ansible.plugins.action import normal


class ActionModule(normal.ActionModule):
    """Without an action of its own, ansible-core before 2.19 warns of a module whose name starts with `_`."""
