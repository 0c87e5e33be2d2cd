"""HCCL's host interface, traffic class and ports: as declared, else as the site has them, else the defaults."""

from __future__ import annotations

import re

from ...module_utils._host.errors import Refusal
from .._fleet.host import Host
from .._fleet.text import listed
from .allow_list import EVERYTHING, SAFE_NAME, AllowList

INTERFACE = "HCCL_SOCKET_IFNAME"
# Variable, setting, HCCL's own default, and what it accepts.
_QUALITY = (
    ("HCCL_RDMA_TC", "transport_hccl_traffic_class", 132, range(0, 253, 4)),
    ("HCCL_RDMA_SL", "transport_hccl_service_level", 4, range(8)),
)


def variables(host: Host, allowed: AllowList | None) -> dict[str, str]:
    if host.generation is None:
        return {}
    site = host.system["transport"]["environment"]
    interface = _interface(host, allowed)
    found = {INTERFACE: interface} if interface else {}
    # Any base port, 60000 too, ends HCCL's search for a free one, so by default there is none.
    port = ("HCCL_IF_BASE_PORT", "transport_hccl_base_port", None, range(1024, 65521))
    for name, setting, default, accepted in (port, *(_QUALITY if host.generation.fabric else ())):
        value, place = host.settings.get(setting), setting
        if value is None and name in site:
            value, place = site[name]["value"], f"{name} in {site[name]['place']}"
        if value is None and default is None:
            continue
        found[name] = str(default if value is None else value)
        if not re.fullmatch(r"[0-9]{1,5}", found[name]) or int(found[name]) not in accepted:
            kind = f"a multiple of {accepted.step}" if accepted.step > 1 else "a number"
            raise Refusal(f"{place} is {found[name]!r}, not {kind} from {accepted[0]} to {accepted[-1]}")
    return found


def _interface(host: Host, allowed: AllowList | None) -> str | None:
    """Returns the value of HCCL_SOCKET_IFNAME. With `=`, HCCL takes the exact name and not a prefix."""
    name = host.settings["transport_hccl_interface"]
    if name and name not in host.system["interfaces"]:
        raise Refusal(
            f"transport_hccl_interface: there is no {name!r}; the host has {listed(host.system['interfaces'])}"
        )
    site = host.system["transport"]["environment"].get(INTERFACE)
    if not name and site:
        # A value that our file cannot hold stays in force where the site has set it.
        return str(site["value"]) if re.fullmatch(r"[\w.,=^-]+", site["value"], re.ASCII) else None
    if not name and allowed and allowed.origin != EVERYTHING:
        ports = (port for hca in allowed.names for port in host.hcas.get(hca, {"ports": ()})["ports"])
        name = next((port["best_gid"]["netdev"] for port in ports if port["best_gid"]), None)
    name = name or host.system["default_interface"]
    if name and not SAFE_NAME.fullmatch(name):
        raise Refusal(
            f"the interface {name!r} cannot be written into an environment file; set transport_hccl_interface"
        )
    return f"={name}" if name else None
