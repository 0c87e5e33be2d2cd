"""Every rule, in the order in which causes precede their effects."""

from __future__ import annotations

from . import (
    cabling,
    cdi,
    chip_health,
    containers,
    fabric,
    hccn,
    links,
    network,
    npu,
    peers,
    probe,
    ranktable,
    rdma,
    transport,
    wear,
)

_SUBJECTS = (
    probe,
    npu,
    chip_health,
    hccn,
    links,
    cabling,
    peers,
    fabric,
    ranktable,
    cdi,
    containers,
    rdma,
    network,
    transport,
    wear,
)
RULES = tuple(rule for subject in _SUBJECTS for rule in subject.RULES.rules)
