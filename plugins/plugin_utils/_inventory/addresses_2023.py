"""The ports' addresses in the hccn_inventory_file of ascend-deployer's releases of 2023."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping

from ...module_utils._host.errors import Refusal
from .._fleet.text import comma_list

# What its tool adds to a single address for each of eight ports. With SMP, four subnets have two ports each.
_STEPS = {"AMP": range(8), "SMP": [256 * (port % 4) + port // 4 for port in range(8)]}


def addresses(variables: Mapping[str, object], ports: int) -> list[str]:
    """Returns the ports' addresses in the order of npu-smi."""
    if "ip" not in variables:
        raise Refusal("detectip is set, but neither deviceip nor ip is")
    try:
        given = [ipaddress.ip_address(word) for word in comma_list(variables["ip"])]
        steps = _STEPS.get(str(variables.get("mode")), ()) if len(given) == 1 else ()
        found = [given[0] + step for step in steps] if len(steps) == ports else given
    except ValueError as error:
        raise Refusal(f"ip: {error}; give addresses alone, with plain commas between them") from None
    if len(found) != ports:
        raise Refusal(f"ip has {len(found)} addresses, but the host has {ports} NPU ports")
    return [str(address) for address in found]
