"""Volcano's HyperNodes and Kueue's Topologies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from itertools import takewhile

from .._kubernetes.kinds import Resource
from .._kubernetes.names import object_name
from .._kubernetes.objects import OURS
from .graph import Graph, Place

VOLCANO, KUEUE = "topology.volcano.sh/v1alpha1", "kueue.x-k8s.io/v1beta2"
_MAX_KUEUE_LEVELS = 16

# A HyperNode's rank from the Nodes upwards, the name of that tier, and its own name.
_Step = tuple[int, str, str]


def _resource(version: str, kind: str, name: str, spec: Mapping[str, object]) -> Resource:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "labels": dict(OURS)}, "spec": spec}


def _fabric_steps(place: Place) -> list[_Step]:
    return [(3 + level, f"tier-{level}", switch) for level, switch in enumerate(place.tiers)]


def _shared_start(paths: list[list[_Step]]) -> list[_Step]:
    return [steps[0] for steps in takewhile(lambda steps: len(set(steps)) == 1, zip(*paths))]


def _paths(graph: Graph) -> dict[str, list[_Step]]:
    """Returns each Node's HyperNodes. Each has one parent, so a domain hangs below the switch that holds all of it."""
    places = [place for place in graph.hosts.values() if place.node]
    downwards = defaultdict(list)
    for place in places:
        if place.domain and place.tiers:
            downwards[place.domain].append(_fabric_steps(place)[::-1])
    above = {domain: _shared_start(paths)[::-1] for domain, paths in downwards.items()}
    return {
        str(place.node): [
            *([(1, "sub-domain", place.sub_domain)] if place.sub_domain else []),
            *([(2, "domain", place.domain), *above.get(place.domain, [])] if place.domain else _fabric_steps(place)),
        ]
        for place in places
    }


def hypernodes(graph: Graph) -> list[Resource]:
    paths = {node: path for node, path in _paths(graph).items() if path}
    parents = {step for path in paths.values() for step in path[1:]}
    members: dict[_Step, set[tuple[str, str]]] = defaultdict(set)

    def name_of(step: _Step) -> str:
        return object_name(f"{step[1]}-{step[2]}")

    for node, own in paths.items():
        # Volcano takes a HyperNode with any Node in it for a leaf, so Nodes never stand beside HyperNodes.
        path = [(own[0][0] - 1, f"{own[0][1]}-nodes", own[0][2]), *own] if own[0] in parents else own
        members[path[0]].add(("Node", node))
        for child, parent in zip(path, path[1:]):
            members[parent].add(("HyperNode", name_of(child)))
    ranks = sorted({step[0] for step in members})
    return [
        _resource(
            VOLCANO,
            "HyperNode",
            name_of(step),
            {
                "tier": ranks.index(step[0]) + 1,
                "members": [{"type": kind, "selector": {"exactMatch": {"name": name}}} for kind, name in sorted(own)],
            },
        )
        for step, own in sorted(members.items())
    ]


def kueue_topologies(graph: Graph, keys: Mapping[str, str]) -> list[Resource]:
    """Returns the Topologies, with the levels that all placed hosts have. Kueue leaves out a Node that lacks one."""
    places = graph.hosts.values()
    depth = min((len(place.tiers) for place in places if place.tiers), default=0)
    in_domains = [place for place in places if place.domain]
    is_nested = all(place.sub_domain for place in in_domains)
    domain_levels = [graph.domain_label or keys.get("domain"), keys.get("sub_domain") if is_nested else None]
    levels = {
        "npufleet-fabric": [keys.get(f"tier_{level}") for level in reversed(range(min(depth, _MAX_KUEUE_LEVELS - 1)))],
        "npufleet-accelerator": domain_levels if in_domains else [],
    }
    return [
        _resource(
            KUEUE, "Topology", name, {"levels": [{"nodeLabel": key} for key in (*own, "kubernetes.io/hostname") if key]}
        )
        for name, own in levels.items()
        if any(own)
    ]
