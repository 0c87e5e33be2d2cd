# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: roll_packages
short_description: Internal. Pick a generation's packages from the targets of a roll
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
extends_documentation_fragment:
  - npufleet.ascend._common.internal
description:
  - Gives them in the form that the role C(driver) takes.
positional: generation, previous
options:
  _input:
    description: The variable C(rollout_targets).
    type: raw
    required: true
  generation:
    description: The host's generation.
    type: str
    required: true
  previous:
    description: The driver version to which the host may have to go back.
    type: str
"""

EXAMPLES = r"""
- name: Show the driver's version
  ansible.builtin.debug:
    msg: "{{ (rollout_targets | npufleet.ascend.roll_packages('A2')).driver.version }}"
"""

RETURN = r"""
_value:
  description: C(driver), C(firmware) and C(spare_driver), each empty or with C(version), C(package) and C(checksum).
  type: dict
"""

from collections.abc import Callable

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._rollout.targets import parse_targets


def roll_packages(targets: object, generation: str, previous: str | None = None) -> Untyped:
    target = parse_targets(targets)[generation]
    packages = {"driver": None, "firmware": None, **{package.kind: package for package in target.packages}}
    packages["spare_driver"] = target.way_back(previous) if packages["driver"] else None
    return {
        key: {"version": package.version, "package": package.source, "checksum": package.checksum} if package else {}
        for key, package in packages.items()
    }


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Untyped]]:
        return {"roll_packages": roll_packages}
