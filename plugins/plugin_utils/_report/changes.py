"""What differs from the baseline."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TypedDict

from ...module_utils._hccn.settings import shown
from .._fabric.ports import cable_of
from .._fleet.host import Host


class BaselineChange(TypedDict):
    host: str
    what: str
    before: str
    after: str


def _state(host: Host) -> dict[str, object]:
    state: dict[str, object] = {"generation": host.npu["generation"], "driver": host.npu["driver_version"]}
    state["NPU count"] = len(host.chips)
    for key, chip in host.chips.items():
        state.update({f"NPU {key} health": chip["health"], f"NPU {key} firmware": chip["firmware_version"]})
        state[f"NPU {key} super pod"] = chip["super_pod"] and chip["super_pod"]["id"]
    for key, port in host.ports.items():
        state.update(
            {f"port {key} {name}": port.get(name) for name in ("address", "ipv6_address", "link", "mtu", "tls")}
        )
        state[f"port {key} cable"] = " ".join(cable_of(port) or ()) or None
    for name, hca in host.hcas.items():
        state[f"{name} firmware"] = hca["firmware_version"]
        state.update(
            {f"{name}:{port['number']}": f"{port['state']}, {port['rate_gbps']} Gb/s" for port in hca["ports"]}
        )
    return state


def changes_since(hosts: Sequence[Host], baseline_names: Collection[str]) -> list[BaselineChange]:
    changes: list[BaselineChange] = []
    for host in hosts:
        if host.name not in baseline_names:
            changes.append({"host": host.name, "what": "host", "before": "absent", "after": "present"})
        elif host.baseline and not host.failure:
            before, after = _state(host.baseline), _state(host)
            for what in {**before, **after}:
                if (old := before.get(what)) != (new := after.get(what)):
                    changes.append({"host": host.name, "what": what, "before": shown(old), "after": shown(new)})
    for name in sorted(set(baseline_names) - {host.name for host in hosts}):
        changes.append({"host": name, "what": "host", "before": "present", "after": "not in this run"})
    return changes
