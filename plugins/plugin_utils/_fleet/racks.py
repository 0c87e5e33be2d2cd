"""The super pod and the rack of a host."""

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
    return host.settings.get("npufleet_rack") or (None if host.failure else super_pod_domains(host)[1])
