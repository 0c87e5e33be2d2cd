"""What is noted of a host before its turn, so that it can be checked afterwards and put back."""

from __future__ import annotations

from ...module_utils._facts.npu import Port
from ...module_utils._hccn.settings import FAMILIES, live_values
from ...module_utils._rollout.journal import Before
from .._driver import state as driver
from .._fleet.host import Host
from .._hccn.declaration import declare


def _as_declared(physical_id: int, port: Port) -> dict[str, object]:
    """Returns a port's live values as options of the module hccn. Rules and routes follow their address."""
    live = live_values(port)
    values = {name: live.get(name) for name in ("mtu", "tls", "pfc", "dscp_to_tc")}
    for family in FAMILIES:
        if interface := family.interface(live):
            values.update({name: live.get(name) for name in (family.gateway, family.netdetect)})
            values[family.address] = str(interface)
    known = {name: value for name, value in values.items() if value is not None}
    return {"physical_id": physical_id, **known, "policy_routes": False}


def state_before(host: Host) -> Before:
    stored, declared = host.stored_ports, declare(host).wanted
    # No boot brings these back, and converge sets them.
    unsaved = {f"the address of port {key}" for key in declared if not stored.get(key)}
    return {
        "versions": driver.versions(host),
        "signs_of_life": [sign for sign in driver.signs_of_life(host) if sign not in unsaved],
        "ports": [_as_declared(key, port) for key, port in host.ports.items() if key in declared],
    }
