"""The interfaces and TCP ports on which a job's ranks find each other."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._fleet.host import Host
from .._fleet.text import comma_list
from .state import effective_variable

# These lead to the host's own containers and VMs.
LOCAL_BRIDGES = ("docker", "virbr", "podman", "cni-podman", "nerdctl")
_HCCL_BASE_PORT, _HCCL_PORTS = 60000, 32


def interfaces_named(value: str, interfaces: Iterable[str]) -> list[str]:
    """Returns the interfaces that HCCL or NCCL would take: by prefix, by whole name after `=`, or others after `^`."""
    # A colon starts the label of a further address.
    names = tuple(name.partition(":")[0] for name in comma_list(value.lstrip("^=")))
    is_exact = "=" in value[:2]
    return [one for one in interfaces if (one in names if is_exact else one.startswith(names)) != value.startswith("^")]


def port_spans(text: str) -> list[range]:
    return [range(int(first), int(last or first) + 1) for first, last in re.findall(r"(\d{1,5})(?:-(\d{1,5}))?", text)]


def hccl_ports(host: Host) -> list[range]:
    """Returns HCCL's host ports. The list is empty where the kernel chooses them."""
    given = effective_variable(host, "HCCL_HOST_SOCKET_PORT_RANGE")
    if given:
        return port_spans(given)
    base = effective_variable(host, "HCCL_IF_BASE_PORT") or ""
    first = int(base) if base.isdecimal() else _HCCL_BASE_PORT
    return [range(first, first + _HCCL_PORTS)]
