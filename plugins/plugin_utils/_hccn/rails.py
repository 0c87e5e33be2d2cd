"""Ports from a plan of one subnet per rail. An address depends on its own host alone, so it never moves."""

from __future__ import annotations

import ipaddress
import re
from functools import lru_cache
from typing import TYPE_CHECKING

from ...module_utils._hccn.declared import DeclaredPort
from ...module_utils._hccn.settings import IPV4, IPV6, parsed_address
from ...module_utils._host.errors import Refusal

if TYPE_CHECKING:
    from .._fleet.variables import HccnIndexRule, HccnRail

# Every host has the same few rails.
_network = lru_cache(maxsize=1024)(ipaddress.ip_network)


def numbers_in(text: str | None) -> list[int]:
    return [int(digits) for digits in re.findall(r"[0-9]{1,18}", str(text or ""))]


def _ruled_index(rule: HccnIndexRule, text: str | None) -> int:
    weights, numbers = rule["weights"] or [], numbers_in(text)
    if not 0 < len(weights) <= len(numbers):
        raise Refusal(f"hccn_rails needs hccn_host_index here, because hccn_index_rule gives none for {text}")
    blocks = (numbers[-1] - (rule["block_start"] or 0)) // rule["block_size"] if rule["block_size"] else 0
    weighted = sum(weight * number for weight, number in zip(weights, numbers[-len(weights) :]))
    return weighted + blocks * (rule["block_gap"] or 0)


def host_index(name: str, declared: int | None, rule: HccnIndexRule | None = None, address: str | None = None) -> int:
    if declared is not None:
        if declared < 0:
            raise Refusal(f"hccn_host_index {declared} is negative")
        return declared
    if rule and rule["weights"] is not None:
        return _ruled_index(rule, (address or name) if rule["source"] == "ansible_host" else name)
    if rule and any(rule.values()):
        raise Refusal("hccn_index_rule needs weights")
    # An address has no number of its own; a domain name has it in its first label.
    match = None if re.fullmatch(r"[0-9.]+|.*:.*", name) else re.search(r"[0-9]+$", name.partition(".")[0])
    if match is None:
        raise Refusal("hccn_rails needs hccn_host_index here, because the host's name does not end in a number")
    return int(match.group())


def _moved(gateway: str, address: int, size: int, position: int) -> str:
    """Returns the gateway's place in the part of the subnet that holds the address."""
    try:
        first = parsed_address(gateway)
        return str(type(first)(address - address % size + int(first) % size))
    except ValueError as error:
        raise Refusal(f"hccn_rails[{position}].gateway: {error}") from None


def ports(rails: list[HccnRail], index: int) -> list[DeclaredPort]:
    found = []
    for position, rail in enumerate(rails):
        try:
            network = _network(rail["subnet"].strip())
        except ValueError as error:
            raise Refusal(f"hccn_rails[{position}].subnet: {error}") from None
        family = IPV4 if network.version == 4 else IPV6
        physical_ids = rail["physical_ids"] or [position]
        step, length = rail.get("step"), rail.get("prefix_length")
        step, length = len(physical_ids) if step is None else step, network.prefixlen if length is None else length
        if step < len(physical_ids):
            raise Refusal(f"hccn_rails[{position}].step is {step}, which is less than the rail's number of ports")
        if not network.prefixlen <= length <= network.max_prefixlen:
            raise Refusal(f"hccn_rails[{position}].prefix_length is {length}, which does not split {network}")
        for slot, physical_id in enumerate(physical_ids):
            number = rail["offset"] + index * step + slot
            if not 0 < number < network.num_addresses - 1:
                raise Refusal(f"hccn_rails[{position}]: {network} has no room for host index {index}")
            gateway = rail["gateway"]
            if gateway and length > network.prefixlen:
                gateway = _moved(gateway, int(network[number]), 1 << network.max_prefixlen - length, position)
            found.append(
                {
                    "physical_id": physical_id,
                    family.address: f"{network[number]}/{length}",
                    family.gateway: gateway,
                    family.netdetect: gateway if rail["netdetect"] == rail["gateway"] else rail["netdetect"],
                    "policy_routes": rail.get("policy_routes"),
                }
            )
    return found
