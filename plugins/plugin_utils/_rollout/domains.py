"""Each host's failure domain."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from .._fleet.host import Host
from .._fleet.racks import super_pod_domains
from .._topology.providers import npu_rails
from .._topology.tiers import merge


def domains_of(hosts: Sequence[Host], declared: Mapping[str, str | None], source: str) -> dict[str, str | None]:
    links = {host.name: Counter(npu_rails(host).values()) for host in hosts} if source in ("auto", "leaf") else {}
    leaves = merge(links)
    return {
        host.name: declared[host.name]
        or (super_pod_domains(host)[0] if source in ("auto", "super_pod") else None)
        or next(iter(leaves.get(host.name, ())), None)
        for host in hosts
    }
