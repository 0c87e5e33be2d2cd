"""Ports from the variables of an ascend-deployer inventory."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping, Sequence

from ...module_utils._hccn import settings
from ...module_utils._hccn.declared import DeclaredPort
from ...module_utils._host.errors import Refusal
from .._fleet.text import comma_list, listed

_NOT_APPLIED = {
    "roce_port": "roce_port is read and not applied; ascend-deployer does not write it either",
    "set_hostname": "set_hostname is read and not applied; no host is renamed",
}
_STATIC_ARP = "ascend-deployer's static ARP entries are not written; arp_N lines that exist are kept"


def notes(variables: Mapping[str, object], policy_routes: bool) -> list[str]:
    found = [note for name, note in _NOT_APPLIED.items() if name in variables]
    return [*found, _STATIC_ARP] if policy_routes and len(comma_list(variables.get("gateways"))) == 1 else found


def ports(variables: Mapping[str, object], physical_ids: Sequence[int] | None) -> list[DeclaredPort]:
    """Returns the ports. The lists follow `npu-smi info -m`, and without facts the positions stand in for the ids."""
    for name in ("deviceip", "detectip", "gateways"):
        odd = re.search(r"[^0-9A-Fa-f.:,]", ",".join(comma_list(variables.get(name))))
        if odd:
            raise Refusal(f"{name} holds {odd[0]!r}; give addresses alone, with plain commas between them")
    addresses, targets, gateways = (comma_list(variables.get(name)) for name in ("deviceip", "detectip", "gateways"))
    physical_ids = range(len(addresses)) if physical_ids is None else physical_ids
    for name, values in (("deviceip", addresses), ("detectip", targets or addresses)):
        if len(values) != len(physical_ids):
            raise Refusal(
                f"{name} has {len(values)} addresses, but the host has {len(physical_ids)} NPUs"
                f" (physical ids {listed(physical_ids)})"
            )
    if "netmask" not in variables:
        raise Refusal("deviceip needs netmask")
    if len({":" in address for address in (*addresses, *targets, *gateways)}) > 1:
        raise Refusal("deviceip, detectip and gateways mix IPv4 and IPv6")

    family = settings.IPV6 if ":" in "".join(addresses) else settings.IPV4
    common = {
        "routed_networks": comma_list(variables.get("common_network")),
        "subnet_route": len(set(gateways)) <= 1,
        **_quality_of_service(variables),
    }
    found = []
    for position, physical_id in enumerate(physical_ids):
        address = f"{addresses[position]}/{str(variables['netmask']).strip()}"
        found.append(
            {
                "physical_id": physical_id,
                family.address: address,
                family.gateway: _gateway(address, gateways),
                family.netdetect: targets[position] if targets else None,
                **common,
            }
        )
    return found


def _quality_of_service(variables: Mapping[str, object]) -> DeclaredPort:
    found: DeclaredPort = {}
    for variable in ("bitmap", "dscp_tc"):
        # The deployer's variables are named after the keys of hccn.conf.
        setting = settings.BY_KEY[variable]
        text = ",".join(comma_list(variables.get(variable)))
        try:
            found[setting.name] = setting.decode(text) if text else None
        except ValueError as error:
            raise Refusal(f"{variable} {text!r} {error}") from None
    return found


def _gateway(address: str, gateways: list[str]) -> str | None:
    try:
        network = ipaddress.ip_interface(address).network
        inside = [gateway for gateway in gateways if ipaddress.ip_address(gateway) in network]
    except ValueError as error:
        raise Refusal(f"deviceip, netmask or gateways: {error}") from None
    if gateways and not inside:
        raise Refusal(f"each of gateways ({listed(gateways)}) is outside the subnet of deviceip {address}")
    return inside[0] if inside else None
