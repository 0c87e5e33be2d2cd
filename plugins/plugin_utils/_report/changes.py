"""What differs from the baseline."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ...module_utils._hccn.settings import shown
from ...module_utils._host.errors import Facts
from .._fleet.host import Host


def _state(host: Host) -> Facts:
    state = {"generation": host.npu["generation"], "driver": host.npu["driver_version"], "NPU count": len(host.chips)}
    for key, chip in host.chips.items():
        port = chip["port"] or {}
        state.update({f"NPU {key} health": chip["health"], f"NPU {key} firmware": chip["firmware_version"]})
        state[f"NPU {key} super pod"] = (chip["super_pod"] or {}).get("id")
        state.update(
            {f"port {key} {name}": port.get(name) for name in ("address", "ipv6_address", "link", "mtu", "tls")}
        )
        state[f"port {key} cable"] = port.get("lldp") and f"{port['lldp']['system']} {port['lldp']['port']}"
    for name, hca in host.hcas.items():
        state[f"{name} firmware"] = hca["firmware_version"]
        state.update(
            {f"{name}:{port['number']}": f"{port['state']}, {port['rate_gbps']} Gb/s" for port in hca["ports"]}
        )
    return state


def changes_since(hosts: Sequence[Host], baseline_names: Collection[str]) -> list[Facts]:
    changes = []
    for host in hosts:
        if host.name not in baseline_names:
            changes.append({"host": host.name, "what": "host", "before": "absent", "after": "present"})
        elif host.baseline and not host.failure:
            before, after = _state(host.baseline), _state(host)
            changes += (
                {"host": host.name, "what": what, "before": shown(before.get(what)), "after": shown(after.get(what))}
                for what in {**before, **after}
                if before.get(what) != after.get(what)
            )
    gone = sorted(set(baseline_names) - {host.name for host in hosts})
    return [
        *changes,
        *({"host": name, "what": "host", "before": "present", "after": "not in this run"} for name in gone),
    ]
