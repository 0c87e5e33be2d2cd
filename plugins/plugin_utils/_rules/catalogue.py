"""Every rule, in the order in which causes precede their effects."""

from __future__ import annotations

from . import cdi, hccn, links, npu, probe, ranktable, rdma, transport

RULES = tuple(
    rule for subject in (probe, npu, hccn, links, ranktable, cdi, rdma, transport) for rule in subject.RULES.rules
)
