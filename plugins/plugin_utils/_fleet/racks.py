"""The super pod and the rack of a host, as the topology names them."""

from __future__ import annotations

from .host import Host


def super_pod_domains(host: Host) -> tuple[str | None, str | None]:
    """Returns the super pod and its rack. Ids repeat between generations and fabrics, so the name holds those too."""
    pods = (chip["super_pod"] for chip in host.npu["devices"])
    pod = next((pod for pod in pods if pod and pod["member"]), None)
    if pod is None:
        return None, None
    domain = "-".join(filter(None, (host.npu["generation"].lower(), host.expected["fabric"], f"sp-{pod['id']}")))
    return domain, None if pod.get("rack") is None else f"{domain}-rack-{pod['rack']}"


def rack_of(host: Host) -> str | None:
    """Returns the rack that a ticket names, or else that of the topology."""
    if named := host.settings.get("repair_rack"):
        return named
    domain, declared = host.settings.get("topology_domain"), host.settings.get("topology_sub_domain")
    pod, rack = (None, None) if host.failure else super_pod_domains(host)
    return "-".join(filter(None, (domain or pod, declared))) if declared else rack
