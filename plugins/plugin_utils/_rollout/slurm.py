"""A roll's drain through Slurm."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from ...module_utils._host.errors import Facts, Refusal
from .._fleet.identity import Identity
from .._fleet.text import listed
from .scheduler import Node, Scheduler


class Slurm(Scheduler):
    knows_nodes = True

    def __init__(self, slurm_nodes: Callable[..., Facts]) -> None:
        self._slurm_nodes = slurm_nodes

    def match(self, identities: Sequence[Identity]) -> tuple[dict[str, Node], dict[str, str]]:
        nodes, found, unmatched = self.nodes(), {}, {}
        owners: dict[str, str] = {}
        for identity in identities:
            short = () if identity.is_declared else (name.partition(".")[0] for name in identity.names)
            name = next((name for name in (*identity.names, *short) if name in nodes), None)
            if name is None:
                unmatched[identity.host] = f"Slurm has no node {' or '.join(identity.names)}; set npufleet_node_name"
            elif name in owners:
                raise Refusal(f"{owners[name]} and {identity.host} both match Slurm's node {name}")
            else:
                found[identity.host], owners[name] = nodes[name], identity.host
        return found, unmatched

    def nodes(self) -> dict[str, Node]:
        return {
            name: Node(name, own["in_service"], own["drained"], own["ours"], f"{own['state']} {own['reason']}".strip())
            for name, own in self._slurm_nodes()["nodes"].items()
        }

    def hold(self, reasons: Mapping[str, str], is_failure: bool) -> bool:
        return bool(self._slurm_nodes(drain=dict(reasons))["changed"])

    def drain(self, names: Sequence[str]) -> dict[str, str]:
        nodes, left = self._slurm_nodes(jobs_of=list(names))["nodes"], {}
        for name in names:
            if not nodes[name]["drained"]:
                left[name] = f"a drain, since the node has become {nodes[name]['state']}"
            elif nodes[name]["busy"]:
                left[name] = f"job {listed(nodes[name]['jobs'], 3)}" if nodes[name].get("jobs") else "its jobs"
        return left

    def release(self, names: Sequence[str]) -> bool:
        return bool(self._slurm_nodes(resume=list(names))["changed"])
