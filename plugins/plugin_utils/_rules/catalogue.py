"""Every rule, in the order in which causes precede their effects."""

from __future__ import annotations

from . import (
    cabling,
    cdi,
    certificates,
    chip_health,
    containers,
    fabric,
    hccn,
    link_health,
    links,
    network,
    npu,
    pcie,
    peers,
    probe,
    ranktable,
    rdma,
    rdma_paths,
    state,
    transport,
    variables,
    wear,
)

_SUBJECTS = (
    probe,
    npu,
    chip_health,
    hccn,
    links,
    link_health,
    certificates,
    cabling,
    peers,
    fabric,
    ranktable,
    cdi,
    containers,
    rdma,
    rdma_paths,
    network,
    transport,
    pcie,
    variables,
    state,
    wear,
)
RULES = tuple(rule for subject in _SUBJECTS for rule in subject.RULES.rules)
