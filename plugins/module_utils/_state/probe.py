"""Assembles the key `state` of `npufleet_host`."""

from __future__ import annotations

from typing import Callable, TypeVar

from .._facts.host import NetworkFacts
from .._facts.npu import NpuFacts
from .._facts.rdma import RdmaFacts
from .._facts.state import HostState
from .._facts.transport import TransportFacts
from .._host.errors import Gaps
from .._host.tools import Runner
from . import devices, firewall, names, releases, resources

Value = TypeVar("Value")


def read_state(
    runner: Runner,
    npu: NpuFacts,
    rdma: RdmaFacts,
    hostname: str | None,
    network: NetworkFacts,
    transport: TransportFacts,
    gaps: Gaps,
) -> HostState:
    files = runner.files

    def read(what: str, reader: Callable[[], Value]) -> Value | None:
        return gaps.optional("state", what, reader)

    return {
        "claims": read("claims", lambda: devices.claims(files)),
        "node_modes": read("node_modes", lambda: devices.node_modes(files, npu, rdma)),
        "installed_driver": read("installed_driver", lambda: releases.driver(files, npu["install_path"])),
        "cann_releases": read("cann_releases", lambda: releases.cann(files, npu["install_path"])),
        "kernels": read("kernels", lambda: releases.kernels(files)) if npu["pci"] else None,
        "cpus": read("cpus", lambda: resources.cpus(files)),
        "swap_mib": read("swap_mib", lambda: resources.swap_mib(files)),
        "translated": read("translated", lambda: devices.translated(files, npu)),
        "space": read("space", lambda: resources.space(files)),
        "limits": read("limits", lambda: resources.limits(files)),
        "rdma_netns": read("rdma_netns", lambda: devices.rdma_netns(files)),
        "firewalls": read("firewalls", lambda: firewall.firewalls(files, network)),
        "live_firewalls": read("live_firewalls", lambda: firewall.live_firewalls(runner, network)),
        "firewalld_backend": read("firewalld_backend", lambda: firewall.firewalld_backend(files)),
        "kernel_numbers": read("kernel_numbers", lambda: resources.kernel_numbers(files)),
        "addressed": read("addressed", lambda: names.addressed_interfaces(files, network)),
        "name_addresses": read("name_addresses", lambda: names.name_addresses(runner, hostname)),
        "down_interfaces": read("down_interfaces", lambda: names.down_interfaces(files)),
        "ipv6_addresses": read("ipv6_addresses", lambda: names.ipv6_addresses(files)),
        "missing_paths": read("missing_paths", lambda: names.missing_paths(files, transport["environment"])),
    }
