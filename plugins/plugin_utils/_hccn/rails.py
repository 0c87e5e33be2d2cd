"""Ports from a plan of one subnet per rail. An address depends on its own host alone, so it never moves."""

from __future__ import annotations

import ipaddress
import re
from functools import lru_cache
from typing import TYPE_CHECKING

from ...module_utils._hccn.declared import DeclaredPort
from ...module_utils._hccn.settings import IPV4, IPV6
from ...module_utils._host.errors import Refusal

if TYPE_CHECKING:
    from .._fleet.variables import HccnRail

# Every host has the same few rails.
_network = lru_cache(maxsize=1024)(ipaddress.ip_network)


def host_index(name: str, declared: int | None) -> int:
    if declared is not None:
        if declared < 0:
            raise Refusal(f"hccn_host_index {declared} is negative")
        return declared
    # An address has no number of its own; a domain name has it in its first label.
    match = None if re.fullmatch(r"[0-9.]+|.*:.*", name) else re.search(r"[0-9]+$", name.partition(".")[0])
    if match is None:
        raise Refusal("hccn_rails needs hccn_host_index here, because the host's name does not end in a number")
    return int(match.group())


def ports(rails: list[HccnRail], index: int) -> list[DeclaredPort]:
    found = []
    for position, rail in enumerate(rails):
        try:
            network = _network(rail["subnet"].strip())
        except ValueError as error:
            raise Refusal(f"hccn_rails[{position}].subnet: {error}") from None
        family = IPV4 if network.version == 4 else IPV6
        physical_ids = rail["physical_ids"] or [position]
        for slot, physical_id in enumerate(physical_ids):
            number = rail["offset"] + index * len(physical_ids) + slot
            if not 0 < number < network.num_addresses - 1:
                raise Refusal(f"hccn_rails[{position}]: {network} has no room for host index {index}")
            found.append(
                {
                    "physical_id": physical_id,
                    family.address: f"{network[number]}/{network.prefixlen}",
                    family.gateway: rail["gateway"],
                    family.netdetect: rail["netdetect"],
                }
            )
    return found
